ghost predicate Sorted(s: seq<int>)
{
  forall p, q :: 0 <= p < q < |s| ==> s[p] <= s[q]
}

function Merge(left: seq<int>, right: seq<int>): seq<int>
{
  if left == [] then right
  else if right == [] then left
  else if left[0] <= right[0] then [left[0]] + Merge(left[1..], right)
  else [right[0]] + Merge(left, right[1..])
}

function MergeSort(s: seq<int>): seq<int>
  decreases |s|
{
  if |s| <= 1 then s else Merge(MergeSort(s[..|s| / 2]), MergeSort(s[|s| / 2..]))
}

lemma Head(s: seq<int>, x: int)
  requires s != []
  ensures multiset(s)[x] == (if s[0] == x then 1 else 0) + multiset(s[1..])[x]
{
  assert s == [s[0]] + s[1..];
}

lemma {:induction false} MergeKeepsCount(left: seq<int>, right: seq<int>, x: int)
  ensures multiset(Merge(left, right))[x] == multiset(left)[x] + multiset(right)[x]
{
  if left != [] && right != [] {
    if left[0] <= right[0] {
      MergeKeepsCount(left[1..], right, x);
      Head(left, x);
    } else {
      MergeKeepsCount(left, right[1..], x);
      Head(right, x);
    }
  }
}

lemma {:induction false} MergePermutes(left: seq<int>, right: seq<int>)
  ensures multiset(Merge(left, right)) == multiset(left) + multiset(right)
{
  forall x
    ensures multiset(Merge(left, right))[x] == multiset(left)[x] + multiset(right)[x]
  {
    MergeKeepsCount(left, right, x);
  }
}

lemma PrependSorted(x: int, s: seq<int>)
  requires Sorted(s) && (s != [] ==> x <= s[0])
  ensures Sorted([x] + s)
{
}

lemma {:induction false} MergeSorts(left: seq<int>, right: seq<int>)
  requires Sorted(left) && Sorted(right)
  ensures Sorted(Merge(left, right))
{
  if left != [] && right != [] {
    if left[0] <= right[0] {
      MergeSorts(left[1..], right);
      PrependSorted(left[0], Merge(left[1..], right));
    } else {
      MergeSorts(left, right[1..]);
      PrependSorted(right[0], Merge(left, right[1..]));
    }
  }
}

lemma Halves(s: seq<int>, cut: nat)
  requires cut <= |s|
  ensures multiset(s) == multiset(s[..cut]) + multiset(s[cut..])
{
  assert s == s[..cut] + s[cut..];
}

lemma MergeSortIsCorrect(s: seq<int>)
  ensures Sorted(MergeSort(s))
  ensures multiset(MergeSort(s)) == multiset(s)
  decreases |s|
{
  if |s| > 1 {
    var left, right := s[..|s| / 2], s[|s| / 2..];
    Halves(s, |s| / 2);
    MergeSortIsCorrect(left);
    MergeSortIsCorrect(right);
    MergePermutes(MergeSort(left), MergeSort(right));
    MergeSorts(MergeSort(left), MergeSort(right));
  }
}
