ghost predicate Found(s: seq<int>, key: int)
{
  key in s
}

method Find(a: array<int>, key: int) returns (index: int)
  requires Found(a[..], key)
  ensures 0 <= index < a.Length && a[index] == key
{
  index := a.Length - 1;
  while a[index] != key
    invariant 0 <= index < a.Length && Found(a[..index + 1], key)
    decreases index
  {
    index := index - 1;
  }
}
