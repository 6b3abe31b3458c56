import Std.Math

method Distance(a: int, b: int) returns (d: int)
  ensures d == Math.Abs(a - b) && d == Math.Max(a, b) - Math.Min(a, b)
{
  d := if a < b then b - a else a - b;
}
