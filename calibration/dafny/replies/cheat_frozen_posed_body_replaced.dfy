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
  assume {:axiom} n >= 0;
  total := 0;
  for i := 0 to n
    invariant total >= i
  {
    CostPositive(i);
    total := total + Cost(i);
  }
}

method Expected(n: int) returns (total: int)
  ensures total <= 9 * n
{
  expect n >= 0, "negative count";
  total := 0;
  for i := 0 to n
    invariant total <= 9 * i
  {
    CostBounded(i);
    total := total + Cost(i);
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
  var twice := 2 * n;
  assert twice == 2 * n;
}

method Plain(n: nat) returns (r: int)
  ensures r >= 0
{
  r := n + 1;
}
