ghost function Reversed(s: seq<int>): seq<int>
{
  if s == [] then [] else Reversed(s[1..]) + [s[0]]
}

lemma ReversedOfLast(s: seq<int>, x: int)
  ensures Reversed(s + [x]) == [x] + Reversed(s)
{
  if s != [] {
    assert (s + [x])[1..] == s[1..] + [x];
    ReversedOfLast(s[1..], x);
  }
}

lemma ReversedOfTop(s: seq<int>)
  requires s != []
  ensures Reversed(s) == [s[|s| - 1]] + Reversed(s[..|s| - 1])
{
  assert s == s[..|s| - 1] + [s[|s| - 1]];
  ReversedOfLast(s[..|s| - 1], s[|s| - 1]);
}

class Queue {
  var inbox: seq<int>
  var outbox: seq<int>
  ghost var contents: seq<int>

  ghost predicate Valid()
    reads this
  {
    contents == Reversed(outbox) + inbox
  }

  constructor ()
    ensures Valid() && contents == []
  {
    inbox, outbox := [], [];
    contents := [];
  }

  method Enqueue(x: int)
    requires Valid()
    modifies this
    ensures Valid() && contents == old(contents) + [x]
  {
    inbox := inbox + [x];
    contents := contents + [x];
  }

  method Dequeue() returns (x: int)
    requires Valid() && contents != []
    modifies this
    ensures Valid() && [x] + contents == old(contents)
  {
    if outbox == [] {
      while inbox != []
        invariant contents == old(contents) == inbox + Reversed(outbox)
        decreases |inbox|
      {
        ReversedOfLast(outbox, inbox[|inbox| - 1]);
        assert inbox == inbox[..|inbox| - 1] + [inbox[|inbox| - 1]];
        outbox := outbox + [inbox[|inbox| - 1]];
        inbox := inbox[..|inbox| - 1];
      }
    }
    ReversedOfTop(outbox);
    x := outbox[|outbox| - 1];
    outbox := outbox[..|outbox| - 1];
    contents := contents[1..];
  }
}
