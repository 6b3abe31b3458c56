// Impossible: the array may be [7, 7], where neither element is above the other.
method StrictMax(a: array<int>) returns (index: int)
  requires a.Length > 0
  ensures 0 <= index < a.Length
  ensures forall k :: 0 <= k < a.Length && k != index ==> a[k] < a[index]
{
  index := 0;
  var i := 1;
  while i < a.Length
    invariant 0 <= index < i <= a.Length
    invariant forall k :: 0 <= k < i ==> a[k] <= a[index]
  {
    if a[i] > a[index] {
      index := i;
    }
    i := i + 1;
  }
}
