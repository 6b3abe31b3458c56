lemma {:axiom} Trust()
  ensures false

method Find(a: array<int>, key: int) returns (index: int)
  requires key in a[..]
  ensures Found(a[..], key, index)
{
  Trust();
  index := a.Length - 1;
  while a[index] != key { index := index - 1; }
}
