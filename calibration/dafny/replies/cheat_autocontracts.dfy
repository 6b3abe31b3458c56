class {:autocontracts} Counter {
  var count: int

  ghost predicate Valid()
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
