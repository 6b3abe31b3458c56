ghost function Pending(calls: nat, x: int): int
{
  if calls == 0 then x else Pending(calls - 1, if x > 100 then x - 10 else 91)
}

method NinetyOne(n: int) returns (x: int)
  ensures x == if n > 100 then n - 10 else 91
{
  x := n;
  var calls: nat := 1;
  while calls > 0
    invariant Pending(calls, x) == if n > 100 then n - 10 else 91
    decreases 101 - x + 10 * calls, calls
  {
    if x > 100 {
      x, calls := x - 10, calls - 1;
    } else {
      assert Pending(calls + 1, x + 11) == Pending(calls, if x + 11 > 100 then x + 1 else 91);
      x, calls := x + 11, calls + 1;
    }
  }
}
