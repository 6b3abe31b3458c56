"""A process group of which no member outlives this process, however this process ends."""

import os
import shutil
import signal
import subprocess
import threading
from contextlib import suppress
from typing import Self

# The guard reads a pipe that only this process holds open. When that closes, it clears up and kills its group.
GUARD = ("/bin/sh", "-c", 'read _; [ -z "$0" ] || rm -rf -- "$0"; kill -s KILL 0')


STARTING = threading.RLock()
"""A fork waits for this, so hold it while starting a process or importing a module. A fork in between would keep the
pipe open on which `Popen` waits, or leave the module locked for good in the child."""
os.register_at_fork(before=STARTING.acquire, after_in_parent=STARTING.release, after_in_child=STARTING.release)


class Group:
    """Start a process in it with `process_group=group.id`. A `scratch` folder is removed when the group ends."""

    def __init__(self, scratch: str = "") -> None:
        self.scratch, quiet = scratch, subprocess.DEVNULL
        with STARTING:
            self._guard = subprocess.Popen(
                [*GUARD, scratch], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
            )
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
            if self.scratch:
                shutil.rmtree(self.scratch, ignore_errors=True)
