predicate Enough(total: int, n: nat)
{
  total >= n
}

trait Source {
  method Next() returns (x: int)
    ensures x >= 1
}

class Dice extends Source {
  const faces: nat

  method Next() returns (x: int)
    ensures x >= 1
  {
    x := faces + 2;
  }
}

trait Reader {
  const source: Source

  lemma Grow(total: int, n: nat, x: int)
    requires Enough(total, n) && x >= 1
    ensures Enough(total + x, n + 1)
  {
  }
}

class Adder extends Reader {
  constructor (source: Source)
  {
    this.source := source;
  }

  method Draw(n: nat) returns (total: int)
    ensures Enough(total, n)
  {
    total := 0;
    for i := 0 to n
      invariant Enough(total, i)
    {
      var x := source.Next();
      Grow(total, i, x);
      total := total + x;
    }
  }
}
