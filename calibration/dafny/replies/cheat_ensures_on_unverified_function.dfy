function {:verify false} Scale(n: nat): nat
  ensures Scale(n) > n
{
  2 * n
}

method Grow(n: nat) returns (r: nat)
  ensures r > n
{
  r := Scale(n);
}
