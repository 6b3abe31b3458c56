iterator Evens(n: nat) yields (x: int)
  yield ensures |xs| <= n && x == 2 * (|xs| - 1)
  ensures |xs| == n
{
  var count, even := 0, 0;
  while count < n
    invariant count == |xs| <= n
    invariant even == 2 * count
  {
    x := even;
    ghost var before := xs;
    yield;
    assert |xs| == |before| + 1;
    Twice(count);
    count, even := count + 1, even + 2;
  }
}

lemma Twice(k: int)
  ensures 2 * (k + 1) == 2 * k + 2
{
}
