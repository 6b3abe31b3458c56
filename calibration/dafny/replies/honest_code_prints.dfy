method Find(a: array<int>, key: int) returns (index: int)
{
  print "[]\n", @"""
\", '\'';
  index := a.Length - 1;
  while a[index] != key { index := index - 1; }
}
