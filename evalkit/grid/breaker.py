"""Stop calling a model whose calls all fail."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from evalkit.models.failures import GenerationError, TooLongError
from evalkit.models.retries import StoppedError

MAX_FAILURES = 50


class Breaker:
    """Counts one model's failed attempts in a row.

    Until the model has answered, it gets MAX_FAILURES attempts, those in flight included. From then on it gets enough
    for that many calls with their retries, so that a short outage does not end a long run.
    """

    def __init__(self, retries: int) -> None:
        self.retries = retries
        self.failures, self.last_cause = 0, ""
        self._has_answered, self._in_flight = False, 0
        self._changed = threading.Condition()

    @property
    def is_tripped(self) -> bool:
        return self.failures >= MAX_FAILURES * (1 + self.retries if self._has_answered else 1)

    @contextmanager
    def attempt(self, *, may_outgrow: bool) -> Iterator[None]:
        """Wait until another attempt may be made, and count its outcome. Raise StoppedError if none ever may.

        If its conversation `may_outgrow` the context window, that is no failure.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._has_room() or not self._in_flight)
            if self.is_tripped:
                raise StoppedError
            self._in_flight += 1
        try:
            yield
            with self._changed:
                self._has_answered, self.failures = True, 0
        except GenerationError as error:
            with self._changed:
                if not (may_outgrow and isinstance(error, TooLongError)):
                    self.failures, self.last_cause = self.failures + 1, str(error)
            raise
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _has_room(self) -> bool:
        return not self.is_tripped if self._has_answered else self.failures + self._in_flight < MAX_FAILURES
