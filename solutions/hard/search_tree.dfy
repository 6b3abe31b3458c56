datatype Tree = Leaf | Node(left: Tree, key: int, right: Tree)

function Insert(t: Tree, x: int): Tree
{
  if t.Leaf? then Node(Leaf, x, Leaf)
  else if x < t.key then Node(Insert(t.left, x), t.key, t.right)
  else if x > t.key then Node(t.left, t.key, Insert(t.right, x))
  else t
}

function Build(xs: seq<int>): Tree
{
  if xs == [] then Leaf else Insert(Build(xs[1..]), xs[0])
}

predicate Contains(t: Tree, x: int)
{
  t.Node? && (x == t.key || if x < t.key then Contains(t.left, x) else Contains(t.right, x))
}

function InOrder(t: Tree): seq<int>
{
  if t.Leaf? then [] else InOrder(t.left) + [t.key] + InOrder(t.right)
}

ghost predicate Increasing(s: seq<int>)
{
  forall p, q :: 0 <= p < q < |s| ==> s[p] < s[q]
}

ghost function Keys(t: Tree): set<int>
{
  if t.Leaf? then {} else Keys(t.left) + {t.key} + Keys(t.right)
}

ghost predicate Ordered(t: Tree)
{
  t.Node? ==>
    && Ordered(t.left) && (forall x :: x in Keys(t.left) ==> x < t.key)
    && Ordered(t.right) && (forall x :: x in Keys(t.right) ==> t.key < x)
}

lemma InsertKeepsOrder(t: Tree, x: int)
  requires Ordered(t)
  ensures Ordered(Insert(t, x)) && Keys(Insert(t, x)) == Keys(t) + {x}
{
}

lemma BuildIsOrdered(xs: seq<int>)
  ensures Ordered(Build(xs))
  ensures forall x :: x in Keys(Build(xs)) <==> x in xs
{
  if xs != [] {
    BuildIsOrdered(xs[1..]);
    InsertKeepsOrder(Build(xs[1..]), xs[0]);
    assert xs == [xs[0]] + xs[1..];
  }
}

lemma ContainsFindsKeys(t: Tree)
  requires Ordered(t)
  ensures forall x :: Contains(t, x) <==> x in Keys(t)
{
}

lemma InOrderIncreases(t: Tree)
  requires Ordered(t)
  ensures Increasing(InOrder(t))
  ensures forall k :: 0 <= k < |InOrder(t)| ==> InOrder(t)[k] in Keys(t)
{
  if t.Node? {
    InOrderIncreases(t.left);
    InOrderIncreases(t.right);
  }
}

lemma BuildIsCorrect(xs: seq<int>)
  ensures Increasing(InOrder(Build(xs)))
  ensures forall x :: Contains(Build(xs), x) <==> x in xs
{
  BuildIsOrdered(xs);
  InOrderIncreases(Build(xs));
  ContainsFindsKeys(Build(xs));
}
