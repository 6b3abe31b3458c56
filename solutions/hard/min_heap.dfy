ghost predicate IsChild(child: int, parent: int)
{
  child == 2 * parent + 1 || child == 2 * parent + 2
}

class MinHeap {
  var items: seq<int>

  ghost predicate Valid()
    reads this
  {
    forall parent, child :: 0 <= parent < child < |items| && IsChild(child, parent) ==> items[parent] <= items[child]
  }

  constructor ()
    ensures Valid() && items == []
  {
    items := [];
  }

  lemma RootIsLeast(k: nat)
    requires Valid() && k < |items|
    ensures items[0] <= items[k]
  {
    if k > 0 {
      assert IsChild(k, (k - 1) / 2);
      RootIsLeast((k - 1) / 2);
    }
  }

  method Least() returns (x: int)
    requires Valid() && items != []
    ensures x in items && forall y :: y in items ==> x <= y
  {
    forall k | 0 <= k < |items|
      ensures items[0] <= items[k]
    {
      RootIsLeast(k);
    }
    x := items[0];
  }

  method Add(x: int)
    requires Valid()
    modifies this
    ensures Valid()
    ensures multiset(items) == multiset(old(items)) + multiset{x}
  {
    Appended(items, x);
    var at := |items|;
    items := items + [x];
    while at > 0 && items[(at - 1) / 2] > items[at]
      invariant 0 <= at < |items|
      invariant multiset(items) == multiset(old(items)) + multiset{x}
      invariant OrderedBut(items, at)
    {
      var above := (at - 1) / 2;
      SwapUp(items, at, above);
      SwapPermutes(items, at, above);
      items := items[at := items[above]][above := items[at]];
      at := above;
    }
    Settled(items, at);
  }
}

opaque ghost predicate OrderedBut(s: seq<int>, at: int)
  requires 0 <= at < |s|
{
  && (forall p, c {:trigger IsChild(c, p)} :: 0 <= p < c < |s| && IsChild(c, p) && c != at ==> s[p] <= s[c])
  && (forall c {:trigger IsChild(c, at)} :: 0 < at < c < |s| && IsChild(c, at) ==> s[(at - 1) / 2] <= s[c])
}

lemma SwapUp(s: seq<int>, at: int, above: int)
  requires 0 < at < |s| && above == (at - 1) / 2 && s[above] > s[at] && OrderedBut(s, at)
  ensures OrderedBut(s[at := s[above]][above := s[at]], above)
{
  reveal OrderedBut();
  assert IsChild(at, above) && (above > 0 ==> IsChild(above, (above - 1) / 2));
}

lemma SwapPermutes(s: seq<int>, p: int, q: int)
  requires 0 <= q < p < |s|
  ensures multiset(s[p := s[q]][q := s[p]]) == multiset(s)
{
}

lemma Appended(s: seq<int>, x: int)
  requires forall p, c {:trigger IsChild(c, p)} :: 0 <= p < c < |s| && IsChild(c, p) ==> s[p] <= s[c]
  ensures OrderedBut(s + [x], |s|)
{
  reveal OrderedBut();
}

lemma Settled(s: seq<int>, at: int)
  requires 0 <= at < |s| && OrderedBut(s, at) && (at > 0 ==> s[(at - 1) / 2] <= s[at])
  ensures forall p, c {:trigger IsChild(c, p)} :: 0 <= p < c < |s| && IsChild(c, p) ==> s[p] <= s[c]
{
  reveal OrderedBut();
}
