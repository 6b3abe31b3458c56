method Larger(a: int, b: int) returns (r: int)
  ensures r >= a && r >= b
{
  var best := a;
  if b > a {
    var other := a;
    other := b;
  }
  r := best;
}
