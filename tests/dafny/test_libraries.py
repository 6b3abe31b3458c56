"""Cutting libraries down to what a program can reach changes no verdict."""

from pathlib import Path

import pytest

from bench import cold
from bench.dafny import STANDARD_LIBRARY
from evalkit import Category, InputError, load_suite

LIBRARY = """
/* é */ opaque function Hidden(x: int): int { Deep(x) }
function Deep(x: int): int { x + 1 }
@Axiom
lemma Unused() ensures false
ghost predicate Old(x: int) reads {};
lemma Back(x: nat) ensures false decreases x { Forth(x); }
function Twice(x: int): int { x + x } by method { return 2 * x; }
abstract module Outer.Base { function Size(): nat lemma Small() ensures Size() < 9 }
module Outer.Sized refines Base { function Size(): nat { 3 } lemma Small() {} }
module Shown { export provides Seen function Seen(): int { Unseen() } function Unseen(): int { 1 } }
"""


@pytest.fixture(scope="module")
def task(grader, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "lib.dfy").write_text(LIBRARY.replace("Forth(x);", "Back(x);"))
    (folder / "goal.dfy").write_text('include "lib.dfy"\nlemma Goal(x: int) ensures Hidden(x) > x {}')
    (folder / "suite.toml").write_text('libraries = ["lib.dfy"]')
    return load_suite(folder, grader=grader)["goal"]


@pytest.mark.parametrize(
    ("helpers", "proof", "category"),
    [
        ("", "", Category.POSTCONDITION_FAIL),
        ("", "reveal Hidden();", Category.FULL_SUCCESS),
        ("", "reveal Hidden(); assert Twice(1) == 2 && (Old(1) || true);", Category.FULL_SUCCESS),
        ("import Outer.Sized", "reveal Hidden(); Sized.Small(); assert Sized.Size() == 3;", Category.FULL_SUCCESS),
        ("import O = Outer", "reveal Hidden();", Category.FULL_SUCCESS),
        ("", "reveal Hidden(); assert Shown.Unseen() == 1;", Category.RESOLUTION_ERROR),
        ("function Twice(x: int): int { x }", "reveal Hidden(); assert Twice(1) == 1;", Category.RESOLUTION_ERROR),
    ],
)
def test_a_reply_reaches_all_of_an_included_file_that_it_names(grader, task, helpers, proof, category):
    verdict = grader.grade(task, f"{helpers}\nlemma Goal(x: int) ensures Hidden(x) > x {{ {proof} }}")
    assert verdict.category is category, verdict.diagnostics


def test_an_axiom_that_only_the_reply_names_is_still_reported(grader, task):
    assert grader.grade(task, "lemma Goal(x: int) ensures Hidden(x) > x { Unused(); }").axioms == ("Unused",)


def test_a_fault_in_a_part_that_the_task_does_not_reach_is_still_the_tasks(grader, tmp_path):
    (tmp_path / "lib.dfy").write_text(LIBRARY)
    (tmp_path / "goal.dfy").write_text('include "lib.dfy"\nlemma Goal() ensures Deep(1) == 2 {}')
    (tmp_path / "suite.toml").write_text('libraries = ["lib.dfy"]')
    with pytest.raises(InputError, match="unresolved identifier: Forth"):
        load_suite(tmp_path, grader=grader)


def test_the_standard_libraries_give_cold_dafnys_outcomes_and_count(grader, tmp_path):
    modules = (f"module {path.stem} {{\n{path.read_text()}}}" for path in sorted(STANDARD_LIBRARY.glob("*.dfy")))
    program = "\n".join([*modules, "module Wrong { import Std.Math lemma L(x: int) ensures Math.Abs(x) > 0 {} }"])
    Path(tmp_path, "all.dfy").write_text(program)
    (tmp_path / "suite.toml").write_text('options = ["--standard-libraries"]\nstrip = "nothing"')
    verdict = grader.grade(load_suite(tmp_path, grader=grader)["all"], program)
    passed, count, failed = cold.summary(cold.verify(tmp_path / "all.dfy", "--standard-libraries"))
    assert cold.summary_of(verdict) == (passed, pytest.approx(count, rel=0.002), failed)
    assert (len(verdict.declarations), verdict.declarations["Wrong.L"]) == (7, "POSTCONDITION_FAIL")


@pytest.mark.parametrize(
    ("imports", "claim"),
    [
        ("import opened Std.Collections", "Seq.First([1]) == 1"),
        ("import S = Std", "S.Math.Max(1, 2) == 2"),
        ("import Std.Arithmetic", "true"),
        ("import Std.JSON.API import Std.FileIO import Std.Base64 import Std.Strings", "Strings.OfBool(true) != []"),
    ],
)
def test_a_reply_may_import_standard_modules_that_the_task_does_not(grader, imports, claim):
    task = load_suite(STANDARD_LIBRARY, problems=["power"], grader=grader)["power"]
    verdict = grader.grade(task, f"{imports}\n{task.source.rstrip()[:-1]} assert {claim}; }}")
    assert verdict.passed, verdict.diagnostics


@pytest.mark.parametrize(
    ("library", "hole"),
    [
        ("lemma {:axiom} Fixed(x: int) ensures G(x) == x", "function G(x: int): int ensures G(x) >= x"),
        (
            "method Fixed() returns (x: int) ensures x == 0 { x := G(); assume {:axiom} x == 0; }",
            "method G() returns (x: int) ensures x >= 0",
        ),
    ],
)
def test_a_hole_that_an_included_axiom_speaks_of_is_not_posed(grader, tmp_path, library, hole):
    (tmp_path / "lib.dfy").write_text(library)
    (tmp_path / "goal.dfy").write_text(f'include "lib.dfy"\n{hole}')
    (tmp_path / "suite.toml").write_text('libraries = ["lib.dfy"]')
    with pytest.raises(InputError, match="the included axiom `Fixed` speaks of the hole `G`"):
        load_suite(tmp_path, grader=grader)
