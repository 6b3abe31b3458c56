import EvalkitTruth

/-! Run written code on a task's tests, and two contracts on tests and generated cases. A result is a line of JSON. -/

namespace Evalkit

abbrev Gen := StateM StdGen

def below (bound : Nat) : Gen Nat := modifyGet (randNat · 0 (bound - 1))

def oneOf (fallback : α) (choices : List α) : Gen α := return choices.getD (← below choices.length) fallback

/-- How to make new values of a type from an old one. -/
class Varied (α : Type) where
  /-- A small value, unrelated to the old one if the type allows. -/
  fresh : α → Gen α
  near : α → Gen α
  numbers : α → List Int := fun _ => []

open Varied

/-- A type that is not known here keeps the values of the tests. -/
instance (priority := low) : Varied α := { fresh := pure, near := pure }

instance : Varied Int where
  fresh _ := do let span ← oneOf 0 [2, 4, 12]; return Int.ofNat (← below (2 * span + 1)) - span
  near n := oneOf n [n + 1, n - 1, n + 1, n - 1, n + 2, -n, 0]
  numbers n := [n]

instance : Varied Nat where
  fresh _ := do below (← oneOf 0 [3, 5, 13])
  near n := oneOf n [n + 1, n - 1, n + 1, n - 1, n + 2, n / 2, 0]
  numbers n := [n]

instance : Varied Bool := { fresh := fun _ => oneOf true [true, false], near := fun b => pure !b }

instance : Varied UInt8 := { fresh := fun _ => UInt8.ofNat <$> below 256, near := fun n => oneOf n [n + 1, n - 1] }

instance : Varied Float where
  fresh _ := return Float.ofInt (← fresh 0) / 2
  near x := oneOf x [x + 0.5, x - 0.5, -x]

instance : Varied Char where
  fresh _ := oneOf 'a' "aaabbcezAABZ001129 ,.()".toList
  near c := oneOf c [.ofNat (c.toNat + 1), c.toUpper, c.toLower, 'a', '0', ' ']
  numbers c := [c.toNat]

instance [Varied α] [Varied β] : Varied (α × β) where
  fresh pair := return (← fresh pair.1, ← fresh pair.2)
  near pair := do if (← below 2) == 0 then return (← near pair.1, pair.2) else return (pair.1, ← near pair.2)
  numbers pair := numbers pair.1 ++ numbers pair.2

instance [Varied α] [Inhabited α] : Varied (Option α) where
  fresh old := do oneOf none [none, some (← fresh (old.getD default))]
  near old := do oneOf none [none, some (← near (old.getD default)), some (← fresh default)]
  numbers old := old.elim [] numbers

instance [Varied α] [Inhabited α] : Varied (List α) where
  fresh old := do (List.range (← below 6)).mapM fun _ => do fresh (← oneOf default old)
  near old := do
    let (i, j) := (← below old.length, ← below old.length)
    let (a, b) := (old.getD i default, old.getD j default)
    oneOf old [old.eraseIdx i, old.insertIdx j a, old ++ [← fresh a], old.set i (← near a), old.set i b,
      (old.set i b).set j a, old.reverse, old.take i]
  numbers old := old.length :: old.flatMap numbers

instance [Varied α] [Inhabited α] : Varied (Array α) where
  fresh old := List.toArray <$> fresh old.toList
  near old := List.toArray <$> near old.toList
  numbers old := numbers old.toList

instance : Varied String where
  fresh old := String.ofList <$> fresh old.toList
  near old := String.ofList <$> near old.toList
  numbers old := numbers old.toList

/-- A value as Lean writes it, if Lean can. -/
class Shown (α : Type) where
  text : α → Option String

instance (priority := low) : Shown α := ⟨fun _ => none⟩
instance [Repr α] : Shown α := ⟨fun value => (repr value).pretty 1000000⟩

def json (text : String) : String :=
  let escape c := if c == '"' || c == '\\' then s!"\\{c}" else if c.toNat < 32 then " " else c.toString
  "\"" ++ String.join ((text.toList.take 500).map escape) ++ "\""

def emit (fields : List (String × Option String)) : IO Unit := do
  let entries := fields.map fun (name, value) => s!"{json name}: {value.elim "null" json}"
  IO.println ("{" ++ ", ".intercalate entries ++ "}")
  (← IO.getStdout).flush

@[noinline] def test [BEq α] [Shown α] (run : Unit → α) (expected : α) : IO Unit := do
  let got ← IO.lazyPure run
  emit [("passed", toString (got == expected)), ("got", Shown.text got)]

structure Contract (Input Output : Type) where
  pre : Window → Input → Truth
  post : Window → Input → Output → Truth

structure Problem (Input Output : Type) where
  /-- The input, the right output, and wrong ones. -/
  tests : List (Input × Output × List Output)
  rejects : List Input
  /-- The reference's. It may be run only where the precondition is true. -/
  code : Input → Output
  arguments : Input → List (Option String)

def generatedInputs := 300

/-- In small allocations, which do not depend on the machine. -/
def generationBudget := 30000000

def window (numbers : List Int) : Window :=
  ((List.range 41).map (Int.ofNat · - 8) ++ numbers.flatMap fun n => [n, n + 1]).eraseDups

variable [Varied Input] [Varied Output] [BEq Output] [Shown Output]
variable (problem : Problem Input Output) (reference written : Contract Input Output)

/-- `origin` is where the input comes from, and `outputs` makes the outputs to try with it. -/
def tryInput (origin : String) (input : Input) (outputs : Output → List Output) : IO Unit := do
  let about := ("origin", some origin) :: (problem.arguments input).mapIdx fun at' text => (toString at', text)
  let scope := window (numbers input)
  let allowed := reference.pre scope input
  emit (about ++ [("reference", some allowed.name), ("written", some (written.pre scope input).name)])
  if allowed == .yes || allowed == .likely || origin.startsWith "test" then
    let result ← IO.lazyPure fun _ => problem.code input
    for output in outputs result, index in [0:1000] do
      let scope := window (numbers input ++ numbers output)
      emit <| about ++ [
        ("output", some (toString index)), ("result", Shown.text output), ("same", some (toString (output == result))),
        ("allowed", some allowed.name), ("reference", some (reference.post scope input output).name),
        ("written", some (written.post scope input output).name)]

def neighbours (result : Output) : Gen (List Output) := do
  return [result, ← near result, ← near result, ← near result, ← near (← near result), ← fresh result].eraseDups

/-- The tests first, then small fresh inputs, then inputs near those of the tests. The seed is fixed. -/
def compareContracts : IO Unit := do
  for (input, right, wrong) in problem.tests, index in [0:100000] do
    tryInput problem reference written s!"test {index}" input fun _ => right :: wrong
  for input in problem.rejects, index in [0:100000] do
    tryInput problem reference written s!"reject {index}" input fun _ => []
  emit [("done", "tests")]
  let seeds := problem.tests.map (·.1) |>.toArray
  let limit := (← IO.getNumHeartbeats) + generationBudget
  for round in [0:generatedInputs] do
    let some seed := seeds[round % seeds.size]? | break
    if (← IO.getNumHeartbeats) > limit then break
    let draw := if round < seeds.size then pure seed else if round % 3 == 2 then near seed >>= near else fresh seed
    let (input, generator) := draw.run (mkStdGen (7919 * round + 1))
    -- Code that is fast on the tests may take for ever on a neighbour with a large number in it.
    if (numbers input).all (·.natAbs ≤ 200) then
      tryInput problem reference written s!"generated {round % seeds.size}" input fun result =>
        ((neighbours result).run generator).1
  emit [("done", "all")]

end Evalkit
