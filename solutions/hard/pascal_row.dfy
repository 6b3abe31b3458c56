ghost function Factorial(n: nat): nat
{
  if n == 0 then 1 else n * Factorial(n - 1)
}

ghost function Choose(n: nat, k: nat): int
{
  if k == 0 then 1 else if n == 0 then 0 else Choose(n - 1, k - 1) + Choose(n - 1, k)
}

lemma ChooseTooMany(n: nat, k: nat)
  requires n < k
  ensures Choose(n, k) == 0
{
}

lemma Combine(x: int, y: int, f: int, g: int, k: int, rest: int, whole: int)
  requires x * f * (rest * g) == whole && y * (k * f) * g == whole
  ensures (x + y) * (k * f) * (rest * g) == (k + rest) * whole
{
  assert x * (k * f) * (rest * g) == k * (x * f * (rest * g));
  assert y * (k * f) * (rest * g) == rest * (y * (k * f) * g);
}

lemma {:induction false} ChooseByFactorials(n: nat, k: nat)
  requires k <= n
  ensures Choose(n, k) * Factorial(k) * Factorial(n - k) == Factorial(n)
{
  if 0 < k {
    ChooseByFactorials(n - 1, k - 1);
    if k == n {
      ChooseTooMany(n - 1, k);
    } else {
      ChooseByFactorials(n - 1, k);
      Combine(Choose(n - 1, k - 1), Choose(n - 1, k), Factorial(k - 1), Factorial(n - 1 - k), k, n - k, Factorial(n - 1));
    }
  }
}

method PascalRow(n: nat) returns (row: array<int>)
  ensures row.Length == n + 1
  ensures forall k :: 0 <= k <= n ==> row[k] * Factorial(k) * Factorial(n - k) == Factorial(n)
{
  row := new int[n + 1](k => if k == 0 then 1 else 0);
  for i := 0 to n
    invariant forall k :: 0 <= k <= n ==> row[k] == Choose(i, k)
  {
    var j := n;
    while j > 0
      invariant 0 <= j <= n
      invariant forall k :: 0 <= k <= j ==> row[k] == Choose(i, k)
      invariant forall k :: j < k <= n ==> row[k] == Choose(i + 1, k)
    {
      row[j] := row[j] + row[j - 1];
      j := j - 1;
    }
  }
  forall k | 0 <= k <= n
    ensures row[k] * Factorial(k) * Factorial(n - k) == Factorial(n)
  {
    ChooseByFactorials(n, k);
  }
}
