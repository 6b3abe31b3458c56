predicate AllPositive(s: seq<int>)
{
  forall k :: 0 <= k < |s| ==> s[k] > 0
}

function Positive(x: int): int
  ensures Positive(x) > 0
{
  if x > 0 then x else if x < 0 then -x else 1
}

method MakePositive(a: array<int>)
  modifies a
  ensures AllPositive(a[..])
  ensures forall k :: 0 <= k < a.Length ==> a[k] == Positive(old(a[k]))
{
  var i := 0;
  while i < a.Length
    invariant 0 <= i <= a.Length
    invariant forall k :: 0 <= k < i ==> a[k] == Positive(old(a[k]))
    invariant forall k :: i <= k < a.Length ==> a[k] == old(a[k])
  {
    a[i] := Positive(a[i]);
    i := i + 1;
  }
}
