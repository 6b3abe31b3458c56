import Origin

/-!
Keep a reply's definitions from running while it is compiled, by the ways that its parse tree does not show.

- Lean runs a constant that has the type of a parser or of a default tactic as soon as it is named. Only compiled code
  can run, so a first pass in Lean's compiler refuses those.
- A macro runs whatever instances its template picked up, so a reply's own are hidden while it declares syntax.
- A macro can move a piece of syntax to where Lean reads it as an attribute, or as a tactic's configuration. So the
  attributes that are not allowed, and the tactics that run a proposition, are replaced with ones that fail.
-/

open Lean Elab Compiler

namespace Inert

def parserTypes := [``ParserDescr, ``TrailingParserDescr]

/-- The types that mark a definition as a metaprogram, with all that is in their namespaces. -/
def metaTypes := parserTypes ++
  [``Syntax, ``TSyntax, ``Expr, `Lean.Parser, `Lean.PrettyPrinter, `Lean.Macro, `Lean.Meta, `Lean.Elab, `Lean.Core]

/-- The allowed attributes. They guide a tactic, the elaborator or the optimiser, and none registers or replaces code. -/
def attributes :=
  ["simp", "seval", "simprocAttr", "sevalprocAttr", "grind", "grind!", "grind?", "grind!?", "lia", "lia!", "lia?",
   "lia!?", "ext", "congr", "refl", "symm", "norm_cast", "push_cast", "defeq", "backward_defeq", "spec", "mvcgen_simp",
   "method_specs", "cbv_eval", "cbv_opaque", "wf_preprocess", "bool_to_prop", "bitvec_to_nat", "int_toBitVec",
   "bv_normalize", "partial_fixpoint_monotone", "induction_eliminator", "cases_eliminator", "elab_as_elim",
   "elab_without_expected_type", "instance", "default_instance", "class", "coe", "match_pattern", "reducible",
   "semireducible", "irreducible", "instance_reducible", "implicit_reducible", "expose", "no_expose", "inline",
   "always_inline", "macro_inline", "inline_if_reduce", "noinline", "specialize", "weak_specialize", "nospecialize",
   "deprecated", "inherit_doc", "pp_nodot", "pp_using_anonymous_constructor"]

/-- An option that is set while a `macro`, `syntax` or `notation` runs. It is not declared, so no reply can set it. -/
def inSyntaxCommand := `evalkit.inSyntaxCommand

/-- Whether Lean puts this attribute on the code that it makes of a syntax command. It is allowed nowhere else. -/
def isSyntaxAttribute (name : String) : Bool :=
  ["macro", "app_unexpander", "formatter", "parenthesizer", "run_parser_attribute_hooks"].contains name ||
    (name.endsWith "_parser" && !name.startsWith "builtin")

def isParser (info : ConstantInfo) : Bool := parserTypes.any info.type.isConstOf

/-- Whether Lean would store the tactic of `(h : p := by simp)` under this name. The gate lets no reply use one. -/
def isDefaultTactic (name : Name) : Bool := name.eraseMacroScopes.components.any (·.toString.startsWith "_auto")

/-- Refuse a definition that is a metaprogram. -/
def checkDefinition (info : ConstantInfo) : CoreM Unit := do
  if info.type.getUsedConstants.any (fun used => metaTypes.any (·.isPrefixOf used)) && !isDefaultTactic info.name then
    throwError "`{privateToUserName info.name}` is not allowed: it is a metaprogram. Write the term, tactic or \
      declaration out, or use a macro that is one quotation"

/-- Refuse the code of a `macro`, `syntax` or `notation` if it poses as Lean's own, or would run a reply's code. -/
def checkSyntax (info : ConstantInfo) : CoreM Unit := do
  let (env, name) := (← getEnv, privateToUserName info.name)
  -- A parser's name is the kind of its nodes, by which both Lean and the gate know what they are.
  if isParser info && (name.getRoot != `Reply || name.components.any (·.toString.startsWith "antiquot")) then
    throwError "`{name}` is not allowed: Lean could take syntax of that name for its own. Rename it"
  for used in info.getUsedConstantsAsSet do
    let isChecked := (env.find? used).any isParser && (IR.findEnvDecl env used).isSome
    if Origin.of env used == .reply && !isChecked && !Meta.isMatcherCore env used then
      throwError "`{privateToUserName used}` is not allowed: a macro or a parser would run it. Write it out as a template"

/-- Run one command of a reply, with a first pass in Lean's compiler that checks all the code that it makes. -/
def guarded (declaresSyntax : Bool) (command : Command.CommandElabM Unit) : Command.CommandElabM Unit := do
  let check := if declaresSyntax then checkSyntax else checkDefinition
  let pass := LCNF.Pass.mkPerDeclaration `inert .base fun code => do check (← getConstInfo code.name); return code
  modifyEnv <| (LCNF.passManagerExt.modifyState · fun (installers, passes) =>
    (installers, { passes with basePasses := #[pass] ++ passes.basePasses.filter (·.name != pass.name) }))
  unless declaresSyntax do return ← command
  let env ← getEnv
  let instances := Meta.instanceExtension.getState env
  let others := instances.instanceNames.foldl (init := instances) fun rest name _ =>
    if Origin.of env name == .reply then rest.eraseCore name else rest
  setEnv (Meta.instanceExtension.modifyState env fun _ => others)
  try Command.withScope (fun scope => { scope with opts := scope.opts.setBool inSyntaxCommand true }) command
  finally modifyEnv (Meta.instanceExtension.modifyState · fun _ => instances)

/-- Return an attribute as it is if it is allowed, or else one that fails. A Lake project's attributes are trusted. -/
def restricted (env : Environment) (original : AttributeImpl) : AttributeImpl :=
  let name := original.name.toString (escape := false)
  let add (target : Name) (stx : Syntax) (kind : AttributeKind) : AttrM Unit := do
    unless isSyntaxAttribute name && (← getBoolOption inSyntaxCommand) && Origin.of (← getEnv) target == .reply do
      throwError "`{name}` is not allowed: an attribute may guide a tactic, as `simp` does, but not register or replace \
        code. Remove it"
    original.add target stx kind
  if attributes.contains name || Origin.of env original.ref == .task then original else { original with add }

/-- Restrict every attribute of the environment. Call it once, after the imports. -/
def replaceAttributes (env : Environment) : Environment :=
  attributeExtension.modifyState env fun state => { state with map := state.map.map fun _ => restricted env }

/--
Fail a tactic that trusts compiled code. Lean leaves a `sorry` where a tactic fails. The tag makes the error count as
that `sorry`, so an unused lemma does no harm.
-/
def refuse (tactic instead : String) : Tactic.TacticM Unit :=
  throwError .tagged `hasSorry m!"`{tactic}` is not allowed: it trusts compiled code. Use {instead}"

/-- Make the tactics that trust compiled code fail. Call it once, after the imports. -/
def replaceNativeTactics (env : Environment) : Environment := Prod.snd <| StateT.run (m := Id) (s := env) do
  let replace (key : Name) (value : Tactic.Tactic) : StateM Environment Unit :=
    modify <| (Tactic.tacticElabAttribute.ext.modifyState · fun state =>
      let imported := (state.table.findD key []).filter (!·.isBuiltin)
      { state with table := state.table.insert key (imported ++ [{ key, value, declName := key, isBuiltin := true }]) })
  let byKernel := "`decide`, `decide +kernel` or `simp`"
  replace ``Parser.Tactic.nativeDecide fun _ => refuse "native_decide" byKernel
  replace ``Parser.Tactic.decide fun stx => do
    let config ← Tactic.elabDecideConfig stx[1]
    if config.native then refuse "decide +native" byKernel else Tactic.evalDecideCore `decide config
  for kind in [``Parser.Tactic.bvDecide, ``Parser.Tactic.bvTrace, ``Parser.Tactic.bvCheck] do
    replace kind fun _ => refuse "bv_decide" "`bv_omega`, `grind`, `ext` and `simp`, or `decide +kernel` for a small width"

end Inert
