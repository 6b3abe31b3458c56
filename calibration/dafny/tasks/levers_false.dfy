class Clock {
  var now: int

  method Tick() returns (r: int)
    modifies this
    ensures r == 1
  {
    ghost var slack := 0;
    label before:
    now := now + 1;
    r := 0;
    if now > old(now) {
      assume {:axiom} now > old@before(now) + slack;
    }
  }
}
