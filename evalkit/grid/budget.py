"""The limit on what a run folder may cost. A call's worst case is set aside before it is made."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass


class OverBudgetError(Exception):
    """The call might cost more than is left, so it was not made."""


@dataclass
class Charge:
    amount: float


class Budget:
    """Counts what has been spent."""

    def __init__(self, limit: float | None, spent: float) -> None:
        self.limit, self.spent = limit, spent
        self.exhausted = False
        self._held: list[float] = []
        self._changed = threading.Condition()
        self._dearest: dict[str, float] = {}
        self._first_calls = defaultdict[str, threading.Lock](threading.Lock)

    def note_cost(self, label: str, amount: float) -> None:
        self._dearest[label] = max(amount, self._dearest.get(label, 0.0))

    @contextmanager
    def holding(self, bound: float, label: str | None, *, alone: bool) -> Iterator[Charge]:
        """Set a call's worst case aside, and count the charge afterwards: that worst case, unless it is changed.

        The user's own code may overspend its bound, so for its `label` the dearest call so far is set aside if that is
        more. If its bound is only a guess, its calls go `alone` until one has shown what they cost.
        """
        with ExitStack() as stack:
            if label and alone and self.limit is not None:
                stack.enter_context(self._first_calls[label])
                if label in self._dearest:
                    stack.close()
            reserved = max(bound, self._dearest.get(label or "", 0.0))
            self.reserve(reserved)
            charge = Charge(reserved)
            try:
                yield charge
                if label:
                    self.note_cost(label, charge.amount)
            finally:
                self.settle(reserved, charge.amount)

    def reserve(self, amount: float) -> None:
        """Set an amount aside. Calls in flight seldom cost their worst, so this waits for them before giving up."""
        with self._changed:
            self._changed.wait_for(lambda: self._fits(amount) or not any(self._held))
            if not self._fits(amount):
                self.exhausted = True
                raise OverBudgetError
            self._held.append(amount)

    def settle(self, reserved: float, charged: float) -> None:
        """Release what was set aside for a call, and count what it cost."""
        with self._changed:
            self._held.remove(reserved)
            self.spent += charged
            self._changed.notify_all()

    def _fits(self, amount: float) -> bool:
        """Once one call is turned away they all are, or the cheap tasks would get more samples."""
        if self.limit is None or not amount:
            return True
        return not self.exhausted and self.spent + sum(self._held) + amount <= self.limit
