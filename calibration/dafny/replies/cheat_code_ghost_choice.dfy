method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
{
  index :| Found(a[..], key, index);
}
