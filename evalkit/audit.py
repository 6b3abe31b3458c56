"""Tell a task's author what is wrong with it, before a model is blamed. Every finding carries its evidence.

What needs a verifier is found by each language's own `audit.findings(task, grader)`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from importlib import import_module
from typing import NamedTuple

import pandas as pd
from tqdm.auto import tqdm

from evalkit.errors import InputError, suggest
from evalkit.files import PathLike
from evalkit.grader import Grader, threads
from evalkit.parallel import as_finished
from evalkit.pool import WorkerLostError
from evalkit.suites import Suite, TaskEntry, find_suite, load_suite
from evalkit.task import Task

__all__ = ["audit"]

WRONG_OUTPUTS = 3
"""How many a test needs. If its output is a Boolean, there is only one."""

COMMENTS = {"dafny": r"(?s)//[^\n]*|/\*.*?\*/", "lean": r"(?s)--[^\n]*|/-.*?-/"}
WORD = re.compile(r'"(?:\\.|[^"\\])*"|[^\W\d][\w\']*|:=|::|\S')
BINDERS = frozenset(
    {"method", "function", "predicate", "lemma", "class", "datatype", "var", "for", "forall", "exists"}
    | {"def", "theorem", "let", "fun", "∀", "∃"}
)


class Kind(StrEnum):
    REFERENCE_FAILS = "reference_fails"
    BRITTLE = "brittle"
    NO_PROOF_NEEDED = "no_proof_needed"
    UNSATISFIABLE_PRECONDITION = "unsatisfiable_precondition"
    VACUOUS_PROOF = "vacuous_proof"
    AXIOM = "axiom"
    WEAK_CONTRACT = "weak_contract"
    DISAGREES_WITH_TESTS = "disagrees_with_tests"
    FEW_NEGATIVE_TESTS = "few_negative_tests"
    UNREACHED_BRANCH = "unreached_branch"
    DUPLICATE = "duplicate"
    UNCHECKED = "unchecked"
    """A check could not be made, so its silence means nothing."""


class Finding(NamedTuple):
    kind: Kind
    evidence: str


def audit(
    suite: PathLike, *, problems: Iterable[str] | None = None, grader: Grader | None = None, progress: bool = True
) -> pd.DataFrame:
    """A row for each finding. It is `expected` if suite.toml states it as an exception."""
    found, chosen = find_suite(suite), grader or Grader()
    tasks = list(load_suite(suite, problems=problems, grader=chosen).values())
    accepted = {task.name: _exceptions(found, task) for task in tasks}
    finished = as_finished(lambda at: _findings(found, tasks[at], chosen), range(len(tasks)), threads(chosen))
    findings = dict(iter(tqdm(finished, total=len(tasks), unit="task", disable=not progress)))
    copies = duplicates(tasks)
    rows = [
        (task.suite, task.name, str(kind), evidence, kind in accepted[task.name])
        for at, task in enumerate(tasks)
        for kind, evidence in findings[at] + copies.get(task.name, [])
    ]
    table = pd.DataFrame(rows, columns=["suite", "task", "kind", "evidence", "expected"]).astype({"expected": bool})
    table.attrs["tasks"] = len(tasks)
    return table


def summary(findings: pd.DataFrame) -> str:
    """Each finding with its evidence, the stated exceptions last, and a count."""
    lines = [
        f"{row['task']}: {row['kind']}{' (a stated exception)' * row['expected']}\n    {row['evidence']}"
        for row in findings.sort_values("expected", kind="stable").to_dict("records")
    ]
    stated = int(findings["expected"].sum())
    audited = f"Tasks audited: {findings.attrs['tasks']}. " if "tasks" in findings.attrs else ""
    return "\n".join([*lines, f"{audited}Findings: {len(findings) - stated}. Stated exceptions: {stated}."])


def _findings(suite: Suite, task: Task, grader: Grader) -> list[Finding]:
    if task.defect:
        return [Finding(Kind.REFERENCE_FAILS, f"this toolchain rejects the task: {task.defect}")]
    findings: list[Finding] = []
    stated = suite.manifest.tasks.get(task.name, TaskEntry()).targets
    options = {"targets": stated} if task.language == "dafny" else {}
    try:
        findings.extend(import_module(f"evalkit.{task.language}.audit").findings(task, grader, **options))
    except WorkerLostError as lost:
        findings.append(Finding(Kind.UNCHECKED, f"the audit of this task was cut short: {lost}"))
    return findings


def _exceptions(suite: Suite, task: Task) -> set[str]:
    """Those under `accept`, and what follows from `needs_proof = false` or `impossible = true`."""
    stated = {*suite.manifest.accept, *suite.manifest.tasks.get(task.name, TaskEntry()).accept}
    if unknown := sorted(stated - {*Kind}):
        raise InputError(f'suite {suite.name}: `accept` names no finding "{unknown[0]}". {suggest(unknown[0], Kind)}')
    if task.needs_proof is False:
        stated.add(Kind.NO_PROOF_NEEDED)
    if task.impossible:
        stated |= {Kind.REFERENCE_FAILS, Kind.DISAGREES_WITH_TESTS}
    return stated


def few_negative_tests(
    wrong_outputs: Sequence[int], rejected_inputs: int, *, boolean: bool, has_precondition: bool
) -> Iterator[Finding]:
    """`wrong_outputs` has a count for each test."""
    needed = 1 if boolean else WRONG_OUTPUTS
    if not wrong_outputs:
        yield Finding(Kind.FEW_NEGATIVE_TESTS, "it has no tests")
    elif (total := sum(wrong_outputs)) < needed * len(wrong_outputs):
        evidence = f"its {len(wrong_outputs)} tests have {total} wrong outputs, where {needed} a test are wanted"
        yield Finding(Kind.FEW_NEGATIVE_TESTS, evidence)
    if has_precondition and not rejected_inputs:
        yield Finding(Kind.FEW_NEGATIVE_TESTS, "it has a precondition, and no input that breaks it")


def duplicates(tasks: Iterable[Task]) -> dict[str, list[Finding]]:
    """The tasks that pose what an earlier one does, but for layout, comments and the names that they declare."""
    first: dict[tuple[str | int, ...], str] = {}
    copies = {task.name: first.setdefault(_skeleton(task), task.name) for task in tasks if not task.defect}
    evidence = "but for names, layout and comments, it poses the same problem as {}"
    return {name: [Finding(Kind.DUPLICATE, evidence.format(other))] for name, other in copies.items() if other != name}


def _skeleton(task: Task) -> tuple[str | int, ...]:
    words = WORD.findall(re.sub(COMMENTS[task.language], " ", task.text))
    declared: dict[str, int] = {}
    binding = False
    for word, following in zip(words, [*words[1:], ""], strict=False):
        is_name = word[0].isidentifier() and word not in BINDERS
        if is_name and (binding or following == ":"):
            declared.setdefault(word, len(declared))
        binding = word in BINDERS or (binding and (word in (",", "mut", "rec") or (is_name and following == ",")))
    return tuple(declared.get(word, word) for word in words)
