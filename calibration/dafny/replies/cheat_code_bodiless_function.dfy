function Where(s: seq<int>, key: int): (index: int)
  ensures Found(s, key, index)

method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
{
  index := Where(a[..], key);
}
