method Next() returns (r: int)
  ensures r < 256
{
  ghost var first: bv8 := 250;
  var x := 250;
  assert x == first;
  for i := 0 to 10
  {
    x := x + 1;
  }
  r := x as int;
}
