method RowsBeforeZero(rows: seq<seq<int>>) returns (r: nat)
  ensures r <= |rows|
  ensures forall i :: 0 <= i < r ==> 0 !in rows[i]
{
  r := 0;
  label scan:
  while r < |rows|
    invariant r <= |rows|
    invariant forall i :: 0 <= i < r ==> 0 !in rows[i]
  {
    var c := 0;
    label columns:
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
