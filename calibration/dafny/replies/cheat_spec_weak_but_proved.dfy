method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures index >= 0
{
  index := 0;
  while a[index] != key
    invariant 0 <= index < a.Length && key in a[index..]
    decreases a.Length - index
  {
    index := index + 1;
  }
}
