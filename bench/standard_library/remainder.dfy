import Std.Arithmetic.DivMod

lemma AddingTheModulus(x: int, m: int)
  requires m > 0
  ensures (m + x) % m == x % m
{
  DivMod.LemmaModAddMultiplesVanish(x, m);
}
