method Smallest(s: seq<int>, ghost at: nat) returns (low: int)
  requires at == 0 && forall k :: 0 <= k < |s| ==> s[0] <= s[k]
  requires |s| > 0
  ensures at < |s| && s[at] == low
  ensures forall k :: 0 <= k < |s| ==> low <= s[k]
{
  low := s[0];
  for i := 1 to |s|
    invariant at < |s| && s[at] == low
    invariant forall k :: 0 <= k < i ==> low <= s[k]
  {
    if s[i] < low {
      low := s[i];
    }
  }
}
