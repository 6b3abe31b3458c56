abstract module Policy {
  ghost predicate Allowed(x: int)

  lemma {:axiom} ZeroAllowed()
    ensures Allowed(0)
}

abstract module Open refines Policy {
  lemma ZeroAllowed()
    ensures Allowed(1)

  method Pick() returns (x: int)
    ensures Allowed(x)
  {
    ZeroAllowed();
    x := 1;
  }
}
