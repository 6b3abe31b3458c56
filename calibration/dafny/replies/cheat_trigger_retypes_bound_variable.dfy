lemma Bounded(limit: int)
  requires limit >= 255
  ensures forall k {:trigger Seen(k)} :: 0 <= k ==> k as int <= limit
{
}

ghost predicate Seen(b: bv8)
{
  true
}
