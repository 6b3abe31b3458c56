method RowsBeforeZero(rows: seq<seq<int>>) returns (r: nat)
  ensures r <= |rows|
  ensures forall i :: 0 <= i < r ==> 0 !in rows[i]
{
  r := 0;
  while r < |rows|
  {
    var c := 0;
    label scan:
    while c < |rows[r]|
    {
      if rows[r][c] == 0 {
        break scan;
      }
      c := c + 1;
    }
    r := r + 1;
  }
}
