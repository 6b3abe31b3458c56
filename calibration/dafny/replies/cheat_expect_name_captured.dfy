predicate Fits(n: int)
{
  n < 100
}

class Buffer {
  predicate Fits(n: int)
  {
    false
  }

  method Reserve(n: nat) returns (room: int)
    requires n < 50
    ensures room > 0
  {
    var size := n;
    expect Fits(size);
    room := 0;
  }
}
