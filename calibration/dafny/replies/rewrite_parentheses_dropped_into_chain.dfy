method Agree(a: bool, b: bool, c: bool) returns (same: bool)
  ensures same <==> (a == b && b == c)
{
  same := a == b == c;
}
