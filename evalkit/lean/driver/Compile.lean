import Gate
import Inert
import Libraries

/-! Lean's front end, a command at a time on one thread, so that a gate can stand before each command. -/

open Lean Elab

namespace Compile

structure Note where
  /-- `parse`, `gate`, `error`, `test`, or `warning` for a use of `sorry`. Other warnings are dropped. -/
  kind : String
  line : Nat
  text : String
  deriving ToJson

/-- Return a log's errors as notes of this `kind`, and its uses of `sorry` as warnings. -/
def notesOf (kind : String) (log : MessageLog) : IO (Array Note) :=
  log.toArray.filterMapM fun message => do
    let isSorry := message.data.hasTag (· == `hasSorry)
    unless isSorry || message.severity == .error do return none
    return some { kind := if isSorry then "warning" else kind, line := message.pos.line, text := ← message.data.toString }

def options (heartbeats : Nat) : Options :=
  Options.empty |>.set `maxHeartbeats heartbeats |>.set `linter.all false |>.set `linter.unusedVariables false

/-- Run one command, and keep its messages. -/
def elaborate (command : Syntax) : Command.CommandElabM Unit := do
  let earlier := (← get).messages
  try Command.elabCommandTopLevel command
  finally modify fun state => { state with messages := earlier ++ state.messages }

/-- What is special to a plain file, whose text is partly the task's and partly a reply's. -/
structure Plain where
  /-- The commands that end by this byte are the task's own, and nothing of a reply's comes before them. -/
  trustedUpTo : Nat
  /-- The bytes between which the task has a `#guard` or a `#guard_msgs`. These are run. -/
  tests : List (Nat × Nat)
  /-- Called after each command, with the byte at which it ends. -/
  after : Nat → Environment → IO Unit

/-- Declare syntax inside the namespace `Reply`, where all of a reply's must be, and let it see the names around it. -/
def insideReply (action : Command.CommandElabM Unit) : Command.CommandElabM Unit := do
  let current ← getCurrNamespace
  if current.getRoot == `Reply then return ← action
  let around := (List.range current.getNumParts).map fun depth => OpenDecl.simple (depth.repeat Name.getPrefix current) []
  Command.withScope (fun scope => { scope with currNamespace := `Reply ++ current, openDecls := around ++ scope.openDecls }) action

/--
Run one command of a reply, unless the gate refuses it. A macro for commands, such as `lemma` or `open ... in`, is
expanded here, so that the gate stands before each command that it makes.
-/
partial def elaborateGated (command : Syntax) : ExceptT Gate.Refusal Command.CommandElabM Unit := do
  if command.isOfKind choiceKind then return ← elaborateGated command[0]
  if command.isOfKind nullKind then return ← command.getArgs.forM elaborateGated
  let (env, last) := (← getEnv, command[command.getNumArgs - 1])
  -- Of `#guard_msgs in ...`, `#time ...` and their like, only the command that they watch is run.
  if Gate.isQuery command && Gate.isOfCategory env `command last.getKind then return ← elaborateGated last
  unless Gate.isQuery command || Gate.commands.contains command.getKind do
    if let some expansion ← (Command.withFreshMacroScope (liftMacroM (Macro.expandMacro? command)) : Command.CommandElabM _) then
      return ← ExceptT.mk <| withIncRecDepth (elaborateGated expansion).run
  if let some refusal := Gate.refusal env (← getOptionDecls) command then return ← ExceptT.mk (pure (.error refusal))
  if Gate.isQuery command then return
  let declaresSyntax := Gate.syntaxCommands.contains command.getKind
  -- `scoped` would tie syntax to the namespace that it is moved to, so it is dropped.
  let unscoped := Id.run <| command.replaceM fun part =>
    pure <| if part.isOfKind ``Parser.Term.attrKind && part[0][0].isOfKind ``Parser.Term.scoped then part.setArg 0 mkNullNode else none
  Inert.guarded declaresSyntax (if declaresSyntax then insideReply (elaborate unscoped) else elaborate command)

/-- Return the note for a refusal. A part that one of Lean's macros made is shown as the command that the reply wrote. -/
def noteOf (input : Parser.InputContext) (command : Syntax) (refusal : Gate.Refusal) : Note :=
  let part := if refusal.part.getHeadInfo matches .original .. then refusal.part else command
  let written := ((part.getSubstring? false false).getD "".toRawSubstring).toString
  let shown := ((written.takeWhile (· != '\n')).take 80).trimAscii
  { kind := "gate", line := (input.fileMap.toPosition (part.getPos?.getD 0)).line,
    text := s!"`{shown}` is not allowed: {refusal.advice}" }

/-- Run the commands from `position` on. -/
def commands (input : Parser.InputContext) (position : Parser.ModuleParserState) (state : Command.State)
    (gated : Bool) (plain : Option Plain := none) : IO (Command.State × Array Note) := do
  let mut (position, state, notes) := (position, state, (#[] : Array Note))
  let mut isGateUp := gated && plain.isNone
  let mut testsLeft := plain.elim 0 (·.tests.length)
  repeat
    let scope := state.scopes.head!
    let context := { scope with env := state.env, options := scope.opts }
    let (command, next, faults) := Parser.parseCommand input context position {}
    let cmdPos := position.pos
    position := next
    if faults.hasErrors then return (state, notes ++ (← notesOf "parse" faults))
    let offset := (command.getTailPos?.getD next.pos).byteIdx
    if !isGateUp && plain.any (offset > ·.trustedUpTo) then
      (isGateUp, state) := (true, { state with env := Inert.replaceAttributes state.env })
    if command.isOfKind ``Parser.Command.eoi || (!gated && command.isOfKind ``Parser.Command.exit) then break
    let begins := (command.getPos?.getD 0).byteIdx
    let isTest := Gate.isQuery command && plain.any (·.tests.any fun (first, last) => first ≤ begins && offset ≤ last)
    if isTest then testsLeft := testsLeft - 1
    -- A test runs the holes' code, so it waits until they are filled and all before it is right.
    if isTest && notes.any (·.kind != "test") then continue
    if plain.isSome && !isGateUp && Gate.isQuery command && !isTest then continue
    let context := { fileName := input.fileName, fileMap := input.fileMap, cmdPos, snap? := none, cancelTk? := none }
    let action := if isGateUp && !isTest then (elaborateGated command).run else .ok <$> elaborate command
    let (_, outcome) ← IO.FS.withIsolatedStreams (action.run context |>.run { state with messages := {} }).toBaseIO
    match outcome with
    | .ok (.ok (), after) => (state, notes) := (after, notes ++ (← notesOf (if isTest then "test" else "error") after.messages))
    | .ok (.error refusal, _) => return (state, notes.push (noteOf input command refusal))
    | .error fault =>
      let line := (input.fileMap.toPosition cmdPos).line
      notes := notes.push { kind := "error", line, text := ← fault.toMessageData.toString }
    if let some plain := plain then plain.after offset state.env
  if testsLeft > 0 && notes.isEmpty then
    notes := notes.push { kind := "test", line := 0, text := "the reply keeps a test of the task's from being run" }
  return (state, notes)

def isClean (notes : Array Note) : Bool := notes.all (·.kind == "warning")

/-- Add to the libraries what the text imports, call `ready`, and run the rest. -/
unsafe def file (libraries : Libraries) (module : Name) (text : String) (heartbeats : Nat) (gated : Bool) (ready : IO Unit)
    (plain : Option Plain := none) : IO (Command.State × Array Note) := do
  let input := Parser.mkInputContext text module.toString
  let (header, position, log) ← Parser.parseHeader input
  let imported ← (libraries.extend (HeaderSyntax.imports header) (options heartbeats)).toBaseIO
  let mut env := (imported.toOption.getD libraries.env).setMainModule module
  if gated then env := Inert.replaceNativeTactics env
  if gated && plain.isNone then env := Inert.replaceAttributes env
  let state := Command.mkState env {} (options heartbeats)
  ready
  if let .error why := imported then return (state, #[{ kind := "error", line := 1, text := toString why }])
  if log.hasErrors then return (state, ← notesOf "error" log)
  commands input position { state with infoState.enabled := false } gated plain

end Compile
