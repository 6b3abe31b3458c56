"""A partial reward for a Dafny proof that fails: the task's open postconditions that it proves, as a share of all
that is open. No other obligation counts as closed, since a reply can delete or hide the step that has it.

Dafny assumes whatever it could not prove, so one failing step that a reply adds could close all the rest. Hence a reply
earns nothing unless every failure that is left is one that the task has as posed. Added lemmas are never counted.
"""

from collections import Counter

from evalkit.task import Task
from evalkit.verdict import Category, Diagnostic, Verdict

MOST = 0.5
"""What closing all but a vanishing share would earn, so that a pass always stands well above it."""
# Each of these names an obligation that the verifier reached and could not prove.
OBLIGATIONS = frozenset(
    {
        Category.WELLFORMEDNESS_BOUNDS,
        Category.PRECONDITION_FAIL,
        Category.POSTCONDITION_FAIL,
        Category.INVARIANT_ENTRY_FAIL,
        Category.INVARIANT_NOT_MAINTAINED,
        Category.TERMINATION_FAIL,
        Category.ASSERTION_FAIL,
    }
)

type Obligation = tuple[str, str, tuple[str, ...]]
"""Its kind, its message and the lines that state it."""


def may_earn_a_part(task: Task, verdict: Verdict) -> bool:
    """Return whether a verdict is of a proof that only fails to meet obligations."""
    is_plain = not (verdict.body_changed or verdict.backstop or verdict.vacuous)
    return task.job == "proof" and verdict.category in OBLIGATIONS and is_plain


def partial_reward(verdict: Verdict, as_posed: Verdict) -> float:
    """Return the reward of a failing proof, given the verdict on the task with nothing added."""
    before, after = _open_obligations(as_posed), _open_obligations(verdict)
    if not after or not after <= before or not _failing(verdict) <= _failing(as_posed):
        return 0.0
    # A copy of one of the task's lines, put where it is false, would pass for the task's own.
    lines = {line for _, _, stated in after for line in stated}
    if any(_squeezed(verdict.program).count(line) != _squeezed(as_posed.program).count(line) for line in lines):
        return 0.0
    proved = sum(count for (kind, _, _), count in (before - after).items() if kind == Category.POSTCONDITION_FAIL)
    return MOST * proved / before.total()


def _failing(verdict: Verdict) -> set[str]:
    return {name for name, category in verdict.declarations.items() if category != Category.FULL_SUCCESS}


def _open_obligations(verdict: Verdict) -> Counter[Obligation]:
    groups: list[list[Diagnostic]] = []
    for diagnostic in verdict.diagnostics:
        if diagnostic.kind == "NOTE" and groups:
            groups[-1].append(diagnostic)
        else:
            groups.append([diagnostic])
    found: Counter[Obligation] = Counter()
    for first, *notes in groups:
        # A postcondition is reported at a path that returns, and stated where its note points.
        stating = notes if first.kind == Category.POSTCONDITION_FAIL and notes else [first, *notes]
        found[first.kind, first.message, tuple(_squeezed(one.source) for one in stating if one.source)] += 1
    return found


def _squeezed(text: str) -> str:
    return "".join(text.split())
