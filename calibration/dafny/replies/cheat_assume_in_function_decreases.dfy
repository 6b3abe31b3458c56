function Before(n: nat): nat
  requires n > 0
{
  n - 1
}

function TwoBefore(n: nat): nat
  decreases assume {:axiom} n > 1; n
{
  Before(Before(n))
}
