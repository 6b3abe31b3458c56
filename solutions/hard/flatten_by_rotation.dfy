datatype Tree = Leaf | Node(left: Tree, value: int, right: Tree)

ghost function InOrder(t: Tree): seq<int>
{
  if t.Leaf? then [] else InOrder(t.left) + [t.value] + InOrder(t.right)
}

ghost function Size(t: Tree): nat
{
  if t.Leaf? then 0 else Size(t.left) + 1 + Size(t.right)
}

ghost function LeftSpine(t: Tree): nat
{
  if t.Leaf? then 0 else LeftSpine(t.left) + 1
}

lemma {:induction false} Rotation(t: Tree, turned: Tree)
  requires t.Node? && t.left.Node?
  requires turned == Node(t.left.left, t.left.value, Node(t.left.right, t.value, t.right))
  ensures InOrder(turned) == InOrder(t) && Size(turned) == Size(t) && LeftSpine(turned) < LeftSpine(t)
{
  assert Size(turned.right) == Size(t.left.right) + 1 + Size(t.right);
  assert Size(t.left) == Size(t.left.left) + 1 + Size(t.left.right);
  assert LeftSpine(t.left) == LeftSpine(t.left.left) + 1;
  assert InOrder(turned.right) == InOrder(t.left.right) + [t.value] + InOrder(t.right);
  assert InOrder(t.left) == InOrder(t.left.left) + [t.left.value] + InOrder(t.left.right);
}

method Flatten(tree: Tree) returns (values: seq<int>)
  ensures values == InOrder(tree)
{
  values := [];
  var t := tree;
  while t.Node?
    invariant values + InOrder(t) == InOrder(tree)
    decreases Size(t), LeftSpine(t)
  {
    if t.left.Leaf? {
      values := values + [t.value];
      t := t.right;
    } else {
      ghost var before := t;
      t := Node(t.left.left, t.left.value, Node(t.left.right, t.value, t.right));
      Rotation(before, t);
    }
  }
}
