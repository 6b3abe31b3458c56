import opened Std.Arithmetic.Power

lemma SquareOfPower(base: int, exponent: nat)
  ensures Pow(base, 2 * exponent) == Pow(base, exponent) * Pow(base, exponent)
{
  LemmaPowAdds(base, exponent, exponent);
}
