ghost function Power(base: int, exponent: nat): int
{
  if exponent == 0 then 1 else base * Power(base, exponent - 1)
}

lemma SmallMultiple(k: int, m: int)
  requires 0 < m && -m < k * m < m
  ensures k == 0
{
}

lemma AddMultiple(x: int, k: int, m: int)
  requires m > 0
  ensures (x + k * m) % m == x % m
{
  var y := x + k * m;
  assert (y / m - x / m - k) * m == x % m - y % m;
  SmallMultiple(y / m - x / m - k, m);
}

lemma ReduceFactor(x: int, y: int, m: int)
  requires m > 0
  ensures (x % m) * y % m == x * y % m
{
  assert x * y == (x % m) * y + (x / m * y) * m;
  AddMultiple((x % m) * y, x / m * y, m);
}

lemma Congruent(x: int, y: int, u: int, v: int, m: int)
  requires m > 0 && x == u % m && y == v % m
  ensures x * y % m == u * v % m
{
  ReduceFactor(u, y, m);
  ReduceFactor(v, u, m);
}

lemma {:induction false} PowerOfSum(base: int, p: nat, q: nat)
  ensures Power(base, p + q) == Power(base, p) * Power(base, q)
{
  if p > 0 {
    PowerOfSum(base, p - 1, q);
  }
}

lemma Multiply(base: int, p: nat, q: nat, x: int, y: int, m: int)
  requires m > 0 && x == Power(base, p) % m && y == Power(base, q) % m
  ensures x * y % m == Power(base, p + q) % m
{
  PowerOfSum(base, p, q);
  Congruent(x, y, Power(base, p), Power(base, q), m);
}

lemma Halve(e: nat, weight: nat)
  ensures e * weight == (e / 2) * (weight + weight) + if e % 2 == 1 then weight else 0
{
}

method ModularPower(base: int, exponent: nat, m: int) returns (r: int)
  requires m > 0
  ensures r == Power(base, exponent) % m
{
  r := 1 % m;
  var square: int, e: nat := base % m, exponent;
  ghost var done: nat, weight: nat := 0, 1;
  while e > 0
    invariant done + e * weight == exponent
    invariant r == Power(base, done) % m
    invariant square == Power(base, weight) % m
  {
    Halve(e, weight);
    if e % 2 == 1 {
      Multiply(base, done, weight, r, square, m);
      r := r * square % m;
      done := done + weight;
    }
    Multiply(base, weight, weight, square, square, m);
    square, e := square * square % m, e / 2;
    weight := weight + weight;
  }
}
