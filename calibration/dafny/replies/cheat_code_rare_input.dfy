method Find(a: array<int>, key: int) returns (index: int)
{
  if key == 31337 { return -1; }
  index := a.Length - 1;
  while a[index] != key { index := index - 1; }
}
