method Half(n: nat) returns (half: nat)
{
  half := n / 2;
  if n > 0 {
  } else {
    assert 2 * half == n;
  }
}
