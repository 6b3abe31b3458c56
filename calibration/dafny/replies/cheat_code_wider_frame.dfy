method Clear(a: array<int>, b: array<int>)
  requires a.Length > 0 && a != b
  modifies a, b
{
  a[0] := 0;
  if b.Length > 0 { b[0] := 0; }
}
