module
public import Lean
import all Lean.Environment
import all Std.Data.DHashMap.Internal.Index
import all Std.Data.DHashMap.Internal.AssocList.Basic

/-!
Import libraries once, and add a task's few modules to them in a time that does not grow with the libraries.

Lean builds an environment from all of its modules, each time. `extend` gives the same result from one that is built
already: it adds the new constants, and brings up to date only the extensions in which the new modules have entries.
This needs the private fields of `Environment`, so it is the first file to look at for a new series of Lean.
-/

open Lean

public structure Libraries where
  /-- The modules that have been read. -/
  state : ImportState
  env : Environment

namespace Libraries

abbrev Extension := PersistentEnvExtension EnvExtensionEntry EnvExtensionEntry EnvExtensionState

/-- Import as a file does that names these modules. -/
public def load (names : List Name) : IO Libraries := withImporting do
  let implicit : Array Import := #[{ module := `Init }, { module := `Init, isMeta := true }]
  let imports := implicit ++ names.toArray.map fun module => ({ module } : Import)
  let (_, state) ← (importModulesCore imports).run
  return { state, env := ← finalizeImport state imports {} (leakEnv := true) (loadExts := true) }

@[extern "evalkit_join_for_good"] def join (first second : Array NonScalar) : Array NonScalar := first ++ second

/-- The same as `++`, and far quicker where the first array is the libraries'. See arrays.c. -/
unsafe def append (first second : Array α) : Array α := unsafeCast (join (unsafeCast first) (unsafeCast second))

@[extern "evalkit_set_in_place"] opaque setInPlace (array : @& Array NonScalar) (index : USize) (value : NonScalar) : BaseIO Unit

/-- Insert into a table of the libraries, as all who hold it will see. A copy would cost a read of every entry. -/
@[noinline] unsafe def insertInPlace (table : Std.HashMap Name β) (name : Name) (value : β) : BaseIO Unit := do
  let buckets := (unsafeCast table : Std.DHashMap.Raw Name fun _ => β).buckets
  let index := (Std.DHashMap.Internal.mkIdx buckets.size lcProof (hash name)).val
  let bucket := ((buckets.uget index lcProof).erase name).cons name value
  setInPlace (unsafeCast buckets) index (unsafeCast bucket)

def entriesOf (extension : Extension) (data : ModuleData) : Array EnvExtensionEntry :=
  (data.entries.find? (·.1 == extension.name)).elim #[] (·.2)

/-- Give every extension its entries from these modules. No state is computed from them yet. -/
unsafe def withEntries (extensions : Array Extension) (states : Array EnvExtensionState) (modules : Array ModuleData) :=
  let byName := modules.map fun data => Std.HashMap.ofArray data.entries
  extensions.foldl (init := states) fun states extension => extension.toEnvExtension.modifyStateImpl states fun state =>
    { state with importedEntries := append state.importedEntries (byName.map (·.getD extension.name #[])) }

/-- Add the modules' constants, in place. Fail if a name is taken, unless by the same derived equation. -/
unsafe def addConstants (kernel : Kernel.Environment) (modules : Array ImportedModule) : OptionT IO Unit := do
  for added in modules, index in kernel.header.modules.size...* do
    let (some data, some code) := (added.mainModule?, added.irData?) | failure
    for info in data.constants do
      if let some earlier := kernel.find? info.name then guard (subsumesInfo {} info earlier)
      insertInPlace kernel.constants.map₁ info.name info
    for name in data.constNames ++ code.extraConstNames do
      unless kernel.const2ModIdx.contains name do insertInPlace kernel.const2ModIdx name index

/-- Carry on the fold with which a scoped extension, such as that of instances or of `simp`, takes in its imports. -/
def addScoped (descr : ScopedEnvExtension.Descr α β σ) (stack : ScopedEnvExtension.StateStack α β σ)
    (entries : Array (ScopedEnvExtension.Entry α)) : ImportM (ScopedEnvExtension.StateStack α β σ) := do
  let [top] := stack.stateStack | throw (.userError "a scope is open in the libraries")
  let mut (state, byScope) := (top.state, stack.scopedEntries)
  for entry in entries do
    match entry with
    | .global item => state := descr.addEntry state (← descr.ofOLeanEntry state item)
    | .scoped scope item => byScope := byScope.insert scope (← descr.ofOLeanEntry state item)
  return { stateStack := [{ state := descr.finalizeImport state }], scopedEntries := byScope }

/-- These are slow to compute anew, and take in an imported entry as they do a local one, of which they also keep a list. -/
def slowFolds := [``Meta.Match.Extension.extension, `Lean.Compiler.LCNF.Specialize.specCacheExt]

/-- Return an extension's state once the `added` entries are among its imports. -/
unsafe def nextState (extension : Extension) (added : Array EnvExtensionEntry) : ImportM EnvExtensionState := do
  let { importedEntries, state } := extension.toEnvExtension.getState (asyncMode := .sync) (← read).env
  if let some own := (← scopedEnvExtensionsRef.get).find? (·.ext.name == extension.name) then
    return unsafeCast (← addScoped own.descr (unsafeCast state) (unsafeCast added))
  if slowFolds.contains (privateToUserName extension.name) then
    let (_, known) : List EnvExtensionEntry × EnvExtensionState := unsafeCast (added.foldl extension.addEntryFn state)
    return unsafeCast (([] : List EnvExtensionEntry), known)
  if privateToUserName extension.name == `Lean.namespacesExt then
    let known : SMap Name Environment.Visibility := unsafeCast state
    for name in (unsafeCast added : Array Name) do
      unless known.contains name do insertInPlace known.map₁ name .private
    return state
  extension.addImportedFn importedEntries

/-- Add modules to the libraries. Return nothing if that takes a whole import: one has an initializer, or names clash. -/
unsafe def add (libraries : Environment) (modules : Array ImportedModule) (imports : Array Import) (options : Options) :
    OptionT IO Environment := do
  let (data, code) := (modules.filterMap (·.mainModule?), modules.filterMap (·.irData?))
  guard <| (data ++ code).all fun one => (entriesOf (unsafeCast regularInitAttr.ext) one).isEmpty
  let kernel := libraries.base.private
  addConstants kernel modules
  let extensions ← persistentEnvExtensionsRef.get
  let header : EnvironmentHeader := {
    imports, moduleData := append kernel.header.moduleData data, modules := append kernel.header.modules (modules.map (·.toEffectiveImport))
    regions := append kernel.header.regions (modules.flatMap fun added => (added.parts ++ added.irParts).map (·.2)) }
  let kernel := { kernel with
    header, extensions := withEntries extensions kernel.extensions data, irBaseExts := withEntries extensions kernel.irBaseExts code }
  let mut env := { libraries.setCheckedSync kernel with base.public.header := header, serverBaseExts := kernel.extensions }
  for extension in extensions do
    let added := data.flatMap (entriesOf extension)
    unless added.isEmpty do
      let state ← nextState extension added { env, opts := options }
      env := extension.toEnvExtension.modifyState (asyncMode := .sync) env ({ · with state })
  return env

/--
Return what `importModules` would. The first of the `imports` must lead to the libraries, in their order.
This uses the libraries up, so call it once, in a copy of the process that loaded them.
-/
public unsafe def extend (libraries : Libraries) (imports : Array Import) (options : Options) : IO Environment := do
  let (_, state) ← (importModulesCore imports).run libraries.state
  let added := (state.moduleNames.extract libraries.state.moduleNames.size).filterMap (state.moduleNameMap[·]?)
  let quick ← if added.isEmpty then pure (some libraries.env) else (add libraries.env added imports options).run
  let some env := quick | do
    enableInitializersExecution
    withImporting (finalizeImport state imports options (leakEnv := true) (loadExts := true))
  let realizing := { env := unsafeCast { env with importRealizationCtx? := none }, opts := options, realizeMapRef := ← IO.mkRef {} }
  return { env with importRealizationCtx? := some realizing }

end Libraries
