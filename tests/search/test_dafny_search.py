from dataclasses import replace

import pytest

from evalkit import Grader, load_suite
from evalkit.fences import fenced
from evalkit.models.baselines import BASELINES
from evalkit.search.dafny import search, solver
from evalkit.search.dafny import terms as t
from evalkit.search.dafny.solver import BUDGET, find_proof
from evalkit.task import Task

COUNT = """
method Count(n: nat) returns (r: int)
  ensures r == 2 * n
{
  r := 0;
  var i := 0;
  while i < n {
    r, i := r + 2, i + 1;
  }
}
"""
FOLD = """
function Total(s: seq<int>, n: nat): int requires n <= |s| { if n == 0 then 0 else Total(s, n - 1) + s[n - 1] }
function Area(s: seq<int>, n: nat): int requires n <= |s| { if n == 0 then 0 else Area(s, n - 1) + Total(s, n - 1) }
method Integrate(s: seq<int>) returns (area: int) ensures area == Area(s, |s|) {
  var total := 0;
  area := 0;
  for i := 0 to |s| { area, total := area + total, total + s[i]; }
}
"""
SLICES = """
function Sum(s: seq<int>): int { if s == [] then 0 else Sum(s[..|s| - 1]) + s[|s| - 1] }
method Add(a: array<int>) returns (r: int) ensures r == Sum(a[..]) {
  r := 0;
  for i := 0 to a.Length { r := r + a[i]; }
}
"""
UPWARDS = "function Span(lo: int, hi: int): nat { if lo >= hi then 0 else 1 + Span(lo + 1, hi) }"
ENDLESS = """
method Walk(a: array<int>) returns (i: nat) {
  i := 0;
  while true { if i >= a.Length { break; } i := i + 1; }
}
"""
# The quantifier's variable has the counter's name, the text is not ASCII, and the loop is in a module's constructor.
AWKWARD = """
module Shop {
  const name := "café ☕"
  class Shelf {
    var slots: array<int>
    constructor (n: nat) ensures forall i :: 0 <= i < slots.Length ==> slots[i] == 7 {
      var k := new int[n];
      for i := 0 to n { k[i] := 7; }
      slots := k;
    }
  }
}
"""
FALSE = "method Wrong(n: nat) returns (r: int) ensures r == n + 1 { r := 0; while r < n { r := r + 1; } }"


def pose(grader, text):
    return grader.pose(Task(name="task", text="", source=text))


def added_hints(task, text):
    own = {line.strip() for line in task.text.splitlines()}
    lines = [line.strip() for line in text.splitlines()]
    return [line for line in lines if line.startswith(("invariant", "assert", "decreases")) and line not in own]


def is_strict_pass(grader, task, text):
    verdict = grader.grade(task, fenced(text, "dafny"))
    return verdict.passed and not verdict.body_changed


def test_it_solves_core(grader, core):
    failed = [name for name, task in core.items() if not is_strict_pass(grader, task, search(task, grader))]
    assert (len(core), failed) == (10, [])
    assert all(find_proof(task, grader).calls <= BUDGET for task in core.values())


def test_it_solves_the_task_that_told_dafny_evals_models_apart(grader, shared):
    (task,) = load_suite(shared("dafny-eval") / "solutions", problems=["p6_max_profit"], grader=grader).values()
    assert is_strict_pass(grader, task, search(task, grader))


@pytest.mark.parametrize(
    ("text", "proof"),
    [
        (COUNT, ["invariant i <= n", "invariant r == 2 * i"]),
        (FOLD, ["invariant area == Area(s, i)", "invariant total == Total(s, i)"]),
        (
            SLICES,
            [
                "invariant r == Sum(a[..i])",
                "assert a[..i + 1][..i] == a[..i]; r := r + a[i]; }",
                "assert a[..a.Length] == a[..];",
            ],
        ),
        (UPWARDS, ["decreases hi - lo"]),
        (ENDLESS, ["decreases a.Length - i"]),
        (AWKWARD, ["invariant forall i' :: 0 <= i' < k.Length && i' < i ==> k[i'] == 7"]),
    ],
    ids=["count", "fold", "slices", "recursion", "while true", "awkward"],
)
def test_the_proof_that_it_finds(grader, text, proof):
    task = pose(grader, text)
    reply = search(task, grader)
    assert added_hints(task, reply) == proof
    assert is_strict_pass(grader, task, reply)


def test_no_line_of_a_proof_can_be_left_out(grader, core):
    task = core["p5_lower_bound"]
    reply = search(task, grader)
    lines = added_hints(task, reply)
    assert len(lines) >= 3
    assert not any(is_strict_pass(grader, task, reply.replace(line + "\n", "\n", 1)) for line in lines)


def test_it_is_repeatable_and_never_sees_the_reference(grader, core):
    task = core["p2_max"]
    assert find_proof(replace(task, source="not Dafny"), Grader(cache=False)) == find_proof(task, grader)


def test_asking_again_takes_no_worker(grader):
    task = pose(grader, COUNT)
    first = search(task, grader)
    other = Grader()
    other.engine.session = None
    assert BASELINES["search"](task, other) == first


def test_a_task_that_needs_no_proof_costs_one_call(grader, core):
    assert find_proof(core["p1_abs"], grader) == (core["p1_abs"].text, True, 1, False)


@pytest.mark.parametrize("text", [FALSE, "lemma Square(x: int) ensures x * x == x { }"], ids=["loop", "lemma"])
def test_a_false_task_comes_back_unchanged(grader, text):
    task = pose(grader, text)
    result = find_proof(task, grader)
    assert (result.text, result.solved) == (task.text, False)


def test_a_task_with_a_defect_costs_nothing(grader):
    task = pose(grader, "method {")
    assert find_proof(task, grader) == (task.text, False, 0, False)


def test_it_keeps_to_its_budget(grader, monkeypatch):
    monkeypatch.setattr(solver, "BUDGET", 4)
    result = find_proof(pose(grader, FALSE), Grader(cache=False))
    assert (result.solved, result.calls) == (False, 2)


def test_a_search_that_the_wall_clock_ends_is_not_remembered(grader, short_wall):
    task = pose(grader, COUNT.replace("Count", "Hurried"))
    assert find_proof(task, Grader(wall=short_wall)) == (task.text, False, 1, True)
    assert find_proof(task, grader).solved


i, k, n = (t.Term(name, (), "int", is_variable=True) for name in "ikn")
BELOW = t.quantify("forall", [k], [t.fact(0, "<=", k), t.fact(k, "<", n)], t.fact(k * k, "!=", n))


@pytest.mark.parametrize(
    ("term", "text"),
    [
        (n - (i - 1) - 1, "n - i"),
        ((i + 1) * (n - i), "(i + 1) * (n - i)"),
        (t.solve(n - i - 1, n), "i + 1"),
        (t.fact(i + 1, ">", i), "true"),
        (t.negation(BELOW), "exists k :: 0 <= k < n && k * k == n"),
        (t.substitute(BELOW, {n: k}), "forall k' :: 0 <= k' < k ==> k' * k' != k"),
        (t.fact(BELOW, "||", t.fact(i, "==", 0)), "(forall k :: 0 <= k < n ==> k * k != n) || i == 0"),
    ],
)
def test_terms(term, text):
    assert str(term) == text
