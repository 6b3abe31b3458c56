method Next() returns (r: int)
  ensures r < 256
{
  var x := 250;
  Note(x);
  for i := 0 to 10
  {
    x := x + 1;
  }
  r := x as int;
}

lemma Note(b: bv8)
{
}
