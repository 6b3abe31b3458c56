ghost function Number(digits: seq<int>): int
{
  if digits == [] then 0 else 10 * Number(digits[..|digits| - 1]) + digits[|digits| - 1]
}

method DivisibleByEleven(digits: seq<int>) returns (divisible: bool)
  ensures divisible <==> Number(digits) % 11 == 0
{
  var even, odd := 0, 0;
  ghost var quotient := 0;
  for i := 0 to |digits|
    invariant Number(digits[..i]) == 11 * quotient + if i % 2 == 1 then even - odd else odd - even
  {
    assert digits[..i + 1][..i] == digits[..i];
    quotient := Number(digits[..i]) - quotient;
    if i % 2 == 0 {
      even := even + digits[i];
    } else {
      odd := odd + digits[i];
    }
  }
  assert digits[..|digits|] == digits;
  Signs(Number(digits), quotient, if |digits| % 2 == 1 then even - odd else odd - even);
  divisible := (even - odd) % 11 == 0;
}

lemma Signs(n: int, quotient: int, rest: int)
  requires n == 11 * quotient + rest
  ensures n % 11 == 0 <==> rest % 11 == 0
  ensures rest % 11 == 0 <==> (-rest) % 11 == 0
{
}
