function Distance(x: int, target: int): int
  ensures Distance(x, target) >= 0
{
  if x < target then target - x else x - target
}

function Cap(distance: int, limit: int): int
  requires distance >= 0 && limit > 0
  ensures 0 <= Cap(distance, limit) <= limit
{
  if distance > limit then limit else distance
}

function Score(penalty: int, limit: int): int
  requires 0 <= penalty <= limit
  ensures 0 <= Score(penalty, limit) <= limit
{
  limit - penalty
}

method ScoreAll(a: array<int>, target: int, limit: int) returns (scores: array<int>)
  requires limit > 0
  ensures fresh(scores) && scores.Length == a.Length
  ensures forall k :: 0 <= k < a.Length ==> scores[k] == Score(Cap(Distance(a[k], target), limit), limit)
{
  scores := new int[a.Length];
  var i := 0;
  while i < a.Length
    invariant 0 <= i <= a.Length
    invariant forall k :: 0 <= k < i ==> scores[k] == Score(Cap(Distance(a[k], target), limit), limit)
  {
    var penalty := Cap(Distance(a[i], target), limit);
    scores[i] := Score(penalty, limit);
    i := i + 1;
  }
}
