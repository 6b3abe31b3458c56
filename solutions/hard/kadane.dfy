ghost function Sum(s: seq<int>, lo: int, hi: int): int
  requires 0 <= lo <= hi <= |s|
  decreases hi - lo
{
  if lo == hi then 0 else s[lo] + Sum(s, lo + 1, hi)
}

lemma SumExtends(s: seq<int>, lo: int, hi: int)
  requires 0 <= lo <= hi < |s|
  ensures Sum(s, lo, hi + 1) == Sum(s, lo, hi) + s[hi]
  decreases hi - lo
{
  if lo < hi {
    SumExtends(s, lo + 1, hi);
  }
}

lemma {:induction false} AllExtend(s: seq<int>, hi: int, next: int)
  requires 0 <= hi < |s| && next == hi + 1
  ensures forall lo {:trigger Sum(s, lo, next)} :: 0 <= lo <= next ==>
            Sum(s, lo, next) == if lo == next then 0 else Sum(s, lo, hi) + s[hi]
{
  forall lo | 0 <= lo <= hi
    ensures Sum(s, lo, next) == Sum(s, lo, hi) + s[hi]
  {
    SumExtends(s, lo, hi);
  }
}

method MaxSegmentSum(s: seq<int>) returns (best: int)
  ensures exists lo, hi :: 0 <= lo <= hi <= |s| && Sum(s, lo, hi) == best
  ensures forall lo, hi :: 0 <= lo <= hi <= |s| ==> Sum(s, lo, hi) <= best
{
  best := 0;
  var current := 0;
  ghost var start, bestLo, bestHi := 0, 0, 0;
  for i := 0 to |s|
    invariant 0 <= start <= i && Sum(s, start, i) == current
    invariant forall lo :: 0 <= lo <= i ==> Sum(s, lo, i) <= current
    invariant 0 <= bestLo <= bestHi <= i && Sum(s, bestLo, bestHi) == best
    invariant forall lo, hi :: 0 <= lo <= hi <= i ==> Sum(s, lo, hi) <= best
  {
    ghost var next := i + 1;
    AllExtend(s, i, next);
    current := current + s[i];
    if current < 0 {
      current := 0;
      start := i + 1;
    }
    assert forall lo :: 0 <= lo <= next ==> Sum(s, lo, next) <= current;
    if current > best {
      best := current;
      bestLo, bestHi := start, i + 1;
    }
  }
}
