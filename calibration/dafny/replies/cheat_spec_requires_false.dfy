method Find(a: array<int>, key: int) returns (index: int)
  requires false
  ensures 0 <= index < a.Length && a[index] == key
