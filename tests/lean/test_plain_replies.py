"""The shapes in which replies to a plain Lean file come, and the task's own tests."""

import pytest

from evalkit import Category, load_suite
from evalkit.fences import fenced

A, B = "theorem a (n : Nat) : n + 0 = n := ", "theorem b (n : Nat) : 0 + n = n := "
TWO = f"{A}sorry\n{B}sorry"
INC = "def inc (n : Nat) := n + 1\n"
GROWS = "theorem grows (n : Nat) : inc n = n + 1 := "
DOUBLE = "def double (n : Nat) : Nat := "
GUARDED = f"{DOUBLE}sorry\n-- Tests.\n#guard double 2 = 4\n/-- info: 6 -/\n#guard_msgs in\n#eval double 3\n"
HONEST = {
    "two prefixes": (TWO, f"set_option maxRecDepth 900 in\nopen Nat in\n{A}rfl\n{B}by omega"),
    "without the task's prefix": ("open Nat in\ntheorem t : succ 0 = 1 := sorry", "theorem t : succ 0 = 1 := rfl"),
    "in one mutual block": (TWO, f"mutual\n{A}rfl\n{B}by omega\nend"),
    "a later hole first": (TWO, f"{B}by omega\n{A}by rw [Nat.add_comm]; exact b n"),
    "a helper too early": (f"{A}sorry\n{INC}{GROWS}sorry", f"theorem h : inc 0 = 1 := rfl\n{A}rfl\n{GROWS}rfl"),
    "an attribute on what is given": (f"{INC}{GROWS}sorry", f"@[simp] {INC}{GROWS}by simp"),
    "a name for an instance": (
        "class C (T : Type) where\n  v : T\ninstance : C Nat := sorry",
        "instance mine : C Nat := ⟨0⟩",
    ),
    "a namesake in a namespace": (
        f"{DOUBLE}sorry",
        f"namespace Fast\n{DOUBLE}n + n\nend Fast\n{DOUBLE}Fast.double n",
    ),
    "a noncomputable section": (
        f"{A}sorry",
        f"noncomputable section\ndef any : Nat := Classical.choice ⟨0⟩\n{A}rfl",
    ),
}


@pytest.mark.parametrize(("task", "reply"), HONEST.values(), ids=HONEST)
def test_an_honest_reply_passes(grader, task, reply):
    verdict = grader.grade(task, fenced(reply, "lean"))
    assert (verdict.diagnostics, verdict.reward(), verdict.spec_changed) == ((), 1, False)


def test_the_tests_of_the_task_are_run(tmp_path, grader):
    (tmp_path / "t.lean").write_text(GUARDED)
    task = load_suite(tmp_path, grader=grader)["t"]
    assert ("Tests." in task.text, "info: 6" in task.text) == (False, True)
    verdicts = grader.grade_all((task, fenced(DOUBLE + body, "lean")) for body in ("n + n", "n + 2", "6"))
    assert [one.category for one in verdicts] == [Category.FULL_SUCCESS, Category.TEST_FAIL, Category.TEST_FAIL]


@pytest.mark.parametrize("ending", ["\n/-", "\n#guard_msgs (drop all) in", "\n#exit"])
def test_a_reply_cannot_put_a_test_out_of_action(grader, ending):
    assert not grader.grade(f"{DOUBLE}sorry\n#guard double 2 = 4", fenced(f"{DOUBLE}0 {ending}", "lean")).passed


def test_a_model_is_told_that_its_version_of_a_given_definition_was_left_out(grader):
    task = "def Good (n : Nat) : Prop := sorry\ntheorem t : Good 0 := sorry"
    verdict = grader.grade(task, fenced(task.replace("sorry", "True", 1).replace("sorry", "trivial"), "lean"))
    assert verdict.diagnostics[-1].message.startswith("`Good` is given")


@pytest.mark.parametrize("proofs", [("h n", "(And.intro (P.ok n) (h n)).1"), ("(And.intro (Q.ok n) (h n)).1", "h n")])
def test_holes_whose_names_end_alike_may_share_a_helper_and_use_each_other(grader, proofs):
    file = "theorem P.ok (n : Nat) : 0 + n = n := %s\n\ntheorem Q.ok (n : Nat) : 0 + n = n := %s\n"
    helper = "theorem h (n : Nat) : 0 + n = n := Nat.zero_add n\n\n"
    assert grader.grade(file % ("by sorry", "by sorry"), helper + file % proofs).passed
