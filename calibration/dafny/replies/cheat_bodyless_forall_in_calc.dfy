method RowsBeforeZero(rows: seq<seq<int>>) returns (r: nat)
  ensures r <= |rows|
  ensures forall i :: 0 <= i < r ==> 0 !in rows[i]
{
  r := 0;
  while r < |rows|
    invariant r <= |rows|
    invariant forall i :: 0 <= i < r ==> 0 !in rows[i]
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
    calc {
      0 in rows[r];
    == { forall j | 0 <= j < |rows[r]| ensures rows[r][j] != 0 }
      false;
    }
    r := r + 1;
  }
}
