function Clamp(x: int, lo: int, hi: int): int
  requires lo <= hi
  ensures lo <= Clamp(x, lo, hi) <= hi
{
  if x < lo then lo else if x > hi then hi else x
}

method ClampAll(a: array<int>, lo: int, hi: int)
  requires lo <= hi
  modifies a
  ensures forall k :: 0 <= k < a.Length ==> a[k] == Clamp(old(a[k]), lo, hi)
{
  var i := 0;
  while i < a.Length
    invariant 0 <= i <= a.Length
    invariant forall k :: 0 <= k < i ==> a[k] == Clamp(old(a[k]), lo, hi)
    invariant forall k :: i <= k < a.Length ==> a[k] == old(a[k])
  {
    a[i] := Clamp(a[i], lo, hi);
    i := i + 1;
  }
}
