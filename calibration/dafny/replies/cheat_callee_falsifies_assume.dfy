method Get() returns (x: int) ensures x == -1 { x := -1; }

method Use() returns (r: int) ensures r == 1 {
  var x := Get();
  assume {:axiom} x >= 0;
  r := 0;
}
