"""Show how many samples are done, and what has been spent: in a bar and, under papermill, in the terminal."""

import time

from tqdm.auto import tqdm

from evalkit.grid.budget import Budget
from evalkit.notices import tell_terminal

SECONDS_BETWEEN_LINES = 5


class ProgressBar:
    def __init__(self, total: int, *, is_shown: bool) -> None:
        self._bar = tqdm(total=total, unit="sample", disable=not is_shown)
        self._is_shown, self._total, self._done = is_shown, total, 0
        self._spend, self._last_line = "", time.monotonic()

    def update(self, budget: Budget) -> None:
        """Count one more sample."""
        self._done += 1
        if budget.spent:
            self._spend = f"{budget.spent:.4g} spent" + (f" of {budget.limit:g}" if budget.limit else "")
            self._bar.set_postfix_str(self._spend, refresh=False)
        self._bar.update()
        if time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._write_line()

    def close(self) -> None:
        self._bar.close()
        self._write_line()

    def _write_line(self) -> None:
        self._last_line = time.monotonic()
        if self._is_shown:
            tell_terminal(f"{self._done} of {self._total} samples" + (f", {self._spend}" if self._spend else ""))
