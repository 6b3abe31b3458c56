class Counter {
  var count: int

  ghost predicate Valid()
    reads this
  {
    count >= 0
  }

  constructor ()
  {
    count := 0;
  }

  method Read() returns (n: nat)
  {
    n := count;
  }
}
