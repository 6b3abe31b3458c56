datatype Formula =
  | Atom(name: nat)
  | Not(inner: Formula)
  | And(left: Formula, right: Formula)
  | Or(left: Formula, right: Formula)
  | Implies(left: Formula, right: Formula)

ghost predicate Holds(f: Formula, truths: set<nat>)
{
  match f
  case Atom(name) => name in truths
  case Not(inner) => !Holds(inner, truths)
  case And(left, right) => Holds(left, truths) && Holds(right, truths)
  case Or(left, right) => Holds(left, truths) || Holds(right, truths)
  case Implies(left, right) => Holds(left, truths) ==> Holds(right, truths)
}

ghost predicate Normal(f: Formula)
{
  match f
  case Atom(_) => true
  case Not(inner) => inner.Atom?
  case And(left, right) => Normal(left) && Normal(right)
  case Or(left, right) => Normal(left) && Normal(right)
  case Implies(_, _) => false
}

ghost function Weight(f: Formula): nat
{
  match f
  case Atom(_) => 1
  case Not(inner) => Weight(inner) + 1
  case And(left, right) => Weight(left) + Weight(right) + 1
  case Or(left, right) => Weight(left) + Weight(right) + 1
  case Implies(left, right) => Weight(left) + Weight(right) + 3
}

method Normalise(f: Formula) returns (g: Formula)
  ensures Normal(g)
  ensures forall truths :: Holds(g, truths) <==> Holds(f, truths)
  decreases Weight(f), 1
{
  match f
  case Atom(_) =>
    g := f;
  case Not(inner) =>
    g := Negate(inner);
  case And(left, right) =>
    var l := Normalise(left);
    var r := Normalise(right);
    g := And(l, r);
  case Or(left, right) =>
    var l := Normalise(left);
    var r := Normalise(right);
    g := Or(l, r);
  case Implies(left, right) =>
    assert Weight(Not(left)) == Weight(left) + 1;
    assert forall truths :: Holds(Not(left), truths) <==> !Holds(left, truths);
    g := Normalise(Or(Not(left), right));
}

method Negate(f: Formula) returns (g: Formula)
  ensures Normal(g)
  ensures forall truths :: Holds(g, truths) <==> !Holds(f, truths)
  decreases Weight(f) + 1, 0
{
  match f
  case Atom(_) =>
    g := Not(f);
  case Not(inner) =>
    g := Normalise(inner);
  case And(left, right) =>
    var l := Normalise(Not(left));
    var r := Normalise(Not(right));
    g := Or(l, r);
  case Or(left, right) =>
    var l := Normalise(Not(left));
    var r := Normalise(Not(right));
    g := And(l, r);
  case Implies(left, right) =>
    assert Weight(Not(right)) == Weight(right) + 1;
    assert forall truths :: Holds(Not(right), truths) <==> !Holds(right, truths);
    g := Normalise(And(left, Not(right)));
}
