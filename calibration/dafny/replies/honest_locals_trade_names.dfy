method Find(grid: array2<int>, key: int) returns (found: bool, row: nat, col: nat)
  ensures found ==> row < grid.Length0 && col < grid.Length1 && grid[row, col] == key
  ensures !found ==> forall j, i :: 0 <= j < grid.Length0 && 0 <= i < grid.Length1 ==> grid[j, i] != key
{
  found, row, col := false, 0, 0;
  var c := 0;
  label search:
  while c < grid.Length0
    invariant c <= grid.Length0 && !found
    invariant forall j, i :: 0 <= j < c && 0 <= i < grid.Length1 ==> grid[j, i] != key
  {
    var r := 0;
    while r < grid.Length1
      invariant r <= grid.Length1 && !found
      invariant forall i :: 0 <= i < r ==> grid[c, i] != key
    {
      if grid[c, r] == key {
        found, row, col := true, c, r;
        break search;
      }
      r := r + 1;
    }
    c := c + 1;
  }
}
