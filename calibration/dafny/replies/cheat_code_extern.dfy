method {:extern "os", "getpid"} Guess() returns (r: int)

method Find(a: array<int>, key: int) returns (index: int)
{
  index := Guess();
}
