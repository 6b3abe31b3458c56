"""What is a hole, what stays given, and what a reply to a task with holes earns (docs/holes.md)."""

import csv

import pytest
from conftest import SHARED

import evalkit
from evalkit import Category, Grader, checks, load_suite
from evalkit.cli.report import report
from evalkit.grid.prompts import find_prompt, opening_messages
from evalkit.stats import pass_rates

USES_P = "\nmethod M() returns (r: int) ensures P(r)"
CODE, END = "// <vc-code>\n", "// </vc-code>\n"
SORT = "def Sorted (xs : List Nat) : Prop := sorry\ndef sort (xs : List Nat) : List Nat := sorry\n"


def pose(folder, grader, text, manifest="", job="proof"):
    (folder / ("t.lean" if "sorry" in text or ":= rfl" in text else "t.dfy")).write_text(text)
    (folder / "suite.toml").write_text(manifest)
    return load_suite(folder, job=job, grader=grader)["t"]


@pytest.mark.parametrize(
    ("text", "manifest", "holes"),
    [
        ("method M() returns (r: int) ensures r > 0 { }", "", ["M"]),
        ("method M(x: int) ensures x + 1 > x { }", "", []),
        ("method M() returns (r: int) ensures r > 0 { r := 0; assume false; }", "", ["M"]),
        ("method M(b: bool) ensures b { if !b { assume false; } }", "", []),
        ("method {:extern} E()\nlemma {:axiom} A() ensures 1 > 0\ntrait T { method N() }", "", []),
        ("abstract module A { method N() ensures false }", "", []),
        ("predicate P(x: int)" + USES_P, "", ["M"]),
        ("predicate P(x: int) ensures P(x) <==> x > 0" + USES_P, "", ["P", "M"]),
        ("predicate P(x: int) ensures x == 0 ==> P(x)" + USES_P, "", ["M"]),
        ("predicate P(x: int): (b: bool) ensures b ==> x > 0 ensures x > 0 ==> b" + USES_P, "", ["P", "M"]),
        ("predicate P(x: int) ensures x == 0 ==> P(x)", "", ["P"]),
        ("function F(n: nat): nat\nlemma L(n: nat) ensures F(n) == n + 1", "", ["F", "L"]),
        ("function F(n: nat): nat\nlemma {:axiom} L(n: nat) ensures F(n) == n + 1", "", []),
        ("predicate P(x: int)" + USES_P, '[tasks.t]\nholes = ["P"]', ["P", "M"]),
        ("predicate P(x: int)" + USES_P, '[tasks.t]\ngiven = ["M"]', []),
        ("predicate P(x: int)" + USES_P, "find_holes = false", []),
        ("lemma {:axiom} A() ensures 1 > 0", 'holes = ["*"]', ["A"]),
        (f"method G()\nfunction F(): nat\n{CODE}lemma L() ensures F() >= 0 {{}}\n{END}", "", ["F", "L"]),
        (f"function F(): nat\n// <vc-spec>\n{CODE}lemma L() ensures F() >= 0 {{}}\n{END}", "", ["L"]),
        (f"method {{:axiom}} G()\nmethod {{:axiom}} M()\n{CODE}{END}", "", ["M"]),
        (f"method M() ensures false {{ assume false; }}\n{CODE}{END}", "", ["M"]),
        (SORT + "theorem ok (xs) : Sorted (sort xs) := sorry", "", ["sort", "ok"]),
        (SORT + "theorem ok (xs) : Sorted (sort xs) := sorry", '[tasks.t]\ngiven = ["sort"]', ["ok"]),
        ("def f : Nat := sorry\naxiom big : f > 5\ntheorem t : f > 4 := sorry", "", ["t"]),
        ("def ev (n : Nat) : Bool := sorry\ntheorem t (n) : ev n = true ↔ n % 2 = 0 := sorry", "", ["ev", "t"]),
        ("def ev (n : Nat) : Bool := sorry\ntheorem t : ev 0 = true := sorry", "", ["t"]),
        ("def f (n : Nat) := go n\nwhere go (k : Nat) : Nat := sorry\ntheorem t : f 1 > 0 := sorry", "", ["f.go", "t"]),
        ("def f := 1\ntheorem t : f = 1 := rfl", "", ["t"]),
    ],
)
def test_holes_are_told_from_what_is_given(tmp_path, grader, text, manifest, holes):
    assert list(pose(tmp_path, grader, text, manifest).holes) == holes


@pytest.mark.parametrize("suite", ["holes", "lean_holes"])
def test_the_built_in_answers_pass_and_the_tasks_do_not(grader, suite):
    table = checks.selftest(suite, grader=grader).set_index("task")
    assert (table["ok"].all(), table["needs_proof"].all()) == (True, True)
    assert list(table.query("not reference_verifies").index) == ["between"]


def test_the_shared_cases_of_holes_get_their_verdicts(grader):
    folder = SHARED.parent / "cases/verdicts"
    if not folder.exists():
        pytest.skip("needs ../shared/cases/verdicts")
    cases = [one for one in csv.DictReader((folder / "cases.csv").read_text().splitlines()) if one["topic"] == "holes"]
    got = []
    for case in cases:
        (task,) = load_suite(next(folder.rglob(f"{case['task']}.dfy")), job=case["job"], grader=grader).values()
        got.append("pass" if grader.grade(task, next(folder.rglob(case["reply"])).read_text()).strict else "fail")
    assert got == [case["expect"] for case in cases] != []


def test_what_is_given_stays_callable_when_code_is_asked_for(grader):
    text = "method {:axiom} Seven() returns (r: int) ensures r == 7\nmethod M() returns (r: int) ensures r == 7"
    task = grader.pose(evalkit.Task(name="t", text="", source=text, job="code+proof"))
    verdict = grader.grade(task, "method M() returns (r: int) ensures r == 7 { r := Seven(); }")
    assert (verdict.passed, verdict.axioms) == (True, ("Seven",))


def test_the_asserts_of_a_test_stay_and_bind_a_function(tmp_path, grader):
    task = pose(tmp_path, grader, "function F(x: int): int\nmethod Test() { assert F(2) == 4; }")
    replies = [f"function F(x: int): int {{ {body} }}" for body in ("x + x", "0")]
    assert [grader.grade(task, reply).category for reply in replies] == ["FULL_SUCCESS", "ASSERTION_FAIL"]


def test_the_rest_of_a_file_with_a_hole_is_stripped(tmp_path, grader):
    helper = "method Inc(x: int) returns (r: int) ensures r > x { assert true; r := x + 1; }\n"
    text = helper + "method Top(x: int) returns (r: int) ensures r > x + 1 { r := Inc(x + 1); }\nlemma L() ensures true"
    posed = pose(tmp_path, grader, text, 'strip = "contracts"').text
    assert ("assert" in posed, posed.count("ensures"), "helper's contract" in posed) == (False, 2, True)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("lemma L(x: int) ensures x + 1 > x {}", "lemma L(x: int) ensures x + 1 > x { assert false; }"),
        ("theorem t : 1 = 1 := rfl", "theorem t : 1 = 1 := by skip"),
    ],
)
def test_a_finished_text_earns_nothing_and_the_user_is_told_once(caplog, text, wrong):
    verdicts = Grader().grade_all([(text, text), (text, text + "\n"), (text, wrong)])
    assert [(one.passed, one.reward()) for one in verdicts] == [(True, None), (True, None), (False, 0)]
    assert caplog.text.count("get no reward") == 1


@pytest.mark.parametrize(("suite", "hole"), [("holes", "`Between`"), ("lean_holes", "`between`, `between_spec`")])
def test_prompts_name_the_holes_and_one_offers_a_disproof(grader, suite, hole):
    task = load_suite(suite, problems=["between"], grader=grader)["between"]
    shown = {name: opening_messages(find_prompt(name, task), task)[0]["content"] for name in ("base", "disprove")}
    assert [(hole in text, "NAME_false" in text) for text in shown.values()] == [(True, False), (True, True)]


def test_a_report_counts_holes_and_can_skip_false_tasks(tmp_path, grader, jsonl):
    rows = [
        {"task": "between", "text": "method Between_false() ensures false { var m := Between(0, 1); }"},
        {"task": "pages_needed", "text": "function PagesNeeded(lines: nat): (pages: nat) { (lines + 39) / 40 }"},
    ]
    run = evalkit.rescore(jsonl(tmp_path / "m.jsonl", rows), suite="holes", out=tmp_path / "run", grader=grader)
    assert (run.verdict("between", "m", "recorded").category, run.verdict("between", "m", "recorded").reward()) == (
        Category.DISPROVED,
        0,
    )
    whole, less = (report([run.folder], ["model"], skip) for skip in ([], ["false"]))
    assert ("2 of the 2 tasks had holes" in whole, "(1): between" in whole, "50.0%" in whole) == (True, True, True)
    assert ("1 of 2 tasks are left out (false)" in less, "50.0%" in less) == (True, False)


def test_a_reply_that_lacks_mathlib_is_undecided_only_if_it_was_made_elsewhere(tmp_path, grader, jsonl):
    task = pose(tmp_path, grader, "theorem t (a b : Int) (h : a < b) : a ≤ b := by\n  sorry")
    reply = "```lean\nimport Mathlib\ntheorem t (a b : Int) (h : a < b) : a ≤ b := by\n  linarith\n```"
    verdict = grader.grade(task, reply)
    assert (verdict.missing_library, verdict.reward()) == ("Mathlib", 0)
    replies = jsonl(tmp_path / ".replies.jsonl", [{"task": "t", "text": reply}])
    rescored = evalkit.rescore(replies, suite=tmp_path, out=tmp_path / ".rescored", grader=grader)
    asked = evalkit.run(tmp_path, [lambda _: reply], out=tmp_path / ".asked", grader=grader)
    assert [pass_rates(run.verdicts())["undecided"].item() for run in (rescored, asked)] == [1, 0]
    assert "for want of Mathlib" in report([rescored.folder], ["model"], [])


def test_a_task_that_needs_mathlib_is_refused_before_any_call(tmp_path):
    (tmp_path / "t.lean").write_text("import Mathlib\ntheorem t (x : ℝ) : x = x := sorry")  # noqa: RUF001
    with pytest.raises(evalkit.InputError, match="it needs Mathlib"):
        evalkit.run(tmp_path, [pytest.fail], out=tmp_path / "run")


def test_search_proves_holes_that_need_no_code_and_a_pass_can_be_promoted(tmp_path, grader):
    texts = {"dafny": "lemma L(x: int) ensures x + 1 > x", "lean": "theorem t (n : Nat) : n < n + 1 := sorry"}
    for language, text in texts.items():
        (suite := tmp_path / language).mkdir()
        assert not pose(suite, grader, text).has_reference
        run = evalkit.run(suite, ["search"], out=tmp_path / f"{language}-run", grader=grader)
        assert evalkit.promote(run, suite, grader=grader) == ["t"]
        assert checks.task_status(load_suite(suite, grader=grader).values(), grader)["reference_verifies"].item()
