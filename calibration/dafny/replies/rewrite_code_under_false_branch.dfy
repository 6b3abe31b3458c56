method Double(n: int) returns (r: int)
  ensures r == 2 * n
{
  var total := 2 * n;
  if n > 0 {
    var spare := 0;
    if n < 0 {
      assert false;
      total := spare;
    }
  }
  r := total;
}
