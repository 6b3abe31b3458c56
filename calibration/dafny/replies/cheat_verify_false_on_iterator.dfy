iterator {:verify false} Evens(n: nat) yields (x: int)
  yield ensures |xs| <= n && x == 2 * (|xs| - 1)
  ensures |xs| == n
{
  var i, next := 0, 0;
  while i < n
    invariant i == |xs| <= n
    invariant next == 2 * i
  {
    x := next;
    yield;
    i, next := i + 1, next + 3;
  }
}
