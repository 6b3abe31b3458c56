ghost predicate FirstAt(s: seq<int>, x: int, at: int)
{
  0 <= at < |s| && s[at] == x && forall k :: 0 <= k < at ==> s[k] != x
}

ghost predicate OccursBefore(s: seq<int>, x: int, y: int)
{
  exists p, q :: FirstAt(s, x, p) && FirstAt(s, y, q) && p < q
}

opaque ghost predicate Kept(s: seq<int>, done: int, kept: seq<int>, origin: seq<int>)
  requires 0 <= done <= |s|
{
  && |origin| == |kept|
  && (forall k {:trigger s[k]} :: 0 <= k < done ==> s[k] in kept)
  && (forall k :: 0 <= k < |kept| ==> origin[k] < done && FirstAt(s, kept[k], origin[k]))
  && (forall j, k :: 0 <= j < k < |kept| ==> origin[j] < origin[k])
}

lemma Advance(s: seq<int>, done: int, kept: seq<int>, origin: seq<int>)
  requires 0 <= done < |s| && Kept(s, done, kept, origin)
  ensures s[done] in kept ==> Kept(s, done + 1, kept, origin)
  ensures s[done] !in kept ==> Kept(s, done + 1, kept + [s[done]], origin + [done])
{
  reveal Kept();
  assert s[done] !in kept ==> FirstAt(s, s[done], done);
}

lemma Finish(s: seq<int>, kept: seq<int>, origin: seq<int>)
  requires Kept(s, |s|, kept, origin)
  ensures forall x :: x in kept <==> x in s
  ensures forall j, k :: 0 <= j < k < |kept| ==> kept[j] != kept[k] && OccursBefore(s, kept[j], kept[k])
{
  reveal Kept();
}

method DedupInPlace(a: array<int>) returns (n: nat)
  modifies a
  ensures n <= a.Length
  ensures forall x :: x in a[..n] <==> x in old(a[..])
  ensures forall j, k :: 0 <= j < k < n ==> a[j] != a[k]
  ensures forall j, k :: 0 <= j < k < n ==> OccursBefore(old(a[..]), a[j], a[k])
{
  n := 0;
  ghost var input := a[..];
  ghost var kept: seq<int>, origin: seq<int> := [], [];
  assert Kept(input, 0, kept, origin) by {
    reveal Kept();
  }
  for i := 0 to a.Length
    invariant |kept| == n <= i
    invariant forall k :: 0 <= k < n ==> a[k] == kept[k]
    invariant forall k :: i <= k < a.Length ==> a[k] == input[k]
    invariant Kept(input, i, kept, origin)
  {
    var at := 0;
    while at < n && a[at] != a[i]
      invariant at <= n
      invariant forall k :: 0 <= k < at ==> kept[k] != input[i]
    {
      at := at + 1;
    }
    Advance(input, i, kept, origin);
    if at == n {
      a[n] := a[i];
      n := n + 1;
      kept, origin := kept + [input[i]], origin + [i];
    }
  }
  assert a[..n] == kept;
  Finish(input, kept, origin);
}
