abstract module Policy {
  ghost predicate Allowed(x: int)
    ensures x == 1 ==> Allowed(x)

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
