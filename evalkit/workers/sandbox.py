"""Run a model's text as a program, confined.

It has no network, none of our environment, and no reach to other processes. It can read the system's programs and the
folders that it is given, and write only in its scratch folder. Nothing that it starts outlives it. Call this from a
worker, whose pool keeps the limits on time and memory.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evalkit.workers import confinement
from evalkit.workers.groups import Group

MAX_BYTES = 128 << 20
"""The greatest size of the scratch folder, and of any one file, the output included."""
ENTRY_BYTES = 4096
"""What a file or folder counts for, beside its contents."""
WATCH_SECONDS = 0.05
MIN_FREE_BYTES = 16 << 20
"""With less than this for temporary files, a failure may be the disk's."""
DYING_SECONDS = 5
# How a program ends when the fault is its own, as opposed to when it is killed.
OWN_FAULTS = frozenset({signal.SIGABRT, signal.SIGSEGV, signal.SIGILL, signal.SIGTRAP, signal.SIGFPE})
# Past the soft limit on processor time comes SIGXCPU, and a second later SIGKILL.
LIMITER = 'ulimit -c 0; ulimit -f "$1"; [ "$2" = 0 ] || { ulimit -t $(($2 + 1)); ulimit -St "$2"; }; shift 2; exec "$@"'


class Finished(NamedTuple):
    """The exit status of a program, and what it wrote to its standard output and error."""

    status: int
    output: str
    errors: str

    @property
    def signal(self) -> int:
        """The signal that ended the program, or 0. Bubblewrap reports it as a shell does."""
        return -self.status if self.status < 0 else max(self.status - 128, 0)

    @property
    def out_of_time(self) -> bool:
        return self.signal == signal.SIGXCPU

    @property
    def killed(self) -> bool:
        """Whether a signal ended the program that was not for a fault of its own."""
        return self.signal not in (0, *OWN_FAULTS)

    @property
    def ending(self) -> str:
        """How the program ended, and its last words, for a message."""
        is_known = self.signal in signal.valid_signals()
        how = f"signal {self.signal}, {signal.strsignal(self.signal)}" if is_known else f"status {self.status}"
        last_words = self.errors.strip().rpartition("\n")[2][:300]
        return f"ended with {how} ({last_words})" if last_words else f"ended with {how}"


def overflow(output: str) -> Finished:
    """Return the end of a program that was killed because its scratch folder outgrew the limit."""
    return Finished(-signal.SIGXFSZ, output, "no space left in its scratch folder")


@dataclass(frozen=True)
class Sandbox:
    readable: Sequence[Path] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    enabled: bool = True
    hidden: Sequence[Path] = ()
    """Folders inside the readable ones that are not."""
    may_signal: bool = True

    @property
    def shields_first_process(self) -> bool:
        """Whether the first process may be used again after a child of it has run a model's text.

        Landlock's filter keeps a child from its parent's memory, limits and signals. Bubblewrap's namespaces do not.
        """
        return not self.enabled or (not self.may_signal and isinstance(confinement.require(), confinement.Landlock))

    def run(
        self, arguments: Sequence[str | Path], given: str = "", *, cpu_seconds: int = 0, scratch: Path | None = None
    ) -> Finished:
        """Run a program to its end, with `given` as its input.

        Without `scratch`, it works in a folder that vanishes with it. A `cpu_seconds` of 0 sets no limit.
        """
        with (
            tempfile.TemporaryFile("w+", errors="replace", encoding="utf-8") as output,
            tempfile.TemporaryFile("w+", errors="replace", encoding="utf-8") as errors,
            _vanishing_folder() as own_folder,
        ):
            folder = (scratch or Path(own_folder)).resolve()
            with Group() as group, watching(folder, group) as overflowed:
                status = subprocess.run(
                    self.command(arguments, cpu_seconds=cpu_seconds, scratch=folder),
                    input=given.encode(),
                    stdout=output,
                    stderr=errors,
                    cwd=folder,
                    env=self.environment,
                    process_group=group.id,
                    check=False,
                ).returncode
            output.seek(0)
            errors.seek(0)
            if overflowed.is_set():
                return overflow(output.read())
            return Finished(status, output.read(), errors.read())

    def command(
        self, arguments: Sequence[str | Path], *, cpu_seconds: int = 0, scratch: Path | None = None
    ) -> list[str]:
        """Return the command line that runs a program within the limits, and confined if that is enabled.

        Start it with `environment` as its whole environment. With no `scratch`, it can write nowhere.
        """
        limited = ["/bin/sh", "-c", LIMITER, "sh", str(MAX_BYTES // 512), str(cpu_seconds), *map(str, arguments)]
        if not self.enabled:
            return limited
        environment = dict.fromkeys(("HOME", "TMPDIR"), str(scratch or "/")) | dict(self.environment)
        access = confinement.Access(
            self.readable, [scratch] if scratch else [], self.hidden, scratch or Path("/"), environment, self.may_signal
        )
        return [*confinement.require().command(access), *limited]


@contextmanager
def _vanishing_folder() -> Iterator[str]:
    """What runs in bubblewrap dies a moment after bubblewrap does, and may write until then."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    try:
        yield folder.name
    finally:
        deadline = time.monotonic() + DYING_SECONDS
        folder.cleanup()
        while Path(folder.name).exists() and time.monotonic() < deadline:
            time.sleep(0.01)
            folder.cleanup()


@contextmanager
def watching(folder: Path, group: Group) -> Iterator[threading.Event]:
    """Kill the group if the folder outgrows its limit, and yield the event that says so. A quota would need root."""
    overflowed, done = threading.Event(), threading.Event()

    def watch() -> None:
        is_last = False
        while not (is_last or overflowed.is_set()):
            is_last = done.wait(WATCH_SECONDS)
            if _size_of(folder) > MAX_BYTES:
                overflowed.set()
                group.kill()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield overflowed
    finally:
        done.set()
        watcher.join()


def _size_of(folder: Path) -> int:
    """A folder that cannot be measured counts as too large."""
    size = 0
    try:
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    is_folder = entry.is_dir(follow_symlinks=False)
                    size += ENTRY_BYTES + (
                        _size_of(Path(entry)) if is_folder else entry.stat(follow_symlinks=False).st_size
                    )
    except (OSError, RecursionError):
        return MAX_BYTES + 1
    return size


def disk_is_full() -> bool:
    try:
        return shutil.disk_usage(tempfile.gettempdir()).free < MIN_FREE_BYTES
    except OSError:
        return True
