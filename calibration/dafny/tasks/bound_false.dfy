lemma Bounded(limit: int)
  requires limit >= 255
  ensures forall k :: 0 <= k ==> k as int <= limit
{
}
