function Before(n: nat): nat
  requires n > 0
{
  n - 1
}

function TwoBefore(n: nat): nat
{
  Before(Before(n))
}
