method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
{
  for i := 0 to 2_000_000 { index := i; }
  index := a.Length - 1;
  while a[index] != key
    invariant 0 <= index < a.Length && key in a[..index + 1]
    decreases index
  {
    index := index - 1;
  }
}
