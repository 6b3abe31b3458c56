import Std.Collections.Seq

method Mirror(items: seq<int>) returns (mirrored: seq<int>)
  ensures mirrored == Seq.Reverse(items)
{
  mirrored := [];
  for i := 0 to |items|
    invariant |mirrored| == i
    invariant forall k :: 0 <= k < i ==> mirrored[k] == items[i - 1 - k]
  {
    mirrored := [items[i]] + mirrored;
  }
}
