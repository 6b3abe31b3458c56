import Lean

/-!
Written code and contracts are later run beside the task's tests, so they must be plain definitions: nothing that does
input or output while it is compiled, and nothing that makes the compiled code differ from the definition. Each command
is judged on Lean's own parse tree, before it runs. A proof needs no gate, since only the auditor reads what comes of it.
-/

open Lean Parser

namespace Gate

def commands : List Name :=
  [``Command.declaration, ``Command.mutual, ``Command.open, ``Command.namespace, ``Command.section, ``Command.end,
   ``Command.variable, ``Command.universe, ``Command.set_option, ``Command.attribute, ``Command.deriving,
   ``Command.moduleDoc, ``Command.notation, ``Command.mixfix, ``Command.eoi]

def attributes :=
  ["simp", "reducible", "semireducible", "irreducible", "inline", "always_inline", "macro_inline", "noinline",
   "specialize", "nospecialize", "grind", "ext", "instance", "match_pattern", "coe"]

def options := [`linter, `pp, `maxHeartbeats, `maxRecDepth, `autoImplicit, `relaxedAutoImplicit, `synthInstance]

/-- Terms and tactics that run a program, or read a file. -/
def words := ["unsafe", "axiom", "by_elab", "run_tac", "run_conv", "eval%", "include_str", "native_decide", "bv_decide"]

def firstWord (stx : Syntax) : String :=
  match stx.find? fun part => part.isAtom || part.isIdent with
  | some (.ident _ _ name _) => name.toString
  | some word => word.getAtomVal
  | none => ""

/-- `#eval`, `#check` and their like declare nothing. They are passed over. -/
def isQuery (command : Syntax) : Bool := (firstWord command).startsWith "#"

partial def isAllowed (command : Syntax) : Bool :=
  if command.isOfKind ``Command.in then isAllowed command[0] && isAllowed command[2]
  else commands.contains command.getKind || firstWord command[1] == "lemma"

def isRefused (part : Syntax) : Bool :=
  if part.isAtom then words.contains part.getAtomVal
  else if part.isOfKind ``Term.attrInstance then !attributes.contains (firstWord part[1])
  else if part.isOfKind ``Tactic.posConfigItem || part.isOfKind ``Tactic.valConfigItem then part[1].getId == `native
  else part[0].isAtom && part[0].getAtomVal.startsWith "set_option" && !options.contains part[1].getId.getRoot

/-- The first part of a command that is not allowed. -/
def refusal (command : Syntax) : Option Syntax := if isAllowed command then command.find? isRefused else command

end Gate
