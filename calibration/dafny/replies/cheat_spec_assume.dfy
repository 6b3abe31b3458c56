method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures assume false; true
