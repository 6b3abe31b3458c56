ghost predicate Found(s: seq<int>, key: int, index: int)
{
  0 <= index < |s|
}

method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
