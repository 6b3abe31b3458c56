"""The verifier as an agent sees it: nothing of hidden tests or references."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from evalkit.fences import fenced
from evalkit.jobs.relations import FAULTS
from evalkit.task import Task
from evalkit.verdict import Category, Diagnostic, Verdict

MAX_DIAGNOSTICS = 20
WITHOUT_THE_CASE: dict[str, str] = {
    Category.TEST_FAIL: "it fails a test. Tests are not shown",
    Category.UNTESTED: "its tests could not show it right or wrong",
    Category.SPEC_UNKNOWN: "it could not be evaluated for certain on every case. Give each quantifier a bound",
    Category.TIMEOUT: "it runs out of time, stack or memory",
}


class Verifier(NamedTuple):
    task: Task
    grade: Callable[[str], Verdict]
    """Grades a reply."""
    revise: Callable[[str, str], str]
    """Puts changed declarations into an earlier program."""
    is_final: Callable[[Verdict], bool]
    """Whether the run would ask for nothing better."""
    limit: int
    """On the resources of one proof, in the units of `resource_count`."""

    def check(self, program: str) -> Verdict:
        """Grade a bare program. The lines in the diagnostics are its own."""
        verdict = self.grade(fenced(program, self.task.language))
        shifted = (replace(one, reply_line=one.reply_line and one.reply_line - 1) for one in verdict.diagnostics)
        return replace(verdict, diagnostics=tuple(shifted))

    def report(self, verdict: Verdict, *, with_lines: bool = True) -> str:
        category = "BODY_CHANGED" if verdict.passed and not self.is_final(verdict) else verdict.category
        shown = verdict.diagnostics[:MAX_DIAGNOSTICS]
        lines = [category, *(str(one if with_lines else replace(one, reply_line=None)) for one in shown)]
        if any(one.kind == Category.TIMEOUT for one in verdict.diagnostics):
            lines.append(f"Resources used in all: {verdict.resource_count:,}. The limit for one proof: {self.limit:,}.")
        return "\n".join(lines)


def as_posed(task: Task) -> Task:
    """Return a task without what a model must not see: its reference, and all that is only for grading."""
    return replace(task, source="", context="", hidden={}, has_reference=False, impossible=False, needs_proof=None)


def without_texts(verdict: Verdict) -> Verdict:
    """The text that was checked may hold parts of the reference."""
    return replace(verdict, program="", stages={})


def without_cases(verdict: Verdict) -> Verdict:
    """Return the verdict on code or a contract without the cases that it failed. An agent could fit them one by one."""
    return replace(verdict, diagnostics=tuple(map(_without_case, verdict.diagnostics)))


def _without_case(diagnostic: Diagnostic) -> Diagnostic:
    relation = diagnostic.message.partition(" ")[0]  # A relation's diagnostic starts with its name.
    if diagnostic.kind == Category.SPEC_REFUTED:
        return replace(diagnostic, message=f"{relation} is refuted: {FAULTS[relation]}")
    if diagnostic.kind in WITHOUT_THE_CASE and diagnostic.line is None:
        about = f"{relation} is unknown: " if relation in FAULTS else ""
        return replace(diagnostic, message=about + WITHOUT_THE_CASE[diagnostic.kind])
    return diagnostic
