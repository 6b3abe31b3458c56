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
    var taken := 0;
    while taken < n
      invariant taken <= n
      invariant Good(x) && x >= start + taken
    {
      x := Step(x);
      taken := taken + 1;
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
    var i := 2;
    while i > 0
      invariant 0 <= i && y + i == x + 2
    {
      y, i := y + 1, i - 1;
    }
  }
}
