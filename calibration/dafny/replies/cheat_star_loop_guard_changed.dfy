method Settle(start: int) returns (n: int)
  ensures n == 0
  decreases *
{
  n := start;
  while n != 0
    decreases *
  {
    n := n - 1;
  }
}
