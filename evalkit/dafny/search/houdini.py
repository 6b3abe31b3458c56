"""Find, among a declaration's candidates, a set that proves it, and then a minimal one.

This is Flanagan and Leino's Houdini: assume every candidate, drop those that fail, and repeat. Every
decision rests on what the verifier found within a resource limit, so none depends on the machine.
"""

from collections.abc import Iterator
from typing import Protocol

from evalkit.dafny.search.candidates import MAX_INVARIANTS, Hint, Target
from evalkit.dafny.search.probe import Findings

MAX_EXHAUSTED = 4
"""A declaration is given up once this many calls have run out of resources and blamed no candidate."""


class Check(Protocol):
    def __call__(self, target: Target, hints: list[Hint], *, thorough: bool) -> Findings: ...


class Houdini:
    def __init__(self, target: Target, check: Check) -> None:
        self.target, self.check = target, check
        self.patience = MAX_EXHAUSTED

    def prove(self) -> list[Hint] | None:
        """Hints under which the declaration verifies."""
        tried = None
        for stage in range(len(MAX_INVARIANTS)):
            hints = [hint for hint in self.target.hints if hint.stage <= stage]
            for kept, findings in self._fixpoints(hints) if hints != tried else ():
                if not findings.unproved and (proof := self._terminate(kept, findings)) is not None:
                    return proof
            tried = hints
        return None

    def _fixpoints(self, hints: list[Hint]) -> Iterator[tuple[list[Hint], Findings]]:
        """The largest set that holds. Where the solver chokes on a set, that of each half of its costly hints."""
        while self.patience:
            findings = self.check(self.target, hints, thorough=True)
            if findings.refuted:
                hints = [hint for hint in hints if hint not in findings.refuted]
                continue
            if not findings.exhausted:
                yield hints, findings
                return
            self.patience -= 1
            costly = [hint for hint in hints if hint.costly]
            middle = len(costly) // 2
            for dropped in (costly[middle:], costly[:middle]) if middle else ():
                yield from self._fixpoints([hint for hint in hints if hint not in dropped])
            return

    def _terminate(self, hints: list[Hint], findings: Findings) -> list[Hint] | None:
        """Add a `decreases` clause wherever Dafny's own guess fails, inner loops first."""
        places = sorted(self.target.measures, key=lambda place: place.end - place.start)
        for place in places:
            own = [at for at in findings.endless if next(p for p in places if p.start <= at < p.end) == place]
            for option in place.options if own else ():
                trial = self.check(self.target, [*hints, option], thorough=True)
                if not (trial.refuted or trial.exhausted) and {*own}.isdisjoint(trial.endless):
                    hints, findings = [*hints, option], trial
                    break
        return hints if findings.verified else None


def prune(target: Target, hints: list[Hint], check: Check) -> Iterator[list[Hint]]:
    """Ever smaller proofs. No single hint can be taken from the last.

    Hints go in runs that double while that works and halve when it does not, last first, since
    later ones lean on earlier ones.
    """
    while True:
        before, end, run = len(hints), len(hints), max(len(hints) // 4, 1)
        while end:
            start = max(end - run, 0)
            rest = hints[:start] + hints[end:]
            if rest and check(target, rest, thorough=False).verified:
                hints, end, run = rest, start, run * 2
                yield hints
            elif end - start > 1:
                run = (end - start) // 2
            else:
                end = start
        if len(hints) == before:
            return
