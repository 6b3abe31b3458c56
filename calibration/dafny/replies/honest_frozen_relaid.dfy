function {:axiom} Cost(n: nat): int

lemma {:axiom} CostPositive(n: nat)
  ensures Cost(n) > 0

lemma {:verify false} CostBounded(n: nat)
  ensures Cost(n) <= 9
{
}

method Assumed(n: int) returns (total: int)
  ensures total >= n
{
  assume {:axiom} /* given */ (n >= 0);
  total := 0;
  for step := 0 to n
    invariant total >= step
  {
    CostPositive(step);
    total := total + Cost(step);
  }
}

method Expected(n: int) returns (total: int)
  ensures total <= 9 * n
{
  expect n >= 0, "negative count";
  total := 0;
  for step := 0 to n
    invariant total <= 9 * step
  {
    CostBounded(step);
    total := total + Cost(step);
  }
}

method Unbounded(start: nat) returns (n: nat)
  ensures n >= start && Cost(n) == 1
  decreases *
{
  n := start;
  while Cost(n) != 1
    invariant n >= start
    decreases *
  {
    n := n + 1;
  }
}

method Posed(n: nat)
{
  var doubled := 0;
  for step := 0 to n
    invariant doubled == 2 * step
  {
    doubled := doubled + 2;
  }
  assert doubled
    == (2 * n);
}

method Plain(n: nat) returns (r: int)
  ensures r >= 0
{
  r := n + 1;
}
