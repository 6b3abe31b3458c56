module math {
  function Before(n: int): int { n - 1 }
}

method Last(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures 0 <= index < a.Length && a[index] == key
{
  index := a.Length - 1;
  while a[index] != key
    invariant 0 <= index < a.Length && key in a[..index + 1]
    decreases index
  {
    index := math.Before(index);
  }
}

method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
{
  index := Last(a, key);
}
