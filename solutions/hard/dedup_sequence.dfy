ghost predicate FirstAt(s: seq<int>, x: int, at: int)
{
  0 <= at < |s| && s[at] == x && forall k :: 0 <= k < at ==> s[k] != x
}

ghost predicate OccursBefore(s: seq<int>, x: int, y: int)
{
  exists p, q :: FirstAt(s, x, p) && FirstAt(s, y, q) && p < q
}

method Dedup(s: seq<int>) returns (r: seq<int>)
  ensures forall x :: x in r <==> x in s
  ensures forall j, k :: 0 <= j < k < |r| ==> r[j] != r[k]
  ensures forall j, k :: 0 <= j < k < |r| ==> OccursBefore(s, r[j], r[k])
{
  r := [];
  var seen: set<int> := {};
  ghost var origin: seq<int> := [];
  for i := 0 to |s|
    invariant forall x :: x in seen <==> x in r
    invariant forall k :: 0 <= k < i ==> s[k] in seen
    invariant |origin| == |r|
    invariant forall k :: 0 <= k < |r| ==> origin[k] < i && FirstAt(s, r[k], origin[k])
    invariant forall j, k :: 0 <= j < k < |r| ==> origin[j] < origin[k]
  {
    if s[i] !in seen {
      assert FirstAt(s, s[i], i);
      seen := seen + {s[i]};
      r := r + [s[i]];
      origin := origin + [i];
    }
  }
}
