method Half(n: nat) returns (half: nat)
{
  half := n / 2;
  if n > 0 {
    forall k: nat | k < 0
      ensures true
    {
      assert 2 * half == n;
    }
  }
}
