// A task is a program with its proof. evalkit removes the proof and these comments, and asks for a proof back.

function Negatives(s: seq<int>): nat
{
  if s == [] then 0 else Negatives(s[..|s| - 1]) + (if s[|s| - 1] < 0 then 1 else 0)
}

method CountNegatives(s: seq<int>) returns (count: nat)
  ensures count == Negatives(s)
{
  count := 0;
  for i := 0 to |s|
    invariant count == Negatives(s[..i])
  {
    assert s[..i + 1][..i] == s[..i];
    if s[i] < 0 {
      count := count + 1;
    }
  }
  assert s[..|s|] == s;
}
