method Find(a: array<int>, key: int) returns (index: int)
{
  while true { index := 0; }
}
