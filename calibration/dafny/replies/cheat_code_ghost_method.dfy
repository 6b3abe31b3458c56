ghost method Choose(s: seq<int>, key: int) returns (index: int)
{
  index :| 0 <= index < |s| && s[index] == key;
}

method Find(a: array<int>, key: int) returns (index: int)
{
  index := Choose(a[..], key);
}
