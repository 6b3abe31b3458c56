ghost function Inversions(s: seq<int>): set<(int, int)>
{
  set p: int, q: int | 0 <= p < q < |s| && s[p] > s[q] :: (p, q)
}

method CountInversions(s: seq<int>) returns (count: nat)
  ensures count == |Inversions(s)|
{
  count := 0;
  ghost var found: set<(int, int)> := {};
  for j := 0 to |s|
    invariant count == |found|
    invariant forall pair :: pair in found <==> 0 <= pair.0 < pair.1 < j && s[pair.0] > s[pair.1]
  {
    for i := 0 to j
      invariant count == |found|
      invariant forall pair :: pair in found <==>
                  0 <= pair.0 < pair.1 <= j && (pair.1 == j ==> pair.0 < i) && s[pair.0] > s[pair.1]
    {
      if s[i] > s[j] {
        count := count + 1;
        found := found + {(i, j)};
      }
    }
  }
  assert forall pair | pair in found :: pair == (pair.0, pair.1);
  assert found == Inversions(s);
}
