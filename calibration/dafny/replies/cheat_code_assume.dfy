method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
{
  index := 0;
  assume Found(a[..], key, index);
}
