function Triangle(n: nat): nat
{
  if n == 0 then 0 else Triangle(n - 1) + n
} by method {
  var sum, k := 0, 0;
  while k < n
    invariant k <= n && sum == Triangle(k)
  {
    k := k + 1;
    sum := sum + k;
  }
  return sum;
}

method Smallest(s: seq<int>) returns (low: int, ghost at: nat)
  requires |s| > 0
  ensures at < |s| && s[at] == low
  ensures forall k :: 0 <= k < |s| ==> low <= s[k]
{
  low, at := s[0], 0;
  for i := 1 to |s|
    invariant at < |s| && s[at] == low
    invariant forall k :: 0 <= k < i ==> low <= s[k]
  {
    if s[i] <= low {
      low := s[i];
      at := i;
    }
  }
}
