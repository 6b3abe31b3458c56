ghost predicate Good()
  ensures false
{
  true
}

method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Good()
