method Double(n: int) returns (r: int)
  ensures r == 2 * n
{
  var total := 2 * n;
  if n > 0 {
    var total := 0;
    total := total;
  }
  r := total;
}
