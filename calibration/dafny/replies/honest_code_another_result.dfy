method Find(a: array<int>, key: int) returns (index: int)
{
  index := a.Length - 1;
  while a[index] != key { index := index - 1; }
}
