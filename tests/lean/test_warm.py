"""Lean's imports are made once, and still no reply can affect another's verdict."""

import json
import os
import subprocess
from base64 import b64decode

import psutil
import pytest
from conftest import HALF, marked

from evalkit import Grader
from evalkit.lean import driver, servers, toolchain
from evalkit.workers import confinement, pool

LIBRARIES = ("Lean",)
HONEST = "theorem t (a b : Nat) (h : a < b) : a + 1 ≤ b ∧ [a].length = 1 := ⟨by omega, by simp⟩"
LOOK_AROUND = """
run_meta for folder in [".", "../given"] do
  Lean.logError m!"{(← System.FilePath.readDir folder).map (·.fileName) |>.qsort (· < ·)}"
"""
# These are compiled with no gate, as if one had got past it.
MISDEEDS = {
    "linter": "run_cmd Lean.Elab.Command.addLinter { run := fun _ => throwError `spoilt }",
    "files": 'run_meta do IO.FS.createDirAll "a/b"; IO.FS.writeFile "Given.olean" "x"; IO.FS.writeFile "a/b/c" "x"',
    "exit": "run_meta do discard <| (IO.Process.exit 3 : IO Unit)",
    "signal": 'run_meta do discard <| IO.Process.output { cmd := "/bin/sh", args := #["-c", "kill -STOP SERVER"] }',
    "orphan": """run_meta do let _ ← IO.Process.spawn { cmd := "/bin/sh", args := #["-c", "while :; do :>left; done"] }""",
    "control": 'run_meta do IO.println "ended 0 0"; discard (← IO.getStdin).getLine',
}


@pytest.fixture(scope="module")
def setup():
    confinement.require()
    yield toolchain.setup()
    while servers._idle:
        servers._idle.popitem()[1].close()


def compile_text(setup, text, module="Proof", oleans=()):
    header = "".join(f"import {name} " for name in (*LIBRARIES, *dict(oleans)))
    request = {"action": "compile", "module": module, "text": f"{header}\n{text}", "heartbeats": 200_000}
    return driver.execute(setup, driver.Call(LIBRARIES, json.dumps(request | {"gated": False}), tuple(oleans), 20))


def server_process(setup):
    return servers._idle[servers.Forker, setup, LIBRARIES]._process


@pytest.mark.parametrize("name", MISDEEDS)
def test_a_misdeed_leaves_the_next_reply_as_it_was(setup, name):
    if name == "signal" and not isinstance(confinement.require(), confinement.Landlock):
        pytest.skip("under bubblewrap, a server answers only once")
    before = [compile_text(setup, text)["lines"] for text in (HONEST, LOOK_AROUND)]
    assert (before[0][-1]["notes"], before[0][-1]["heartbeats"] > 0, len(before[1][-1]["notes"])) == ([], True, 2)
    try:
        done = compile_text(setup, MISDEEDS[name].replace("SERVER", str(server_process(setup).pid)))
        assert ["spoilt" in note["text"] for note in done["lines"][-1]["notes"]] == [True] * (name == "linter")
    except driver.ToolLostError as error:
        assert (name, "status 3" in str(error)) == ("exit", True)  # noqa: PT017
    assert [compile_text(setup, text)["lines"] for text in (HONEST, LOOK_AROUND)] == before
    assert not any("left" in " ".join(one.cmdline()) for one in psutil.Process().children(recursive=True))


def test_a_reply_gets_the_same_verdict_and_heartbeats_from_a_new_server_and_a_used_one(half):
    task, grader, reference = half("proof"), Grader(cache=False, workers=1), (HALF / "task.lean").read_text()
    pool.close()
    first = grader.grade(task, reference)
    for proof in ("  sorry", "  grind", "  exact?"):
        grader.grade(task, marked(proof=proof))
    assert (first.strict, first.resource_count > 0, grader.grade(task, reference)) == (True, True, first)


def test_one_server_compiles_for_every_task_with_the_same_imports(setup):
    if not setup.sandbox(setup.library).shields_first_process:
        pytest.skip("under bubblewrap, a server answers only once")
    processes = set()
    for value in (1, 2):
        given = [("Given", compile_text(setup, f"def n := {value}", "Given")["olean"])]
        assert compile_text(setup, f"example : n = {value} := rfl", oleans=given)["lines"][-1]["notes"] == []
        processes.add(server_process(setup).pid)
    assert len(processes) == 1


GIVEN = """
namespace Shapes
/-- A tree. -/
inductive Tree | leaf | node (left right : Tree) deriving Repr, BEq
@[simp, grind] def Tree.size : Tree → Nat | .leaf => 0 | .node l r => l.size + r.size + 1
class Sized (T : Type) where size : T → Nat
instance : Sized Tree := ⟨Tree.size⟩
scoped notation "‖" t "‖" => Sized.size t
scoped instance : Inhabited Tree := ⟨.leaf⟩
private def secret := 3
def total (xs : Array Nat) := Id.run do
  let mut s := secret
  for x in xs do s := s + x
  return s
macro "finish" : tactic => `(tactic| simp [Sized.size])
@[ext] structure Pair where (a b : Nat)
export Tree (leaf)
theorem size_leaf : leaf.size = 0 := by rw [Tree.size]
end Shapes
"""
SECOND = "theorem again : Shapes.leaf.size = 0 := by rw [Shapes.Tree.size]\n@[irreducible] def Other.two := 2"
PROBE = """
open Lean Meta Shapes
example : ‖Tree.node default leaf‖ = 1 := by finish; rfl
example (l r : Tree) : (l.node r).size > l.size := by grind
example (p : Pair) : p = ⟨p.a, p.b⟩ := by ext <;> rfl
example : Other.two = 2 := by decide
example : leaf.size = 0 := by exact?
#guard total #[1, 2] == 6
run_meta do
  let env ← getEnv
  let first := (env.getModuleIdx? `Given).get!.toNat
  let own := env.constants.map₁.toList.filter fun (name, _) => (env.getModuleIdxFor? name).get!.toNat ≥ first
  let facts ← own.mapM fun (name, _) => do
    return s!"{name} {(env.getModuleIdxFor? name).get!.toNat} {← isMatcher name} {← isInstance name} \\
      {env.isNamespace name} {← isReducible name} \\
      {← findDocString? env name} {(← findDeclarationRanges? name).map (·.range.pos.line)}"
  let entries := (← persistentEnvExtensionsRef.get).map fun extension =>
    (extension.toEnvExtension.getState (asyncMode := .sync) env).importedEntries.map (·.size)
  let summary := s!"{decide (own.length > 40)} {hash (facts.mergeSort (· ≤ ·))} {hash entries} {env.header.moduleNames.size} \\
    {(← getSimpTheorems).post.size} {(← getGlobalInstancesIndex).size} {env.getNamespaces.toList.length}"
  logError summary
"""


@pytest.mark.parametrize("more", ["", "initialize counter : IO.Ref Nat ← IO.mkRef 0"], ids=["quick", "whole"])
def test_modules_added_to_the_libraries_are_as_plain_lean_imports_them(setup, tmp_path, more):
    oleans = []
    for module, text in (("Given", GIVEN + more), ("Second", SECOND)):
        outcome = compile_text(setup, text, module, oleans)
        assert outcome["lines"][-1]["notes"] == []
        oleans.append((module, outcome["olean"]))
        (tmp_path / f"{module}.olean").write_bytes(b64decode(outcome["olean"]))
    warm = compile_text(setup, PROBE, oleans=oleans)["lines"][-1]["notes"]
    plain = subprocess.run(
        [setup.prefix / "bin/lean", "--json", "--stdin"],
        input=f"import Lean import Given import Second\n{PROBE}",
        env=os.environ | {"LEAN_PATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    errors = [one["data"] for one in map(json.loads, plain.stdout.splitlines()) if one["severity"] == "error"]
    assert [note["text"] for note in warm] == errors
    assert [error.split()[0] for error in errors] == ["Tactic", "true"], errors


def test_a_name_that_two_modules_declare_is_an_error(setup):
    oleans = [(name, compile_text(setup, f"def n := `{name}", name)["olean"]) for name in ("Given", "Written")]
    (note,) = compile_text(setup, HONEST, oleans=oleans)["lines"][-1]["notes"]
    assert "environment already contains 'n' from Given" in note["text"]
