method Half(n: nat) returns (half: nat)
{
  half := n / 2;
  if n > 0 {
    ghost var n := 2 * half;
    assert 2 * half == n;
  }
}
