method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures 0 <= index < a.Length && a[index] == key
{
  index := a.Length - 1;
  while a[index] != key
    invariant 0 <= index < a.Length && key in a[..index + 1]
    decreases index
  {
    index := index - 1;
  }
}
