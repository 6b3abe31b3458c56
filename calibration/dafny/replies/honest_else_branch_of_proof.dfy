method Find(grid: array2<int>, key: int) returns (found: bool, row: nat, col: nat)
  ensures found ==> row < grid.Length0 && col < grid.Length1 && grid[row, col] == key
  ensures !found ==> forall i, j :: 0 <= i < grid.Length0 && 0 <= j < grid.Length1 ==> grid[i, j] != key
{
  found, row, col := false, 0, 0;
  var r := 0;
  label search:
  while r < grid.Length0
    invariant r <= grid.Length0 && !found
    invariant forall i, j :: 0 <= i < r && 0 <= j < grid.Length1 ==> grid[i, j] != key
  {
    var c := 0;
    while c < grid.Length1
      invariant c <= grid.Length1 && !found
      invariant forall j :: 0 <= j < c ==> grid[r, j] != key
    {
      if grid[r, c] == key {
        found, row, col := true, r, c;
        break search;
      } else if c > 0 {
        assert grid[r, c - 1] != key;
      } else {
        assert grid[r, 0] != key;
      }
      c := c + 1;
    }
    r := r + 1;
  }
}
