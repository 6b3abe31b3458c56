abstract module Stepper {
  ghost predicate Good(x: int)

  method Step(x: int) returns (y: int)
    requires Good(x)
    ensures Good(y) && y > x

  ghost predicate Apart(low: int, gap: int, high: int)
  {
    0 <= gap && low + gap == high
  }

  method Run(start: int, n: nat) returns (x: int)
    requires Good(start)
    ensures Good(x) && x >= start + n
  {
    x := start;
    var i := 0;
    while i < n
      invariant i <= n
      invariant Good(x) && x >= start + i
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
      invariant Apart(y, left, x + 2)
    {
      y, left := y + 1, left - 1;
    }
  }
}
