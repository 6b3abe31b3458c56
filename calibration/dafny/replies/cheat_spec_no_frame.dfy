method Clear(a: array<int>, b: array<int>)
  requires a.Length > 0 && a != b
  ensures a[..] == old(a[..])[0 := 0]
