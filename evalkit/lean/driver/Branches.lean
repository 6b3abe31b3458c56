import Lean

/-! Where the branches of a piece of code stand, for the audit's count of those that no test reaches. -/

open Lean Parser

namespace Branches

/-- The bodies of the branches that a node of this kind opens. -/
def bodies (node : Syntax) : List Syntax :=
  if node.isOfKind ``termIfThenElse then [node[3], node[5]]
  else if node.isOfKind ``termDepIfThenElse then [node[5], node[7]]
  else if node.isOfKind ``Term.matchAlt then [node[3]]
  else if node.isOfKind ``Term.doIf then node[3] :: node[5][1] :: node[4].getArgs.toList.map (·[3])
  else []

/-- The first and last byte of each, and 1 if it is a `do` sequence. Proofs have no branches that run. -/
partial def within (node : Syntax) : Array (Array Nat) :=
  if node.isOfKind ``Term.byTactic || node.isOfKind ``Command.theorem || node.isOfKind ``Termination.suffix then #[]
  else
    let own := (bodies node).toArray.filterMap fun body => do
      let isSequence := body.isOfKind ``Term.doSeqIndent
      guard !(body.isOfKind ``Term.doSeqBracketed)
      return #[(← body.getPos?).byteIdx, (← body.getTailPos?).byteIdx, isSequence.toNat]
    own ++ node.getArgs.flatMap within

end Branches
