method Find(a: array<int>, key: int) returns (index: int)
{
  index := -1;
  while a[index] != key { index := index - 1; }
  index := index + a.Length;
}
