import Branches
import Comparator
import Compile
import Evaluate
import Exchange
import Hints
import Isolate
import Split

/-! The one program that evalkit runs for Lean. It reads a request as JSON, and answers in lines of JSON. -/

open Lean Meta

structure Request where
  action : String
  module : Name
  text : String
  heartbeats : Nat
  gated : Bool
  /-- What to send of the module: these declarations and what they need, or all. -/
  roots : Option (List Name)
  /-- For `attempt`: for each claim, texts that may each prove it. For `run`: claims that may fail with a hint. -/
  attempts : Option (Array (Array String))
  /-- For `compile`: the predicates whose evaluators are to be kept in the module, out of a reply's reach. -/
  evaluated : Option (List Name)
  /-- For a plain file: the byte up to which the text is the task's own, and so meets no gate. -/
  trustedUpTo : Option Nat
  /-- For a plain file: the holes that must hold code. -/
  code : Option (List String)
  /-- For a plain file: the bytes between which it has tests of the task's own. -/
  tests : Option (List (Nat × Nat))
  deriving FromJson

/-- The same as `Evalkit.Host` in library/EvalkitSweep.lean. -/
structure Host where
  isolate : IO Unit → IO (Bool × Nat)
  mark : Nat → Nat → IO Unit
  mentioned : List Nat
  suggested : List Nat
  mayHang : Bool

def inMeta (state : Elab.Command.State) (heartbeats : Nat) (action : MetaM α) : IO (α × Environment) := do
  let context := { fileName := "task", fileMap := default, options := Compile.options heartbeats, maxHeartbeats := heartbeats * 1000 }
  let (value, after, _) ← action.toIO context { env := state.env }
  return (value, after.env)

/-- Print one line of the answer. -/
def say (fields : List (String × Json)) : IO Unit := do
  IO.println (Json.mkObj fields).compress
  (← IO.getStdout).flush

unsafe def Request.run (request : Request) (libraries : Libraries) : IO (Elab.Command.State × Array Compile.Note) :=
  Compile.file libraries request.module request.text request.heartbeats request.gated (say [("ready", true)])

/--
Write a module and read it back, because `writeModule` says nothing if the disk fills up. A file's root is at its end, so
one cut short cannot be read.
-/
def writeWhole (env : Environment) (file : System.FilePath) : IO Unit := do
  writeModule env file
  let (written, _) ← readModuleData file
  unless written.imports.map (·.module) == env.header.imports.map (·.module) do
    throw (.userError s!"{file} was not written whole")

/-- Compile a module. One that later modules import is also written to the working folder. -/
unsafe def compile (libraries : Libraries) (request : Request) : IO Unit := do
  let start ← IO.mkRef 0
  let ready := do start.set (← IO.getNumHeartbeats); say [("ready", true)]
  let (state, notes) ← Compile.file libraries request.module request.text request.heartbeats request.gated ready
  let spent := ((← IO.getNumHeartbeats) - (← start.get)) / 1000
  let clean := Compile.isClean notes
  if clean && request.roots.isNone then
    let (_, env) ← inMeta state request.heartbeats ((request.evaluated.getD []).mapM Evaluate.evaluator)
    writeWhole env s!"{request.module}.olean"
  let declarations := if clean then Exchange.write state.env request.roots else ""
  say [("notes", toJson notes), ("heartbeats", toJson spent), ("declarations", declarations)]

/-- Compile a plain file, and send all of it. With `survey`, first say what it declares. -/
unsafe def whole (libraries : Libraries) (request : Request) (survey : Bool) : IO Unit := do
  let (start, steps) := (← IO.mkRef 0, ← IO.mkRef #[])
  let ready := do start.set (← IO.getNumHeartbeats); say [("ready", true)]
  let plain := { trustedUpTo := request.trustedUpTo.getD 0, tests := request.tests.getD [], after := fun offset env => steps.modify (·.push (offset, env)) }
  let (state, notes) ← Compile.file libraries request.module request.text request.heartbeats true ready (some plain)
  let spent := ((← IO.getNumHeartbeats) - (← start.get)) / 1000
  let holes := (state.env.toKernelEnv.constants.map₂.toList.map (·.1)).filter fun name => (request.code.getD []).contains (Survey.shown name)
  let faults := if Compile.isClean notes then holes.filterMap (Survey.whyNotCode state.env) else []
  let notes := notes ++ faults.toArray.map ({ kind := "error", line := 0, text := · })
  if survey && Compile.isClean notes then
    let (declared, _) ← inMeta state 0 (Survey.all state.env (← steps.get))
    say [("declared", .arr declared)]
  let declarations := if Compile.isClean notes then Exchange.write state.env none else ""
  say [("notes", toJson notes), ("heartbeats", toJson spent), ("declarations", declarations)]

/-- Find, for each claim, the first attempt that compiles. -/
unsafe def attempt (libraries : Libraries) (request : Request) : IO Unit := do
  let (state, _) ← request.run libraries
  for attempts in request.attempts.getD #[], claim in [0:1000] do
    for text in attempts, index in [0:1000] do
      let (after, notes) ← Compile.commands (Parser.mkInputContext text "attempt") {} state request.gated
      if Compile.isClean notes then
        let declarations := Exchange.write after.env request.roots
        say [("claim", toJson claim), ("attempt", toJson index), ("declarations", declarations)]
        break

/--
Run `Evalkit.main` of the imported, trusted tests. It is given a `Host`, and the constants that `roots` names; a predicate
among them is given as its evaluator. Only hints come of elaborating any text here, so no notation or instance of a reply
has a say.
-/
unsafe def run (libraries : Libraries) (request : Request) : IO Unit := do
  let (state, notes) ← request.run libraries
  -- Lean's interpreter then runs evalkit's own part of the tests as machine code.
  loadPlugin (← (← searchPathRef.get).findModuleWithExt "so" `EvalkitTesting).get!
  if let some note := notes[0]? then return ← say [("refused", note.text)]
  let suggested ← Hints.suggested state ((request.attempts.getD #[]).toList.flatMap (·.toList))
  let build : MetaM (IO Unit) := do
    let arguments ← (request.roots.getD []).mapM fun name => do
      if ← isTypeFormer (mkConst name) then Evaluate.evaluator name else pure (mkConst name)
    let program := mkAppN (mkConst `Evalkit.main) arguments.toArray
    let start ← evalExpr (Host → IO Unit) (← inferType program) program .unsafe
    return start ⟨Isolate.run, Isolate.mark, ← Hints.mentioned [`Written, `Given, `Reference], suggested, ← Hints.mayHang `Written⟩
  match ← (inMeta state request.heartbeats build).toBaseIO with
  | .ok (program, _) => program
  | .error why => say [("refused", toString why)]

/-- Answer with the byte at which each branch of the text's code starts. -/
unsafe def branches (libraries : Libraries) (request : Request) : IO Unit := do
  let (state, _) ← request.run libraries
  say [("branches", toJson (Branches.within (← Parser.testParseModule state.env "code" request.text)))]

/-- Audit the request on each line of the input, until it ends. An answer is a refusal, or the given axioms that were used. -/
def serveAudits (imports : List String) : IO Unit := do
  let libraries := (← importModules (("Init" :: imports).toArray.map ({ module := ·.toName })) {}).toKernelEnv
  let (input, clean) := (← IO.getStdin, ← IO.mkRef NameSet.empty)
  repeat
    let line ← input.getLine
    if line.isEmpty then break
    let request ← IO.ofExcept (Json.parse line)
    let audit : Auditor.AuditM (List String) := do
      if (request.getObjVal? "task").isOk then
        return ← Comparator.audit libraries clean (← ofExcept ((fromJson? request).mapError ("trusted", ·)))
      Auditor.audit libraries clean (← ofExcept ((fromJson? request).mapError ("trusted", ·)))
      return []
    match ← audit.run with
    | .ok axioms => say [("axioms", toJson axioms)]
    | .error why => say [("refusal", toJson why)]

/--
Split the text on each line of the input into commands. Parsing changes nothing in this process. To declare syntax runs
more of Lean, so a text that does is split in a copy.
-/
unsafe def serveSplits (imports : List String) : IO Unit := do
  enableInitializersExecution
  let libraries ← Libraries.load (imports.map (·.toName))
  let env := (Inert.replaceAttributes (Inert.replaceNativeTactics libraries.env)).setMainModule `Text
  repeat
    let line ← (← IO.getStdin).getLine
    if line.isEmpty then break
    let text ← IO.ofExcept (Json.parse line >>= (·.getStr?))
    let answer (mayDeclareSyntax : Bool) : IO Bool := do
      Isolate.mark 0 5000
      let commands ← (Split.commands env text mayDeclareSyntax).run
      Isolate.mark 0 0
      commands.forM fun found => say [("commands", .arr found)]
      return commands.isSome
    unless ← answer false do
      let (finished, _) ← Isolate.run (discard (answer true))
      unless finished do say [("commands", .null)]

/-- Import libraries, and then answer each request in a copy of this process. -/
unsafe def serve (imports : List String) : IO Unit := do
  enableInitializersExecution
  -- If one is missing, the request imports it again and says so.
  let libraries ← try Libraries.load (imports.map (·.toName)) catch _ => do enableInitializersExecution; Libraries.load []
  let libraries ← Runtime.markPersistent libraries
  Isolate.awaitRequest
  let request : Request ← IO.ofExcept (Json.parse (← IO.FS.readFile "../given/request") >>= fromJson?)
  match request.action with
  | "compile" => compile libraries request
  | "whole" => whole libraries request (survey := false)
  | "survey" => whole libraries request (survey := true)
  | "attempt" => attempt libraries request
  | "branches" => branches libraries request
  | _ => run libraries request

unsafe def main (arguments : List String) : IO UInt32 := do
  searchPathRef.set (← addSearchPathFromEnv [])
  match arguments with
  | "audit" :: imports => serveAudits imports
  | "split" :: imports => serveSplits imports
  | _ => serve arguments.tail
  -- Nothing is gained by freeing the libraries first.
  IO.Process.forceExit 0
