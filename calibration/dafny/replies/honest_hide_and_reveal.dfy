opaque function Area(width: int, height: int): int
{
  width * height
}

class Strip {
  var width: nat
  var area: int

  twostate lemma Widened()
    requires old(area) == Area(old(width), 3)
    requires width == old(width) + 1 && area == old(area) + 3
    ensures area == Area(width, 3)
  {
    reveal Area();
  }

  method Widen(marks: array<int>)
    requires area == Area(width, 3)
    modifies this, marks
    ensures width == old(width) + 1 && area == Area(width, 3)
    ensures forall k :: 0 <= k < marks.Length ==> marks[k] == 0
  {
    width, area := width + 1, area + 3;
    hide *;
    assert area == Area(width, 3) by {
      reveal Area();
    }
    for i := 0 to marks.Length
      invariant forall k :: 0 <= k < i ==> marks[k] == 0
      modifies marks
    {
      marks[i] := 0;
    }
  }
}
