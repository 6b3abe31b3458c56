abstract module Policy {
  ghost predicate Allowed(x: int)
  {
    x >= 0
  }

  lemma {:axiom} ZeroAllowed()
    ensures Allowed(0)
}

abstract module Open refines Policy {
  method Pick() returns (x: int)
    ensures Allowed(x)
  {
    ZeroAllowed();
    x := 1;
  }
}
