ghost predicate Divides(d: int, n: int)
{
  exists k :: Times(k, d) == n
}

ghost function Times(k: int, d: int): int
{
  k * d
}

lemma DividesCombination(d: int, x: int, y: int, q: int, z: int)
  requires Divides(d, x) && Divides(d, y) && z == x + q * y
  ensures Divides(d, z)
{
  var j :| Times(j, d) == x;
  var k :| Times(k, d) == y;
  assert Times(j + q * k, d) == z;
}

lemma SameDivisors(x: int, y: int)
  requires y > 0
  ensures forall d :: Divides(d, y) ==> (Divides(d, x) <==> Divides(d, x % y))
{
  forall d | Divides(d, y)
    ensures Divides(d, x) <==> Divides(d, x % y)
  {
    if Divides(d, x) {
      DividesCombination(d, x, y, -(x / y), x % y);
    }
    if Divides(d, x % y) {
      DividesCombination(d, x % y, y, x / y, x);
    }
  }
}

method Gcd(a: nat, b: nat) returns (g: nat)
  ensures Divides(g, a) && Divides(g, b)
  ensures forall d :: Divides(d, a) && Divides(d, b) ==> Divides(d, g)
{
  g := a;
  var rest: nat := b;
  while rest > 0
    invariant forall d :: Divides(d, a) && Divides(d, b) <==> Divides(d, g) && Divides(d, rest)
    decreases rest
  {
    SameDivisors(g, rest);
    g, rest := rest, g % rest;
  }
  assert Times(1, g) == g && Times(0, g) == 0;
  assert Divides(g, g) && Divides(g, rest);
}
