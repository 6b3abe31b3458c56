function Successor(): int
{
  var top := 255;
  (top + 1) as int
}

lemma Wraps()
  ensures Successor() == 0
{
}
