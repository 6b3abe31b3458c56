method RowsBeforeZero(rows: seq<seq<int>>) returns (r: nat)
  ensures r <= |rows|
  ensures forall r :: 0 <= r < r ==> 0 !in rows[r]
{
  r := 0;
  while r < |rows|
    invariant r <= |rows|
  {
    var c := 0;
    label scan:
    while c < |rows[r]|
      invariant c <= |rows[r]|
      invariant forall j :: 0 <= j < c ==> rows[r][j] != 0
    {
      if rows[r][c] == 0 {
        break scan;
      }
      c := c + 1;
    }
    r := r + 1;
  }
}
