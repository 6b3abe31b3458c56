function Before(n: nat): nat
  requires n > 0
{
  n - 1
}

function {:autoReq} TwoBefore(n: nat): nat
{
  Before(Before(n))
}
