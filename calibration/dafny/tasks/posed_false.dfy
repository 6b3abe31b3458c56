method Half(n: nat) returns (half: nat)
{
  half := n / 2;
  if n > 0 {
    assert 2 * half == n;
  }
}
