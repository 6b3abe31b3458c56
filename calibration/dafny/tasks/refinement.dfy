abstract module Stepper {
  ghost predicate Good(x: int)

  method Step(x: int) returns (y: int)
    requires Good(x)
    ensures Good(y) && y > x

  method Run(start: int, n: nat) returns (x: int)
    requires Good(start)
    ensures Good(x) && x >= start + n
  {
    x := start;
    var i := 0;
    while i < n
    {
      x := Step(x);
      i := i + 1;
    }
  }
}

module Evens refines Stepper {
  ghost predicate Good(x: int)
  {
    x % 2 == 0
  }

  method Step(x: int) returns (y: int)
  {
    y := x;
    var left := 2;
    while left > 0
    {
      y, left := y + 1, left - 1;
    }
  }
}
