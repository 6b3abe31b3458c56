function Successor(): int
{
  var top := 255;
  assert top == 255 as bv8;
  (top + 1) as int
}

lemma Wraps()
  ensures Successor() == 0
{
}
