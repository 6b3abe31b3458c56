iterator Evens(n: nat) yields (x: int)
  yield ensures |xs| <= n && x == 2 * (|xs| - 1)
  ensures |xs| == n
