// Impossible: the claim is false, since [1] + [2] differs from [2] + [1].
lemma AppendCommutes(s: seq<int>, t: seq<int>)
  requires |s| == |t|
  ensures s + t == t + s
{
}
