ghost predicate Good(n: int)
{
  !Good(n)
}

method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Good(index)
