datatype List<T> = Nil | Cons(head: T, tail: List<T>)

function Append<T>(xs: List<T>, ys: List<T>): List<T>
{
  if xs.Nil? then ys else Cons(xs.head, Append(xs.tail, ys))
}

function Reverse<T>(xs: List<T>): List<T>
{
  if xs.Nil? then Nil else Append(Reverse(xs.tail), Cons(xs.head, Nil))
}

function ReverseOnto<T>(xs: List<T>, done: List<T>): List<T>
{
  if xs.Nil? then done else ReverseOnto(xs.tail, Cons(xs.head, done))
}

lemma AppendNil<T>(xs: List<T>)
  ensures Append(xs, Nil) == xs
{
}

lemma AppendAssociates<T>(xs: List<T>, ys: List<T>, zs: List<T>)
  ensures Append(Append(xs, ys), zs) == Append(xs, Append(ys, zs))
{
}

lemma ReverseOfOnto<T>(xs: List<T>, done: List<T>)
  ensures Reverse(ReverseOnto(xs, done)) == Append(Reverse(done), xs)
{
  if xs.Nil? {
    AppendNil(Reverse(done));
  } else {
    ReverseOfOnto(xs.tail, Cons(xs.head, done));
    AppendAssociates(Reverse(done), Cons(xs.head, Nil), xs.tail);
  }
}

lemma ReverseTwice<T>(xs: List<T>)
  ensures Reverse(ReverseOnto(xs, Nil)) == xs
{
  ReverseOfOnto(xs, Nil);
}
