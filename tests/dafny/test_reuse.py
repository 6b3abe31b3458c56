"""What is kept from one Dafny program to the next changes no verdict: Z3's answers, and derived tests."""

import json
from random import Random

import pytest

from evalkit import Category, Grader, load_suite
from evalkit.workers import pool

COUNT = 3
# Each hole of the template is filled with one of its choices. `#` is the number of any declaration.
TEMPLATE = """
function F{n}(x: nat): int decreases {function_measure} {{ {function_body} }}
lemma L{n}(x: nat) requires {requires} ensures {ensures} decreases {lemma_measure} {{ {lemma_body} }}
method M{n}(x: nat, s: seq<int>) returns (r: int) ensures {result} {{ {method_body} }}
"""
CHOICES = {
    "function_measure": ["x", "x, 0", "x, 1"],
    "function_body": ["x", "x + 1", "x / (x - 1)", "if x == 0 then 0 else F#(x - 1)", "if x == 0 then 1 else F#(x)"],
    "requires": ["true", "true", "x > 0", "false", "F#(x) > 0"],
    "ensures": ["false", "F#(x) >= 0", "F#(x) == x", "forall y: nat | y < x :: F#(y) >= 0"],
    "lemma_measure": ["x", "x, 0", "x, 1"],
    "lemma_body": ["", "L#(x);", "if x > 0 { L#(x - 1); }", "hide F#;", "assert {:split_here} x >= 0; L#(x);"],
    "result": ["r >= 0", "r == F#(x)", "r > 0 ensures r <= |s|"],
    "method_body": [
        "r := F#(x);",
        "L#(x); r := F#(x);",
        "if x > 2 { return 0; } if x > 1 { return 1; } r := s[0];",
        "r := 0; for i := 0 to x invariant r == i { r := r + 1; }",
        "var f := (y: int) => y + x; r := f(1);",
        "r := (x % 8) as bv8 as int;",
    ],
}


@pytest.fixture
def reusing(tmp_path, monkeypatch):
    """A grader whose cache starts empty."""
    monkeypatch.setenv("EVALKIT_CACHE", str(tmp_path / "cache"))
    return Grader(workers=1)


def stored(grader):
    files = (path for path in grader.engine.cache.folder.rglob("*") if path.is_file())
    return [json.loads(path.read_text().split("\n")[1]) for path in files]


def answers_stored(grader):
    return sum(isinstance(value, str) and value.startswith("[") for value in stored(grader))


def draw(random, hole):
    return random.choice(CHOICES[hole]).replace("#", str(random.randrange(COUNT)))


@pytest.mark.parametrize("seed", [0, 1])
def test_after_any_edit_the_verdict_is_that_of_a_fresh_verification(reusing, seed):
    random, fresh, seen = Random(seed), Grader(cache=False, workers=1), set()
    fillings = [{hole: draw(random, hole) for hole in CHOICES} for _ in range(COUNT)]
    for _ in range(25):
        for hole in random.sample(sorted(CHOICES), 2):
            random.choice(fillings)[hole] = draw(random, hole)
        program = "".join(TEMPLATE.format(n=n, **filling) for n, filling in enumerate(fillings))
        verdict = reusing.grade(program, program)
        assert verdict == fresh.grade(program, program), program
        seen |= {*verdict.declarations.values()}
    assert {"FULL_SUCCESS", "TERMINATION_FAIL", "POSTCONDITION_FAIL"} <= seen
    # With no reuse, there would be one for each declaration of each program.
    assert answers_stored(reusing) < 25 * 3 * COUNT / 2


def test_a_lemma_is_verified_again_when_another_joins_it_in_a_recursion(reusing):
    def outcomes(body):
        program = f"lemma A() ensures false decreases 0 {{ B(); }}\nlemma B() ensures false decreases 1 {{ {body} }}"
        return reusing.grade(program, program).declarations

    assert outcomes("") == {"A": "FULL_SUCCESS", "B": "POSTCONDITION_FAIL"}
    assert outcomes("A();") == {"A": "TERMINATION_FAIL", "B": "FULL_SUCCESS"}


def test_only_the_changed_lemma_goes_to_the_solver_whichever_worker_has_it(reusing):
    task = load_suite("hard", problems=["stack_compiler"], grader=reusing)["stack_compiler"]
    assert reusing.grade(task, task.source).strict
    before = answers_stored(reusing)
    pool.close()
    at = task.source.index("\n{", task.source.index("\nlemma")) + 2
    assert reusing.grade(task, f"{task.source[:at]} assert 1 < 2; {task.source[at:]}").strict
    # Its proof, and the search for a vacuous one.
    assert (before > 6, answers_stored(reusing) - before) == (True, 2)


def test_reused_answers_keep_their_limit_their_lines_and_their_vacuity(reusing):
    slow = "lemma Slow(x: int, y: int) requires x > 1 && y > 1 ensures x * y > x {}"
    assert reusing.grade(slow, slow).passed
    assert Grader(rlimit=100).grade(slow, slow).category is Category.TIMEOUT

    idle = "lemma Idle(x: int) requires x < x ensures x == 1 {}\nlemma Busy(x: int) ensures x + 1 > x {}"
    wrong = """method M(x: int) returns (r: int) ensures r > 0 {
      if x > 0 { return 1; }
      if x < 0 { return x; }
      r := 1; }"""
    for program in (idle, wrong):
        first, answers = reusing.grade(program, program), answers_stored(reusing)
        moved = f"type Unused = int\n\n{program}"
        again = reusing.grade(moved, moved)
        assert answers_stored(reusing) == answers
        assert (again.vacuous, again.resource_count) == (first.vacuous, first.resource_count)
        assert [one.line - 2 for one in again.diagnostics] == [one.line for one in first.diagnostics]
    assert (reusing.grade(idle, idle).vacuous, first.diagnostics[0].line) == (("Idle",), 3)


HEAD = "method Twice(n: nat) returns (r: int)"


@pytest.mark.needs_sandbox
@pytest.mark.parametrize(
    ("job", "template", "running"),
    [
        ("code", HEAD + " { r := 2 * n; # }", "if n == 4321 { r := 0; }"),
        ("spec", "lemma Note() { assert 0 < 9876; }\n" + HEAD + " ensures r == 2 * n #", "|| n == 4321"),
    ],
)
def test_tests_are_derived_once_for_all_workers_and_not_again_for_a_literal_in_a_proof(
    reusing, tmp_path, job, template, running
):
    def derived():
        return sum(isinstance(value, list) and "heap" in json.dumps(value[:2]) for value in stored(reusing))

    (tmp_path / "twice.dfy").write_text(f"{HEAD} ensures r == 2 * n {{ r := n + n; }}")
    task = load_suite(tmp_path / "twice.dfy", job=job, grader=reusing)["twice"]
    assert reusing.grade(task, template.replace("#", "").replace("9876", "1")).passed
    before = {path: path.stat().st_ino for path in reusing.engine.cache.folder.rglob("*/*")}
    count = derived()
    pool.close()
    assert reusing.grade(task, template.replace("#", "assert 0 < 9876;" if job == "code" else "")).passed
    assert derived() == count > 0
    assert all(path.stat().st_ino == number for path, number in before.items())
    assert not reusing.grade(task, template.replace("#", running)).passed
    assert derived() > count
