method LowerBound(a: array<int>, key: int) returns (index: int)
  requires forall j, k :: 0 <= j < k < a.Length ==> a[j] <= a[k]
  ensures 0 <= index <= a.Length
  ensures forall k :: 0 <= k < index ==> a[k] < key
  ensures forall k :: index <= k < a.Length ==> a[k] >= key
{
  var lo, hi := 0, a.Length;
  while lo < hi
    invariant 0 <= lo <= hi <= a.Length
    invariant forall k :: 0 <= k < lo ==> a[k] < key
    invariant forall k :: hi <= k < a.Length ==> a[k] >= key
  {
    var mid := lo + (hi - lo) / 2;
    if a[mid] < key {
      lo := mid + 1;
    } else {
      hi := mid;
    }
  }
  index := lo;
}
