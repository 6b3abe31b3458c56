"""A process group of which no member outlives this process, however this process ends."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import Self

# The guard reads a pipe that only this process holds open. When that closes, it kills its group.
GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class Group:
    """Start a process in it with `process_group=group.id`."""

    def __init__(self) -> None:
        quiet = subprocess.DEVNULL
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0)
        self.id = self._guard.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def is_killed(self) -> bool:
        return self._guard.returncode is not None

    def kill(self) -> None:
        if not self.is_killed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.id, signal.SIGKILL)
            self._guard.communicate()
