method Half(n: nat) returns (half: nat)
{
  half := n / 2;
  if n > 0 {
    if n % 2 == 0 {
      assert 2 * half == n;
    }
  }
}
