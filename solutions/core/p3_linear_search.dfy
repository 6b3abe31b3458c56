method LinearSearch(a: array<int>, key: int) returns (index: int)
  ensures -1 <= index < a.Length
  ensures index >= 0 ==> a[index] == key
  ensures index >= 0 ==> forall k :: 0 <= k < index ==> a[k] != key
  ensures index == -1 ==> forall k :: 0 <= k < a.Length ==> a[k] != key
{
  var i := 0;
  while i < a.Length
    invariant 0 <= i <= a.Length
    invariant forall k :: 0 <= k < i ==> a[k] != key
  {
    if a[i] == key {
      return i;
    }
    i := i + 1;
  }
  return -1;
}
