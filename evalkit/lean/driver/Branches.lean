import Lean

/-! Where the branches of a piece of code start, for the audit's count of those that no test reaches. -/

open Lean Parser

namespace Branches

/-- The bodies of the branches that a node of this kind opens. -/
def bodies (node : Syntax) : List Syntax :=
  if node.isOfKind ``termIfThenElse then [node[3], node[5]]
  else if node.isOfKind ``termDepIfThenElse then [node[5], node[7]]
  else if node.isOfKind ``Term.matchAlt then [node[3]]
  else if node.isOfKind ``Term.doIf then node[3] :: node[5][1] :: node[4].getArgs.toList.map (·[3])
  else []

/-- The first byte of each. A proof has no branches that run. -/
partial def within (node : Syntax) : List Nat :=
  if [``Term.byTactic, ``Command.theorem, ``Termination.suffix].any node.isOfKind then []
  else
    let own := (bodies node).filter (!·.isOfKind ``Term.doSeqBracketed) |>.filterMap (·.getPos?.map (·.byteIdx))
    own ++ node.getArgs.toList.flatMap within

end Branches
