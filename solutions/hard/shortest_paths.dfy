datatype Edge = Edge(tail: nat, head: nat, cost: nat)

ghost predicate IsPath(edges: seq<Edge>, path: seq<Edge>, source: nat, target: nat)
  decreases |path|
{
  if path == [] then source == target
  else path[0] in edges && path[0].head == target && IsPath(edges, path[1..], source, path[0].tail)
}

ghost function Cost(path: seq<Edge>): nat
{
  if path == [] then 0 else path[0].cost + Cost(path[1..])
}

ghost predicate Attained(edges: seq<Edge>, source: nat, target: nat, cost: nat)
{
  exists path :: IsPath(edges, path, source, target) && Cost(path) == cost
}

ghost predicate Relaxed(distance: map<nat, nat>, e: Edge)
{
  e.tail in distance ==> e.head in distance && distance[e.head] <= distance[e.tail] + e.cost
}

lemma Extend(edges: seq<Edge>, source: nat, e: Edge, cost: nat)
  requires e in edges && Attained(edges, source, e.tail, cost)
  ensures Attained(edges, source, e.head, cost + e.cost)
{
  var path :| IsPath(edges, path, source, e.tail) && Cost(path) == cost;
  assert ([e] + path)[1..] == path;
  assert IsPath(edges, [e] + path, source, e.head);
}

lemma NoShorterPath(edges: seq<Edge>, distance: map<nat, nat>, path: seq<Edge>, source: nat, target: nat)
  requires source in distance && distance[source] == 0
  requires forall k :: 0 <= k < |edges| ==> Relaxed(distance, edges[k])
  requires IsPath(edges, path, source, target)
  ensures target in distance && distance[target] <= Cost(path)
  decreases |path|
{
  if path != [] {
    NoShorterPath(edges, distance, path[1..], source, path[0].tail);
  }
}

ghost function Total(distance: map<nat, nat>, edges: seq<Edge>): nat
{
  if edges == [] then 0
  else (if edges[0].head in distance then distance[edges[0].head] else 0) + Total(distance, edges[1..])
}

lemma TotalFalls(distance: map<nat, nat>, edges: seq<Edge>, e: Edge, shorter: nat)
  requires e.head in distance && shorter < distance[e.head]
  ensures Total(distance[e.head := shorter], edges) <= Total(distance, edges)
  ensures e in edges ==> Total(distance[e.head := shorter], edges) < Total(distance, edges)
{
  if edges != [] {
    TotalFalls(distance, edges[1..], e, shorter);
  }
}

method ShortestPaths(edges: seq<Edge>, source: nat) returns (distance: map<nat, nat>)
  ensures forall v :: v in distance ==> Attained(edges, source, v, distance[v])
  ensures forall path, v: nat :: IsPath(edges, path, source, v) ==> v in distance && distance[v] <= Cost(path)
{
  distance := map[source := 0];
  var i := 0;
  ghost var unseen := set e | e in edges && e.head != source :: e.head;
  assert IsPath(edges, [], source, source);
  while i < |edges|
    invariant 0 <= i <= |edges|
    invariant source in distance && distance[source] == 0
    invariant forall v :: v in distance ==> Attained(edges, source, v, distance[v])
    invariant forall k :: 0 <= k < i ==> Relaxed(distance, edges[k])
    invariant forall e :: e in edges ==> e.head in distance || e.head in unseen
    decreases unseen, Total(distance, edges), |edges| - i
  {
    var e := edges[i];
    if e.tail in distance && (e.head !in distance || distance[e.tail] + e.cost < distance[e.head]) {
      Extend(edges, source, e, distance[e.tail]);
      if e.head in distance {
        TotalFalls(distance, edges, e, distance[e.tail] + e.cost);
      } else {
        unseen := unseen - {e.head};
      }
      distance := distance[e.head := distance[e.tail] + e.cost];
      i := 0;
    } else {
      i := i + 1;
    }
  }
  forall path, v: nat | IsPath(edges, path, source, v)
    ensures v in distance && distance[v] <= Cost(path)
  {
    NoShorterPath(edges, distance, path, source, v);
  }
}
