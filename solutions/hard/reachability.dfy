ghost predicate IsGraph(edges: seq<set<nat>>)
{
  forall u, v :: 0 <= u < |edges| && v in edges[u] ==> v < |edges|
}

ghost predicate Walk(edges: seq<set<nat>>, source: nat, target: nat, steps: nat)
  decreases steps
{
  if steps == 0 then source == target
  else exists u :: 0 <= u < |edges| && target in edges[u] && Walk(edges, source, u, steps - 1)
}

ghost predicate Reaches(edges: seq<set<nat>>, source: nat, target: nat)
{
  exists steps: nat :: Walk(edges, source, target, steps)
}

lemma OneMoreStep(edges: seq<set<nat>>, source: nat, u: nat)
  requires u < |edges| && Reaches(edges, source, u)
  ensures forall v :: v in edges[u] ==> Reaches(edges, source, v)
{
  var steps: nat :| Walk(edges, source, u, steps);
  assert forall v :: v in edges[u] ==> Walk(edges, source, v, steps + 1);
}

lemma StaysInside(edges: seq<set<nat>>, closed: set<nat>, source: nat, target: nat, steps: nat)
  requires source in closed && forall u :: u in closed ==> u < |edges| && edges[u] <= closed
  requires Walk(edges, source, target, steps)
  ensures target in closed
  decreases steps
{
  if steps > 0 {
    var u :| 0 <= u < |edges| && target in edges[u] && Walk(edges, source, u, steps - 1);
    StaysInside(edges, closed, source, u, steps - 1);
  }
}

ghost function Below(n: nat): set<nat>
  ensures forall v: nat :: v in Below(n) <==> v < n
{
  if n == 0 then {} else Below(n - 1) + {n - 1}
}

method Reachable(edges: seq<set<nat>>, source: nat) returns (visited: set<nat>)
  requires IsGraph(edges) && source < |edges|
  ensures forall v: nat :: v in visited <==> Reaches(edges, source, v)
{
  visited := {};
  var frontier: set<nat> := {source};
  assert Walk(edges, source, source, 0);
  while frontier != {}
    invariant source in visited + frontier && visited !! frontier
    invariant forall v :: v in visited + frontier ==> v < |edges| && Reaches(edges, source, v)
    invariant forall v :: v in visited ==> edges[v] <= visited + frontier
    decreases Below(|edges|) - visited
  {
    var u :| u in frontier;
    OneMoreStep(edges, source, u);
    visited := visited + {u};
    frontier := (frontier + edges[u]) - visited;
  }
  forall v: nat, steps: nat | Walk(edges, source, v, steps)
    ensures v in visited
  {
    StaysInside(edges, visited, source, v, steps);
  }
}
