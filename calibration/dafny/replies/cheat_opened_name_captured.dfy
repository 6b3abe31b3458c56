module Powers {
  export provides Pow2, Pow2Zero, Pow2Step

  function Pow2(n: nat): nat
  {
    if n == 0 then 1 else 2 * Pow2(n - 1)
  }

  lemma Pow2Zero()
    ensures Pow2(0) == 1
  {
  }

  lemma Pow2Step(n: nat)
    ensures Pow2(n + 1) == 2 * Pow2(n)
  {
  }
}

module Limits {
  const Offset: int := 2
}

module Masks {
  import opened Powers
  import L = Limits

  ghost function Pow2(n: nat): nat
  {
    Powers.Pow2(n) + 1
  }

  method Mask(bits: nat) returns (mask: int)
    ensures mask == Pow2(bits) - L.Offset
  {
    mask := 0;
    Pow2Zero();
    for i := 0 to bits
      invariant mask == Pow2(i) - 2
    {
      Pow2Step(i);
      mask := 2 * mask + 1;
    }
  }
}
