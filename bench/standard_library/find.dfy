import opened Std.Wrappers

method Find(items: seq<int>, wanted: int) returns (place: Option<nat>)
  ensures place.Some? ==> place.value < |items| && items[place.value] == wanted
  ensures place.None? ==> wanted !in items
{
  place := None;
  for i := 0 to |items|
    invariant place.None? ==> wanted !in items[..i]
    invariant place.Some? ==> place.value < |items| && items[place.value] == wanted
  {
    if items[i] == wanted {
      place := Some(i);
    }
  }
}
