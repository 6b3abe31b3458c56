"""What a worker and its descendants have used during one call, whatever else the machine is doing.

Time in which they wait for a processor counts neither as work nor as idleness, so a busy machine changes no verdict.
"""

import time
from contextlib import suppress

import psutil

LEAST_SHARE = 0.01
"""Where threads cannot be asked, a family that used more than this share of a processor is taken to be at work."""


class Meter:
    """Totals a worker's use of time and memory, from the first `read` on. Read it about every `interval` seconds."""

    def __init__(self, worker: psutil.Process, interval: float) -> None:
        self._worker, self._interval = worker, interval
        self._last: tuple[float, float] | None = None
        self.worked = 0.0
        """Seconds of processor time."""
        self.idle = 0.0
        """Seconds in which all were asleep or suspended."""
        self.idle_alone = 0.0
        """Seconds of the present stretch of idleness in which the worker had no child either."""
        self.memory = 0
        """Bytes, as `own_memory` counts them."""

    def read(self) -> None:
        family = [self._worker]
        with suppress(psutil.Error):
            family += self._worker.children(recursive=True)
        now = time.monotonic()
        total, self.memory = 0.0, 0
        for process in family:
            with suppress(psutil.Error):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
                self.memory += own_memory(process)
        last_time, last_total = self._last or (now, total)
        self._last = now, total
        # A process that leaves the sandbox's namespace takes its time with it, so the total can fall.
        worked = max(total - last_total, 0.0)
        # A longer gap means that this process was not running either.
        unused = min(now - last_time, self._interval) - worked
        is_at_work = any(map(_is_runnable, family)) if psutil.LINUX else worked > LEAST_SHARE * self._interval
        idle = unused if unused > 0 and not is_at_work else 0.0
        self.worked += worked
        self.idle += idle
        self.idle_alone = self.idle_alone + idle if idle and len(family) == 1 else 0.0


def own_memory(process: psutil.Process) -> int:
    """Return a process's bytes, without mapped files such as Lean's libraries, which every process shares."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def _is_runnable(process: psutil.Process) -> bool:
    """Return whether any thread of the process is running, or waiting for a processor.

    A process reports only the state of its first thread. On Linux, each thread can be asked as a process is.
    """
    with suppress(psutil.Error):
        for thread in process.threads():
            with suppress(psutil.Error):
                if psutil.Process(thread.id).status() == psutil.STATUS_RUNNING:
                    return True
    return False
