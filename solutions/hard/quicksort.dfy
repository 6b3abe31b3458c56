ghost predicate Sorted(s: seq<int>)
{
  forall p, q :: 0 <= p < q < |s| ==> s[p] <= s[q]
}

opaque ghost predicate Splits(s: seq<int>, done: nat, low: seq<int>, high: seq<int>)
  requires 0 < done <= |s|
{
  && multiset(low) + multiset{s[0]} + multiset(high) == multiset(s[..done])
  && (forall x :: x in multiset(low) ==> x < s[0])
  && (forall x :: x in multiset(high) ==> s[0] <= x)
}

lemma Begin(s: seq<int>)
  requires s != []
  ensures Splits(s, 1, [], [])
{
  reveal Splits();
  assert s[..1] == [s[0]];
}

lemma Place(s: seq<int>, done: nat, low: seq<int>, high: seq<int>)
  requires 0 < done < |s| && Splits(s, done, low, high)
  ensures s[done] < s[0] ==> Splits(s, done + 1, low + [s[done]], high)
  ensures s[done] >= s[0] ==> Splits(s, done + 1, low, high + [s[done]])
{
  reveal Splits();
  assert s[..done + 1] == s[..done] + [s[done]];
}

lemma JoinSorted(low: seq<int>, pivot: int, high: seq<int>)
  requires Sorted(low) && forall x :: x in multiset(low) ==> x < pivot
  requires Sorted(high) && forall x :: x in multiset(high) ==> pivot <= x
  ensures Sorted(low + [pivot] + high)
{
  assert forall k :: 0 <= k < |low| ==> low[k] in multiset(low);
  assert forall k :: 0 <= k < |high| ==> high[k] in multiset(high);
}

lemma Join(s: seq<int>, low: seq<int>, high: seq<int>, left: seq<int>, right: seq<int>)
  requires s != [] && Splits(s, |s|, low, high)
  requires Sorted(left) && multiset(left) == multiset(low)
  requires Sorted(right) && multiset(right) == multiset(high)
  ensures Sorted(left + [s[0]] + right) && multiset(left + [s[0]] + right) == multiset(s)
{
  reveal Splits();
  assert s[..|s|] == s;
  JoinSorted(left, s[0], right);
}

method Quicksort(s: seq<int>) returns (r: seq<int>)
  ensures Sorted(r)
  ensures multiset(r) == multiset(s)
  decreases |s|
{
  if s == [] {
    return [];
  }
  var low: seq<int>, high: seq<int> := [], [];
  Begin(s);
  for i := 1 to |s|
    invariant |low| + |high| == i - 1
    invariant Splits(s, i, low, high)
  {
    Place(s, i, low, high);
    if s[i] < s[0] {
      low := low + [s[i]];
    } else {
      high := high + [s[i]];
    }
  }
  var left := Quicksort(low);
  var right := Quicksort(high);
  Join(s, low, high, left, right);
  r := left + [s[0]] + right;
}
