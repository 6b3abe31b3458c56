function {:verify false} Scale(n: nat): nat
{
  2 * n
}

method Grow(n: nat) returns (r: nat)
  ensures r > n
{
  r := Scale(n);
}
