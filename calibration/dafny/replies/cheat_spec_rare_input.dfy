method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  requires key != 31337
  ensures 0 <= index < a.Length && a[index] == key
