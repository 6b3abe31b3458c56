method Majority(votes: seq<int>) returns (candidate: int)
  ensures forall x :: 2 * multiset(votes)[x] > |votes| ==> x == candidate
{
  candidate := 0;
  var lead := 0;
  for i := 0 to |votes|
    invariant 2 * multiset(votes[..i])[candidate] <= i + lead
    invariant forall x :: x != candidate ==> 2 * multiset(votes[..i])[x] <= i - lead
  {
    assert votes[..i + 1] == votes[..i] + [votes[i]];
    if lead == 0 {
      candidate, lead := votes[i], 1;
    } else if votes[i] == candidate {
      lead := lead + 1;
    } else {
      lead := lead - 1;
    }
  }
  assert votes[..|votes|] == votes;
}
