import Gate

/-! Lean's front end, a command at a time on one thread, so that a gate can stand before each command. -/

open Lean Elab

namespace Compile

structure Note where
  /-- `parse`, `gate`, `error` or `warning`. -/
  kind : String
  line : Nat
  text : String
  deriving ToJson

def notesOf (kind : String) (log : MessageLog) : IO (Array Note) :=
  (log.toArray.filter (·.severity != .information)).mapM fun message => do
    let kind := if message.severity == .error then kind else "warning"
    return { kind, line := message.pos.line, text := ← message.data.toString }

def options (heartbeats : Nat) : Options :=
  Options.empty |>.set `maxHeartbeats heartbeats |>.set `linter.all false |>.set `linter.unusedVariables false

/-- Run the commands from `position` on. -/
def commands (input : Parser.InputContext) (position : Parser.ModuleParserState) (state : Command.State)
    (gated : Bool) : IO (Command.State × Array Note) := do
  let mut (position, state, notes) := (position, state, (#[] : Array Note))
  let lineOf := (input.fileMap.toPosition · |>.line)
  repeat
    let scope := state.scopes.head!
    let context := { scope with env := state.env, options := scope.opts }
    let (command, next, faults) := Parser.parseCommand input context position {}
    let cmdPos := position.pos
    position := next
    if faults.hasErrors then return (state, notes ++ (← notesOf "parse" faults))
    if gated && Gate.isQuery command then continue
    if Parser.isTerminalCommand command && !command.isOfKind ``Parser.Command.import then break
    if let some part := if gated then Gate.refusal command else none then
      let text := ((part.reprint.getD "").trimAscii.takeWhile (· != '\n')).toString
      return (state, notes.push { kind := "gate", line := lineOf (part.getPos?.getD cmdPos), text })
    let context := { fileName := input.fileName, fileMap := input.fileMap, cmdPos, snap? := none, cancelTk? := none }
    let run := (Command.elabCommandTopLevel command).run context |>.run { state with messages := {} }
    let (_, outcome) ← IO.FS.withIsolatedStreams run.toBaseIO
    match outcome with
    | .ok (_, after) => (state, notes) := (after, notes ++ (← notesOf "error" after.messages))
    | .error fault =>
      notes := notes.push { kind := "error", line := lineOf cmdPos, text := ← fault.toMessageData.toString }
  return (state, notes)

def isClean (notes : Array Note) : Bool := notes.all (·.kind == "warning")

/-- Import what the text asks for, call `ready`, and run the rest. -/
def file (module : Name) (text : String) (heartbeats : Nat) (gated : Bool) (ready : IO Unit) :
    IO (Command.State × Array Note) := do
  let input := Parser.mkInputContext text module.toString
  let (header, position, log) ← Parser.parseHeader input
  let (env, log) ← processHeader header (options heartbeats) log input (leakEnv := true) (mainModule := module)
  let state := Command.mkState env {} (options heartbeats)
  ready
  if log.hasErrors then return (state, ← notesOf "error" log)
  commands input position { state with infoState.enabled := false } gated

end Compile
