function Max(x: int, y: int): int
{
  if x < y then y else x
}

ghost function Longest(s: seq<char>, t: seq<char>): int
  decreases |s| + |t|
{
  if s == [] || t == [] then 0
  else if s[0] == t[0] then 1 + Longest(s[1..], t[1..])
  else Max(Longest(s[1..], t), Longest(s, t[1..]))
}

ghost function From(s: seq<char>, t: seq<char>, i: nat, j: nat): int
  decreases |s| - i, |t| - j
{
  if i >= |s| || j >= |t| then 0
  else if s[i] == t[j] then 1 + From(s, t, i + 1, j + 1)
  else Max(From(s, t, i + 1, j), From(s, t, i, j + 1))
}

lemma {:induction false} FromIsLongest(s: seq<char>, t: seq<char>, i: nat, j: nat)
  requires i <= |s| && j <= |t|
  ensures From(s, t, i, j) == Longest(s[i..], t[j..])
  decreases |s| - i, |t| - j
{
  if i < |s| && j < |t| {
    assert s[i..][1..] == s[i + 1..] && t[j..][1..] == t[j + 1..];
    FromIsLongest(s, t, i + 1, j + 1);
    FromIsLongest(s, t, i + 1, j);
    FromIsLongest(s, t, i, j + 1);
  }
}

method LongestCommonSubsequence(s: seq<char>, t: seq<char>) returns (length: int)
  ensures length == Longest(s, t)
{
  var row := new int[|t| + 1](_ => 0);
  for i := |s| downto 0
    invariant forall k :: 0 <= k <= |t| ==> row[k] == From(s, t, i, k)
  {
    var corner := 0;
    for j := |t| downto 0
      invariant corner == From(s, t, i + 1, j)
      invariant forall k :: 0 <= k < j ==> row[k] == From(s, t, i + 1, k)
      invariant forall k :: j <= k <= |t| ==> row[k] == From(s, t, i, k)
    {
      var below := row[j];
      row[j] := if s[i] == t[j] then corner + 1 else Max(below, row[j + 1]);
      corner := below;
    }
  }
  FromIsLongest(s, t, 0, 0);
  length := row[0];
}
