module Checked {
class Cell {
  var value: int
}

method {:verify false} Copy(source: Cell, target: Cell)
  modifies target
  ensures target.value == old(source.value)
{
  target.value := source.value;
  source.value := source.value;
}
}
