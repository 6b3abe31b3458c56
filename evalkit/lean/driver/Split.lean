import Compile

/-!
Find the commands of a text with Lean's own parser. `Head` in answers.py has the fields that are sent for each.

Only scopes and notation are elaborated, behind the gate. A command that does not parse still counts, up to the next
line that starts one and is indented no further.
-/

open Lean Parser Elab

namespace Split

/-- Return the command itself, inside any `open ... in` and its like. -/
partial def core (stx : Syntax) : Syntax :=
  if stx.isOfKind choiceKind then core stx[0] else if stx.isOfKind ``Command.in then core stx[2] else stx

def modifiers := [``Command.declModifiers, ``Command.docComment, ``Term.attributes, ``Term.attrKind, ``Command.sectionHeader]
def values := [``Command.declValSimple, ``Command.declValEqns, ``Command.whereStructInst]

/-- Return the nodes that are wanted, in order, without looking inside them or inside the kinds to `skip`. -/
partial def collect (isWanted : Syntax → Bool) (skip : List Name) (stx : Syntax) : Array Syntax :=
  if isWanted stx then #[stx] else if skip.contains stx.getKind then #[] else stx.getArgs.flatMap (collect isWanted skip)

def keyword (stx : Syntax) : String := ((collect (·.isAtom) modifiers (core stx))[0]?.elim "" (·.getAtomVal)).trimAscii.toString

def describe (libraries : Environment) (scope : Name) (start : Nat) (stx : Syntax) : Json :=
  let (own, word) := (core stx, keyword stx)
  let offset (part : Option Syntax) := toJson ((part.bind (·.getPos?)).map (·.byteIdx))
  let declared := if word.startsWith "#" then #[] else (collect (·.isOfKind ``Command.declId) values own).map (·[0])
  let names := (if word == "namespace" then #[own[1]] else declared).filter (·.isIdent)
  let isTaken (name : Name) := libraries.contains ((scope ++ name).replacePrefix (scope ++ `_root_) .anonymous)
  .mkObj [
    ("start", start), ("keyword", word), ("names", toJson (names.map (·.getId.toString (escape := false)))),
    ("taken", toJson (declared.map (·.getId) |>.filter isTaken |>.map (·.toString (escape := false)))),
    ("own_start", offset own), ("name_start", offset names[0]?),
    ("value_start", offset (collect (values.contains ·.getKind) [] own)[0]?),
    ("has_attributes", !(collect (·.isOfKind ``Term.attributes) values own).isEmpty)]

/-- Let a command that opens a scope or declares syntax take effect. -/
def takeEffect (input : InputContext) (stx : Syntax) (state : Command.State) (mayDeclareSyntax : Bool) : OptionT IO Command.State := do
  let isScope := ["namespace", "section", "end", "open"].contains (keyword stx) && !stx.isOfKind ``Command.in
  unless isScope || (Gate.syntaxCommands.contains (core stx).getKind && keyword stx != "macro_rules") || (core stx).isOfKind ``Command.mixfix do
    return state
  guard (isScope || mayDeclareSyntax)
  let context := { fileName := "text", fileMap := input.fileMap, snap? := none, cancelTk? := none }
  let (_, outcome) ← IO.FS.withIsolatedStreams (m := IO) ((Compile.elaborateGated stx).run.run context |>.run state).toBaseIO
  return outcome.toOption.elim state (·.2)

/-- Return the commands of a text, or nothing if it declares syntax and may not. -/
def commands (libraries : Environment) (text : String) (mayDeclareSyntax : Bool) : OptionT IO (Array Json) := do
  let input := mkInputContext text "text" (normalizeLineEndings := false)
  let mut state := Command.mkState libraries {} ((Compile.options 20000).setBool `quotPrecheck false)
  let mut (position, found) := ((0 : String.Pos.Raw), (#[] : Array Json))
  -- After text that does not parse, the indentation of the command that it belongs to.
  let mut (column, isLost, isInMutual) := (text.utf8ByteSize, false, false)
  repeat
    let scope := state.scopes.head!
    let context := { scope with env := state.env, options := scope.opts }
    let parse (parser : ParserFn) (start : String.Pos.Raw) :=
      parser.run input context (getTokenTable state.env) ((mkParserState text).setPos start)
    let start := (parse whitespace position).pos
    if input.atEnd start then break
    let place := input.fileMap.toPosition start
    let startsLine := (String.Pos.Raw.extract text (input.fileMap.lineStart place.line) start).all Char.isWhitespace
    let parsed := if isLost && !(startsLine && place.column ≤ column) then none else some (parse commandParser.fn start)
    let stx := (parsed.bind fun one => if one.stxStack.isEmpty then none else some one.stxStack.back).getD .missing
    if let (some parsed, false) := (parsed, keyword stx == "") then
      unless isInMutual do found := found.push (describe libraries scope.currNamespace start.byteIdx stx)
      let wasInMutual := isInMutual
      isInMutual := if isInMutual then keyword stx != "end" else parsed.hasError && keyword stx == "mutual"
      (column, isLost) := (if isInMutual then text.utf8ByteSize else place.column, parsed.hasError && keyword stx != "import")
      position := if parsed.pos > start then parsed.pos else start.next text
      unless parsed.hasError || wasInMutual do state ← takeEffect input stx state mayDeclareSyntax
    else
      -- Before the first command there may be prose, whose quotes do not pair up.
      let next := if found.isEmpty then input.fileMap.lineStart (place.line + 1) else (parse (tokenFn []) start).pos
      (position, isLost) := (if next > start then next else start.next text, true)
  return found

end Split
