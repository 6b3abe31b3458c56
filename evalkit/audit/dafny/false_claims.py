"""Find the claims that cannot be true: a task's own, which a disproof then confirms, and its given axioms."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import batched
from typing import Any

from evalkit.audit.dafny import contradictions
from evalkit.audit.dafny.contradictions import Call, calls_to
from evalkit.audit.findings import Finding, Kind, false_task
from evalkit.dafny import steps
from evalkit.dafny.hidden import hidden_of
from evalkit.dafny.members import Member
from evalkit.dafny.workbench import workbench
from evalkit.grading.grader import Grader
from evalkit.jobs.marks import DISPROOF_SUFFIX
from evalkit.task import Task

PROBES_PER_STEP = 200
"""Few enough that a step stays within the limit on processor time."""


class Prober:
    """Tries claims after one program: a task's text, or its libraries alone."""

    def __init__(self, task: Task, grader: Grader, text: str) -> None:
        self._engine = grader.engine_for(task)
        self._bench, self._text = workbench(self._engine, task), text
        self.members = [Member(*row) for row in self._call(contradictions.list_members)]

    def contradictory_calls(self, members: Sequence[Member]) -> list[Call]:
        """Return, for each member that has one, its simplest call after which `false` can be proved."""
        found: dict[str, Call] = {}
        for calls in batched((call for member in members for call in calls_to(member)), PROBES_PER_STEP):
            for at in self._call(contradictions.lead_to_false, [call.statements(call.member.name) for call in calls]):
                found.setdefault(calls[at].member.name, calls[at])
        return list(found.values())

    def _call(self, step: Callable[..., Any], *others: object) -> Any:
        key = [step.__name__, self._bench.key, self._text, *others]
        return self._engine.call(steps.start, step, self._bench, self._text, *others, key=key)


def axiom_findings(task: Task, grader: Grader) -> Iterator[Finding]:
    """Yield each axiom of the task's libraries, and each axiom, there or in the task, that is a contradiction.

    The libraries are probed without the task, so that all who share them share the work.
    """
    if task.libraries:
        prober = Prober(task, grader, "\n".join(f'include "{path}"' for path in task.libraries))
        axioms = [member for member in prober.members if member.is_axiom]
        yield from (Finding(Kind.LIBRARY_AXIOM, f"`{member.name}` is taken on trust") for member in axioms)
        yield from map(_inconsistency, prober.contradictory_calls(axioms))
    if task.assumptions:
        prober = Prober(task, grader, _frame_of(task))
        axioms = [member for member in prober.members if member.is_axiom and member.name in task.assumptions]
        yield from map(_inconsistency, prober.contradictory_calls(axioms))


def _inconsistency(call: Call) -> Finding:
    return Finding(Kind.INCONSISTENT_AXIOM, f"Dafny proves `false` from the call `{call}`, so anything can be proved")


def _frame_of(task: Task) -> str:
    return hidden_of(task).get("frame", task.text)


def counterexamples(task: Task, grader: Grader, unproved: Collection[str]) -> Iterator[Finding]:
    """Yield a finding for the first of the `unproved` declarations that a small input shows to be false."""
    prober = Prober(task, grader, _frame_of(task))
    for call in prober.contradictory_calls([member for member in prober.members if member.name in unproved]):
        name = call.member.name.rpartition(".")[2]
        keyword = "lemma" if call.member.kind == "lemma" else "method"
        disproof = f"{keyword} {name}{DISPROOF_SUFFIX}() ensures false {{ {call.statements(name)} }}"
        if finding := false_task(task, grader, str(call), disproof):
            yield finding
            return
