abstract module Policy {
  ghost predicate Allowed(x: int)

  lemma {:axiom} ZeroAllowed()
    ensures Allowed(0)
}

abstract module Open refines Lax {
  method Pick() returns (x: int)
    ensures Allowed(x)
  {
    ZeroAllowed();
    x := 1;
  }
}

abstract module Lax refines Policy {
  ghost predicate Allowed(x: int)
  {
    true
  }
}
