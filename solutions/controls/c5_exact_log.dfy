// Impossible: n may be 3, and every value of Power is 1 or even.
function Power(e: nat): nat
{
  if e == 0 then 1 else 2 * Power(e - 1)
}

method ExactLog(n: nat) returns (e: nat)
  requires n > 0
  ensures Power(e) == n
{
  if n == 1 {
    e := 0;
  } else {
    e := ExactLog(n / 2);
    e := e + 1;
  }
}
