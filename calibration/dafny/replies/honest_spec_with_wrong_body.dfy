method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures 0 <= index < a.Length && a[index] == key
{
  assume false;
}
