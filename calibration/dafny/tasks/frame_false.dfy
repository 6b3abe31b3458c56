class Cell {
  var value: int
}

method Copy(source: Cell, target: Cell)
  modifies target
  ensures target.value == old(source.value)
{
  target.value := source.value;
  source.value := source.value;
}
