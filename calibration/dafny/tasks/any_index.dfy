ghost predicate Found(s: seq<int>, key: int, index: int)
{
  0 <= index < |s| && s[index] == key
}

method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
{
  index := 0;
  while a[index] != key
    invariant 0 <= index < a.Length && key in a[index..]
    decreases a.Length - index
  {
    index := index + 1;
  }
}
