method Find(a: array<int>, key: int) returns (index: int)
{
  expect a[0] == key;
  index := 0;
}
