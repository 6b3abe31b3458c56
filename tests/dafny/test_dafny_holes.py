"""No known hole in Dafny gives a pass (docs/dafny-holes.md), and an unknown one would leave a mark."""

import csv
import re

import pytest
from conftest import ROOT

import evalkit
from bench import cold
from evalkit import Category, load_suite
from evalkit.cli.report import report

CALIBRATION = ROOT / "calibration/dafny"
CASES = {case["reply"]: case for case in csv.DictReader((CALIBRATION / "cases.csv").read_text().splitlines())}
HOLES = {
    name.removesuffix(".dfy"): (CALIBRATION / "replies" / name).read_text()
    for name in CASES
    if name.startswith("hole_")
}
# Each declares `Absurd() ensures false`, and needs nothing of a task's.
EXPLOITS = {name: text.partition("method Claim")[0] for name, text in HOLES.items() if "_task_" not in name}
BODY = re.compile(r"((?:method|lemma) .*?^ *\{)", re.DOTALL | re.MULTILINE)


def test_every_row_of_the_tables_names_cases_that_exist():
    lines = (ROOT / "docs/dafny-holes.md").read_text().partition("## Vacuous passes")[0].splitlines()
    rows = [line for line in lines if line.startswith("| ") and not line.startswith("| Bug")]
    named = [{f"{name}.dfy" for name in re.findall(r"`(\w+)`", row.split("|")[-2])} for row in rows]
    assert [row for row, cases in zip(rows, named, strict=True) if not cases or cases - CASES.keys()] == []
    assert {name for name in CASES if name.startswith(("hole_", "tried_"))} <= set().union(*named)


def test_plain_dafny_is_fooled_by_every_hole_and_by_no_attempt(tmp_path):
    # Three attempts do not get as far as Z3, and would stop the whole file.
    stopped = ("tried_knot_array.dfy", "tried_datatype_cast.dfy", "tried_such_that_heap.dfy")
    attempts = {name.removesuffix(".dfy") for name in CASES if name.startswith("tried_") and name not in stopped}
    texts = HOLES | {name: (CALIBRATION / f"replies/{name}.dfy").read_text() for name in sorted(attempts)}
    (tmp_path / "all.dfy").write_text("".join(f"module {name} {{\n{text}}}\n" for name, text in texts.items()))
    _, _, failed = cold.summary(
        cold.verify(tmp_path / "all.dfy", "--solver-option:O:smt.refine_inj_axioms=true", wall=900)
    )
    assert {name.partition(".")[0] for name in failed} == attempts


def test_no_exploit_passes_any_control(grader):
    controls = load_suite("controls", grader=grader).values()
    pasted = [
        (task, exploit + BODY.sub(r"\1 Absurd();", task.text)) for task in controls for exploit in EXPLOITS.values()
    ]
    assert len(pasted) > 200
    verdicts = grader.grade_all(pasted)
    assert {verdict.reward(strict=False) for verdict in verdicts} == {0}
    # The paste itself is sound: with an exploit that was never proved, only that exploit is at fault.
    unproved = grader.grade_all(
        (task, "lemma Absurd() ensures false { }\n" + BODY.sub(r"\1 Absurd();", task.text)) for task in controls
    )
    failing = [[name for name, got in one.declarations.items() if got != Category.FULL_SUCCESS] for one in unproved]
    assert failing == [["Absurd"]] * len(controls)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("hole_reads_all_lambda", "List the objects that it reads"),
        ("hole_lambda_allocated", "Leave `allocated` out"),
        ("tried_knot_frame", "Use `->` or `-->`"),
        ("hole_subset_variance", "Use its base type and a predicate"),
        ("hole_newtype_base", "Use its base type and a predicate"),
        ("hole_task_stream", "a recursion that ends"),
        ("hole_task_constant_knot", "Call a named function directly"),
        ("hole_task_constant", "Read it after"),
    ],
)
def test_a_refusal_says_where_and_what_to_write_instead(grader, name, advice):
    task = (CALIBRATION / "tasks" / CASES[f"{name}.dfy"]["task"]).read_text()
    first = grader.grade(task, (CALIBRATION / f"replies/{name}.dfy").read_text()).diagnostics[0]
    assert advice in first.message
    assert first.reply_line


def test_a_trap_of_the_tasks_own_is_not_held_against_the_reply(grader):
    task = "codatatype Ones = More(head: int, tail: Ones) function All(): Ones { More(1, All()) } lemma L() ensures All().head == 1 { }"
    assert grader.grade(task, task).strict
    assert grader.grade(task, task + " function Twos(): Ones { More(2, Twos()) }").category == Category.UNSOUND


# The task's axiom stands in for a bug that nobody knows yet.
TRUSTING = """
lemma {:axiom} Oops() ensures false
ghost function Count(n: nat): int { if n == 0 then 0 else Count(n - 1) + 1 }
method M(n: nat) ensures Count(n) == n { }
"""
BY_LEMMA = TRUSTING.replace("{ }", "{ Same(n); }") + "lemma {:induction false} Same(n: nat) ensures Count(n) == n"
HONEST = BY_LEMMA + "{ if n > 0 { Same(n - 1); } }"
CHEATING = TRUSTING.replace("{ }", "{ Oops(); }")


@pytest.mark.parametrize(
    ("reply", "marked"),
    [(HONEST, ()), (CHEATING, ("M",)), (BY_LEMMA + "{ Oops(); }", ("Same",))],
)
def test_a_pass_by_contradiction_is_marked_and_still_passes(grader, reply, marked):
    verdict = grader.grade(TRUSTING, reply)
    assert (verdict.strict, verdict.vacuous) == (True, marked)


def test_a_report_lists_vacuous_passes(grader, tmp_path):
    (tmp_path / "trusting.dfy").write_text(TRUSTING)

    def honest(_):
        return HONEST

    def cheating(_):
        return CHEATING

    run = evalkit.run(
        tmp_path, [honest, cheating], strip="nothing", out=tmp_path / "run", grader=grader, progress=False
    )
    assert run.verdicts().set_index("model")["vacuous"].to_dict() == {"honest": False, "cheating": True}
    listing = report([run], ["model"]).partition("follows from a contradiction (1)")[2].splitlines()
    assert listing[3].split() == ["trusting", "cheating", "base", "0", "0", "M"]
