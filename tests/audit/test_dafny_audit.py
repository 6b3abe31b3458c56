"""Faults of every kind, planted in Dafny tasks."""

import re

import pytest

from evalkit import Grader, InputError
from evalkit.audit import Kind, audit, summary
from evalkit.audit.duplicates import duplicates
from evalkit.task import Task

SOUND = """\
method Copy(n: nat) returns (r: int)
  ensures r == 2 * n
{
  r := 0;
  for i := 0 to n invariant r == 2 * i { r := r + 2; }
}
"""
SWAP = "lemma L(s: seq<int>) requires |s| > 2 ensures multiset(s[0 := s[1]][1 := s[0]]) == multiset(s) {}"
PLANTED = {
    "sound": SOUND,
    "twin": "// The same.\n" + re.sub(r"\b(Copy|n|i|r)\b", r"\1_2", SOUND),
    "wrong": SOUND.replace("r == 2 * n", "r == 3 * n"),
    "free": "method M(x: int) returns (r: int) ensures r == x { r := x; }",
    "unsatisfiable": SOUND.replace("  ensures", "  requires n > 5 && n * 2 < 7\n  ensures"),
    "assuming": SOUND.replace("r := 0;", "r := 0; assume {:axiom} n < 0;"),
    "weak": SOUND.replace("r == 2 * n", "r >= 2 * n && r <= 9 * n"),
    "silent": SOUND.replace("ensures r == 2 * n", "requires n >= 0 ensures r == 2 * n"),
    "dead": SOUND.replace("r := 0;", "r := 0; if n * n == 2 { r := n - n; }"),
    "ghostly": SOUND.replace("n: nat", "n: nat, ghost g: int"),
}
EXPECTED = {
    "twin": {"duplicate": "as sound"},
    "wrong": {"reference_fails": "POSTCONDITION_FAIL", "disagrees_with_tests": "given n = 1: r = 2"},
    "free": {"no_proof_needed": "as posed"},
    "unsatisfiable": {"unsatisfiable_precondition": "n * 2 < 7", "no_proof_needed": "", "unchecked": "no input"},
    "assuming": {"axiom": "`Copy`, line 4", "vacuous_proof": "`ensures false`", "no_proof_needed": ""},
    "weak": {"weak_contract": "but with the reference r = 2 (proved by Dafny)"},
    "silent": {"few_negative_tests": "no input that breaks it"},
    "dead": {"unreached_branch": "line 4: `{ r := n - n; }`"},
    "ghostly": {"unchecked": "no values can be made for `g`"},
}


def write(folder, tasks, manifest=""):
    for name, text in tasks.items():
        (folder / f"{name}.dfy").write_text(text)
    (folder / "suite.toml").write_text(manifest)
    return folder


@pytest.fixture(scope="module")
def findings(tmp_path_factory, grader):
    return audit(write(tmp_path_factory.mktemp("planted"), PLANTED), grader=grader, progress=False)


@pytest.mark.parametrize("name", PLANTED)
def test_each_fault_is_found_with_its_evidence_and_nothing_else(findings, name):
    found = findings[findings["task"] == name].groupby("kind")["evidence"].sum().to_dict()
    assert found.keys() == EXPECTED.get(name, {}).keys()
    assert [kind for kind, evidence in EXPECTED.get(name, {}).items() if evidence not in found[kind]] == []


def test_every_kind_is_planted():
    elsewhere = {Kind.BRITTLE, Kind.FALSE_TASK, Kind.CANNOT_UNFOLD, Kind.LIBRARY_AXIOM, Kind.INCONSISTENT_AXIOM}
    assert {kind for kinds in EXPECTED.values() for kind in kinds} == {*Kind} - elsewhere


def test_a_mutant_that_only_breaks_the_proof_is_not_caught(findings, grader):
    assert not grader.grade(PLANTED["weak"], PLANTED["weak"].replace("r + 2", "r + 3")).passed
    assert findings["evidence"].str.contains("with `2` on line 5 changed to `3`: given n = 1: r = 3").sum() == 1


def test_a_proof_that_needs_a_lucky_seed_is_brittle(tmp_path, grader):
    tight = audit(write(tmp_path, {"lucky": SWAP}), grader=Grader(rlimit=26_000, workers=1), progress=False)
    assert "OutOfResource" in tight.set_index("kind").loc["brittle", "evidence"]
    assert "brittle" not in audit(tmp_path, grader=grader, progress=False)["kind"].tolist()


@pytest.mark.needs_sandbox
def test_exceptions_are_stated_in_the_suite(tmp_path, cli):
    write(tmp_path, {"free": PLANTED["free"]})
    status, out, _ = cli("audit", "--suite", tmp_path)
    assert (status, out.splitlines()[0]) == (1, "free: no_proof_needed")
    for manifest in (
        'accept = ["no_proof_needed"]',
        '[tasks.free]\naccept = ["no_proof_needed"]',
        "needs_proof = false",
    ):
        assert cli("audit", "--suite", write(tmp_path, {}, manifest))[0] == 0
    with pytest.raises(InputError, match='Did you mean "weak_contract"'):
        audit(write(tmp_path, {}, 'accept = ["weak_contracts"]'))


def test_a_clean_suite_says_so(tmp_path, grader):
    found = audit(write(tmp_path, {"sound": SOUND}), grader=grader, progress=False)
    assert summary(found) == "Tasks audited: 1. Findings: 0. Stated exceptions: 0."


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("def f (a b : Nat) : Nat := min a b", "def f (a b : Nat) : Nat := max a b"),
        ("method M(x: int, y: int) ensures x < y", "method M(x: int, y: int) ensures y < x"),
        ("method M(x: int) { x := x--1; }", "method M(x: int) { x := x--2; }"),
        ('const url := "http://one"', 'const url := "http://other"'),
        ('def flag := "--one"', 'def flag := "--other"'),
        ("const c := '\"' /* \" */ const x := 1", "const c := '\"' /* \" */ const x := 2"),
    ],
)
def test_tasks_that_mean_something_else_are_no_duplicates(one, other, grader):
    language = "lean" if one.startswith("def") else "dafny"
    assert duplicates([Task(name=text, text=text, source="", language=language) for text in (one, other)], grader) == {}


def test_other_seeds_leave_no_mark_on_later_verdicts(tmp_path):
    fresh = Grader(workers=1, cache=False)
    before = fresh.grade(SWAP, SWAP).resource_count
    audit(write(tmp_path, {"swap": SWAP}), grader=fresh, progress=False)
    assert fresh.grade(SWAP, SWAP).resource_count == before
