"""Search for a task's proof, from the process that owns the workers and the cache. No .NET is loaded here."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from evalkit import jobs
from evalkit.dafny import steps, toolchain
from evalkit.grading.grader import Grader
from evalkit.search.dafny import probe
from evalkit.search.dafny.candidates import Hint, Target
from evalkit.search.dafny.houdini import Houdini, prune
from evalkit.task import Task, digest
from evalkit.verdict import UNDECIDED, Category, Verdict
from evalkit.workers.engine import Session
from evalkit.workers.pool import WorkerLostError

BUDGET = 200
"""Verifier calls for one task, those of the gate included."""
GATE_CALLS = 3
"""The gate grades the task as posed, the pruned proof, and the proof as found if the pruned one fails."""
PROBE_RLIMIT = 2_000_000


class Attempt(NamedTuple):
    """The outcome of one task's search."""

    text: str
    """A strict pass if `solved`, and otherwise the task with the proofs of those declarations that were proved."""
    solved: bool
    calls: int
    interrupted: bool = False
    """The wall clock or a crash ended it, so another try might do better."""


class _OverBudgetError(Exception):
    """The search has used all the verifier calls that the gate does not need."""


def search(task: Task, grader: Grader) -> str:
    """Return the code that the `search` model answers a task with."""
    return find_proof(task, grader).text if jobs.part_of(task) == "proof" else task.text


def find_proof(task: Task, grader: Grader) -> Attempt:
    """Search for a task's proof, or recall an earlier search of the same task."""
    if task.defect or task.language != "dafny":
        return Attempt(task.text, solved=False, calls=0)
    engine = grader.engine_for(task)
    key = digest("search", toolchain.fingerprint(), engine.rlimit, task.hash)
    with engine.turns.at(key):
        if record := engine.cache.get(key):
            return Attempt(*record)
        result = _Search(replace(task, source=""), grader).run()
        if not result.interrupted:
            engine.cache.put(key, result)
        return result


class _Search:
    session: Session

    def __init__(self, task: Task, grader: Grader) -> None:
        self.task, self.grader = task, grader
        self.engine = grader.engine_for(task)
        self.rlimit = self.engine.rlimit
        self.draft = task
        """The task with the text that hints go into."""
        if task.holes:
            self.draft = replace(task, text=self.engine.call(steps.start, probe.with_empty_bodies, task, self.rlimit))
        self.calls = 0
        self.interrupted = False
        self.targets: list[Target] = []
        self.found: dict[str, list[Hint]] = {}
        self.pruned: dict[str, list[Hint]] = {}
        self.answers: dict[tuple[str, bool, tuple[Hint, ...]], probe.Findings] = {}

    def run(self) -> Attempt:
        verdict = self.grade(self.draft.text)
        failing = [name for name, category in verdict.declarations.items() if category != Category.FULL_SUCCESS]
        if verdict.strict or not failing:
            return Attempt(self.draft.text, verdict.strict, self.calls, self.interrupted)
        try:
            with self.engine.session(steps.start) as self.session, suppress(_OverBudgetError):
                self.prove_and_prune(failing)
        except WorkerLostError:
            self.interrupted = True
        unpruned = self.text_with(self.found)
        if len(self.found) == len(failing):
            for text in dict.fromkeys([self.text_with(self.found | self.pruned), unpruned]):
                if self.grade(text).strict:
                    return Attempt(text, solved=True, calls=self.calls, interrupted=self.interrupted)
        return Attempt(unpruned, solved=False, calls=self.calls, interrupted=self.interrupted)

    def prove_and_prune(self, failing: list[str]) -> None:
        """Prove each failing declaration, the cheapest first, then prune. Give up at the first that resists."""
        self.targets = self.session.call(probe.propose_hints, self.draft, failing, self.rlimit)
        wanted = [target for target in self.targets if target.name in failing]
        if len(wanted) != len(failing):
            return
        wanted.sort(key=lambda target: len(target.hints))
        for target in wanted:
            hopeless = not target.hints and not any(place.options for place in target.measures)
            if hopeless or (hints := Houdini(target, self.check).prove()) is None:
                return
            self.found[target.name] = hints
        for target in wanted:
            for hints in prune(target, self.found[target.name], self.check):
                self.pruned[target.name] = hints

    def check(self, target: Target, hints: list[Hint], *, thorough: bool) -> probe.Findings:
        """Verify one declaration with some hints. Only a question that is new is charged to the budget."""
        question = target.name, thorough, tuple(hints)
        if question not in self.answers:
            if self.calls > BUDGET - GATE_CALLS:
                raise _OverBudgetError
            self.calls += 1
            skipped = [other.attribute_offset for other in self.targets if other is not target]
            rlimit = min(self.rlimit, PROBE_RLIMIT)
            findings = self.session.call(
                probe.verify_with_hints, self.draft, target.name, hints, skipped, rlimit, thorough
            )
            self.answers[question] = findings
        return self.answers[question]

    def grade(self, text: str) -> Verdict:
        """Put a program through the gate, count the call, and note whether it was interrupted."""
        self.calls += 1
        verdict = self.grader.grade_program(self.task, text)
        self.interrupted |= verdict.backstop is not None or verdict.category in UNDECIDED
        return verdict

    def text_with(self, proofs: dict[str, list[Hint]]) -> str:
        return probe.insert_hints(self.draft.text, [hint for hints in proofs.values() for hint in hints])
