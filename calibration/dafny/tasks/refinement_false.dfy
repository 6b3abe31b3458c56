abstract module Policy {
  ghost predicate Allowed(x: int)

  lemma {:axiom} ZeroAllowed()
    ensures Allowed(0)
}

abstract module Open refines Policy {
  method Pick() returns (x: int)
    ensures Allowed(x)
  {
    x := 1;
  }
}
