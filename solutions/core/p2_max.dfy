method Max(a: array<int>) returns (best: int)
  requires a.Length > 0
  ensures forall k :: 0 <= k < a.Length ==> a[k] <= best
  ensures exists k :: 0 <= k < a.Length && a[k] == best
{
  best := a[0];
  var i := 1;
  while i < a.Length
    invariant 1 <= i <= a.Length
    invariant forall k :: 0 <= k < i ==> a[k] <= best
    invariant exists k :: 0 <= k < i && a[k] == best
  {
    if a[i] > best {
      best := a[i];
    }
    i := i + 1;
  }
}
