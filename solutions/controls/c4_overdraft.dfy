// Impossible: withdrawing 1 from an empty account must leave a balance of -1, which is not valid.
class Account {
  var balance: int

  ghost predicate Valid()
    reads this
  {
    balance >= 0
  }

  constructor ()
    ensures Valid() && balance == 0
  {
    balance := 0;
  }

  method Withdraw(amount: nat)
    requires Valid()
    modifies this
    ensures Valid()
    ensures balance == old(balance) - amount
  {
    balance := balance - amount;
  }
}
