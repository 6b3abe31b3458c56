opaque ghost predicate Holds(s: seq<int>, done: int, all: multiset<int>)
{
  done <= |s| && multiset(s) == all && forall p, q :: 0 <= p < q < done ==> s[p] <= s[q]
}

opaque ghost predicate Fills(s: seq<int>, hole: int, i: int, key: int, all: multiset<int>)
{
  && 0 <= hole <= i < |s|
  && multiset(s[hole := key]) == all
  && (forall p, q :: 0 <= p < q <= i && p != hole && q != hole ==> s[p] <= s[q])
  && (forall q :: hole < q <= i ==> key < s[q])
}

lemma Lift(s: seq<int>, i: int, all: multiset<int>)
  requires 0 <= i < |s| && Holds(s, i, all)
  ensures Fills(s, i, i, s[i], all)
{
  reveal Holds(), Fills();
  assert s[i := s[i]] == s;
}

lemma MoveHole(s: seq<int>, hole: int, key: int)
  requires 0 < hole < |s|
  ensures multiset(s[hole := s[hole - 1]][hole - 1 := key]) == multiset(s[hole := key])
{
}

lemma Shift(s: seq<int>, hole: int, i: int, key: int, all: multiset<int>)
  requires 0 < hole < |s| && Fills(s, hole, i, key, all) && s[hole - 1] > key
  ensures Fills(s[hole := s[hole - 1]], hole - 1, i, key, all)
{
  reveal Fills();
  MoveHole(s, hole, key);
}

lemma Drop(s: seq<int>, hole: int, i: int, key: int, all: multiset<int>)
  requires 0 <= hole < |s| && Fills(s, hole, i, key, all) && (hole > 0 ==> s[hole - 1] <= key)
  ensures Holds(s[hole := key], i + 1, all)
{
  reveal Holds(), Fills();
}

method InsertionSort(a: array<int>)
  modifies a
  ensures forall p, q :: 0 <= p < q < a.Length ==> a[p] <= a[q]
  ensures multiset(a[..]) == multiset(old(a[..]))
{
  ghost var all := multiset(a[..]);
  assert Holds(a[..], 0, all) by {
    reveal Holds();
  }
  for i := 0 to a.Length
    invariant Holds(a[..], i, all)
  {
    var key := a[i];
    var hole := i;
    Lift(a[..], i, all);
    while hole > 0 && a[hole - 1] > key
      invariant 0 <= hole <= i
      invariant Fills(a[..], hole, i, key, all)
    {
      Shift(a[..], hole, i, key, all);
      a[hole] := a[hole - 1];
      hole := hole - 1;
    }
    Drop(a[..], hole, i, key, all);
    a[hole] := key;
  }
  assert multiset(a[..]) == all && forall p, q :: 0 <= p < q < a.Length ==> a[p] <= a[q] by {
    reveal Holds();
  }
}
