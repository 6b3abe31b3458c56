datatype Tree = Leaf | Node(left: Tree, value: int, right: Tree)

function Flatten(t: Tree): seq<int>
{
  match t
  case Leaf => []
  case Node(l, v, r) => Flatten(l) + [v] + Flatten(r)
}

function Total(s: seq<int>): int
{
  if s == [] then 0 else s[0] + Total(s[1..])
}

lemma TotalAppend(s: seq<int>, t: seq<int>)
  ensures Total(s + t) == Total(s) + Total(t)
{
  if s == [] {
    assert s + t == t;
  } else {
    assert (s + t)[1..] == s[1..] + t;
  }
}

method Add(t: Tree) returns (sum: int)
  ensures sum == Total(Flatten(t))
{
  match t {
    case Leaf =>
      sum := 0;
    case Node(l, v, r) =>
      var x := Add(l);
      var y := Add(r);
      TotalAppend(Flatten(l), [v]);
      TotalAppend(Flatten(l) + [v], Flatten(r));
      sum := x + (v + y);
  }
}
