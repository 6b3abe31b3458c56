function Sum(s: seq<int>): int
{
  if s == [] then 0 else Sum(s[..|s| - 1]) + s[|s| - 1]
}

class Ledger {
  ghost var entries: seq<int>
  var balance: int

  ghost predicate Valid()
    reads this
  {
    balance == Sum(entries)
  }

  constructor ()
    ensures Valid() && entries == []
  {
    entries := [];
    balance := 0;
  }

  method Post(amount: int)
    requires Valid()
    modifies this
    ensures Valid() && entries == old(entries) + [amount]
  {
    entries := entries + [amount];
    balance := balance + amount;
    assert entries[..|entries| - 1] == old(entries);
  }

  method PostAll(amounts: seq<int>)
    requires Valid()
    modifies this
    ensures Valid() && entries == old(entries) + amounts
  {
    var i := 0;
    while i < |amounts|
      invariant 0 <= i <= |amounts|
      invariant Valid() && entries == old(entries) + amounts[..i]
      modifies this
      decreases |amounts| - i
    {
      Post(amounts[i]);
      i := i + 1;
    }
  }
}
