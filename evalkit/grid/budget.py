"""The limit on what a run folder may cost. A call's worst case is set aside before it is made."""

import threading


class OverBudgetError(Exception):
    """The call might cost more than is left, so it was not made."""


class Budget:
    """Counts what has been spent."""

    def __init__(self, limit: float | None, spent: float) -> None:
        self.limit, self.spent = limit, spent
        self.exhausted = False
        self._held: list[float] = []
        self._changed = threading.Condition()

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
