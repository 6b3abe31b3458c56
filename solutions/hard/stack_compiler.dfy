datatype Expr = Constant(value: int) | Negation(inner: Expr) | Difference(left: Expr, right: Expr)
datatype Instruction = Push(value: int) | Subtract
datatype State = Stuck | Running(stack: seq<int>)

function Value(e: Expr): int
{
  match e
  case Constant(value) => value
  case Negation(inner) => -Value(inner)
  case Difference(left, right) => Value(left) - Value(right)
}

function Compile(e: Expr): seq<Instruction>
{
  match e
  case Constant(value) => [Push(value)]
  case Negation(inner) => [Push(0)] + Compile(inner) + [Subtract]
  case Difference(left, right) => Compile(left) + Compile(right) + [Subtract]
}

function Step(instruction: Instruction, state: State): State
{
  if state.Stuck? then Stuck
  else if instruction.Push? then Running([instruction.value] + state.stack)
  else if |state.stack| < 2 then Stuck
  else Running([state.stack[1] - state.stack[0]] + state.stack[2..])
}

function Execute(code: seq<Instruction>, state: State): State
{
  if code == [] then state else Execute(code[1..], Step(code[0], state))
}

lemma {:induction false} ExecuteInTurn(first: seq<Instruction>, second: seq<Instruction>, state: State)
  ensures Execute(first + second, state) == Execute(second, Execute(first, state))
{
  if first == [] {
    assert first + second == second;
  } else {
    assert (first + second)[1..] == first[1..] + second;
    ExecuteInTurn(first[1..], second, Step(first[0], state));
  }
}

lemma Subtracts(first: seq<Instruction>, second: seq<Instruction>, x: int, y: int, stack: seq<int>)
  requires Execute(first, Running(stack)) == Running([x] + stack)
  requires Execute(second, Running([x] + stack)) == Running([y] + ([x] + stack))
  ensures Execute(first + second + [Subtract], Running(stack)) == Running([x - y] + stack)
{
  ExecuteInTurn(first + second, [Subtract], Running(stack));
  ExecuteInTurn(first, second, Running(stack));
  assert ([y] + ([x] + stack))[2..] == stack;
}

lemma {:induction false} PushesValue(e: Expr, stack: seq<int>)
  ensures Execute(Compile(e), Running(stack)) == Running([Value(e)] + stack)
{
  match e
  case Constant(_) =>
  case Negation(inner) =>
    PushesValue(inner, [0] + stack);
    Subtracts([Push(0)], Compile(inner), 0, Value(inner), stack);
  case Difference(left, right) =>
    PushesValue(left, stack);
    PushesValue(right, [Value(left)] + stack);
    Subtracts(Compile(left), Compile(right), Value(left), Value(right), stack);
}

lemma CompileIsCorrect(e: Expr)
  ensures Execute(Compile(e), Running([])) == Running([Value(e)])
{
  PushesValue(e, []);
  assert [Value(e)] + [] == [Value(e)];
}
