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
}

method Post(amount: int)
{
}
