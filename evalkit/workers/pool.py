"""Warm worker processes, shared by everything in this process that needs a verifier.

A verifier can hang with the interpreter's lock held, ignore its own limits, or abort. So the limits
on time and memory are kept here, outside it, and enforced by killing its whole process group.
No member of that group outlives this process, however this process ends.
"""

import atexit
import os
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from evalkit.files import PACKAGE
from evalkit.verdict import Verdict
from evalkit.workers import address_space
from evalkit.workers.confinement import SETTING
from evalkit.workers.groups import STARTING, Group
from evalkit.workers.meter import Meter

MEMORY_CAP = 4 << 30
"""For a worker and its solver together. Past it, the call in hand is a TIMEOUT."""
RETIRE_AT = 1 << 30
"""A worker that has grown past this is replaced between calls."""
RETIRE_AFTER = 2000
"""So is one that has answered this many calls, four to a reply: Dafny keeps some 70 kB of each program."""
POLL_SECONDS = 1.0
"""A poll reads the machine's whole table of processes, so a call that ends sooner is never polled."""
IDLE_SHARE = 0.25
"""A call has stalled once it has been idle for this share of its limit on processor time."""
MIN_IDLE_SECONDS = 2.5
TRANSFER_SECONDS = 30
"""A worker that leaves a message half read or half written for this long is lost."""

INHERITED_VARIABLES = ("PATH", "HOME", "LD_LIBRARY_PATH", "PYTHONDONTWRITEBYTECODE", SETTING)


class WorkerLostError(Exception):
    """A call did not return: something crashed, was killed or stalled. owners.py decides whose failure that is."""

    def __init__(self, message: str, backstop: str | None = None) -> None:
        super().__init__(message)
        self.backstop = backstop
        """The limit that ended it, if one did."""
        self.so_far: Verdict | None = None
        """What was already known of the reply, such as its program."""


class RunawayError(WorkerLostError):
    """A call used up its processor time or its memory."""


class Worker:
    def __init__(self) -> None:
        """Start a worker process, or raise OSError if the machine cannot."""
        self.started: set[object] = set()
        """The start-up steps that it has run."""
        self.calls = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._connection, theirs = _connected_pair()
        self._group = Group(scratch=tempfile.mkdtemp(prefix="evalkit-"))
        environment = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        own = {"PYTHONPATH": str(PACKAGE.parent), "TMPDIR": self._group.scratch}
        with STARTING, theirs:
            self.process = psutil.Popen(
                [sys.executable, "-P", "-m", "evalkit.workers.worker", str(theirs.fileno())],
                env={**environment, **address_space.thrifty_settings(), **own},
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                process_group=self._group.id,
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def call(self, seconds: float, function: Callable[..., Any], *arguments: object) -> Any:
        """Run a function in the worker, and return its result or raise WorkerLostError.

        `seconds` is the processor time that the worker and its children may use for it.
        """
        self.calls += 1
        try:
            outcome, value = self._exchange(seconds, function, arguments)
            if outcome == "crashed":
                raise WorkerLostError(f"the verifier crashed: {value}")
        except BaseException:
            self.kill()
            raise
        if outcome == "refused":
            raise value
        return value

    def _exchange(self, seconds: float, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        try:
            self._connection.send((function, arguments))
            self._wait_within_limits(seconds)
            return self._connection.recv()
        except (EOFError, OSError):
            self._log.seek(0)
            last_words = self._log.read(300).decode(errors="replace").strip().partition("\n")[0]
            raise WorkerLostError(f"the verifier crashed: {last_words or 'its process died'}") from None

    def _wait_within_limits(self, seconds: float) -> None:
        """Return once there is something to receive. Raise if the worker dies, stalls or passes a limit first."""
        interval = min(POLL_SECONDS, seconds)
        patience = max(IDLE_SHARE * seconds, MIN_IDLE_SECONDS)
        meter = Meter(self.process, interval)
        while not self._connection.poll(interval):
            if not self.alive:
                raise EOFError
            meter.read()
            if meter.worked > seconds:
                raise RunawayError(f"stopped after {seconds:g} s of processor time", "wall")
            if meter.memory > MEMORY_CAP:
                raise RunawayError(f"stopped at the memory cap of {MEMORY_CAP >> 20} MB", "memory")
            if meter.idle > patience:
                raise WorkerLostError(f"the verifier was stopped after it had done nothing for {patience:g} s", "wall")
            # Boogie waits for ever on a solver that has died.
            if meter.idle_alone > MIN_IDLE_SECONDS and self.started:
                raise WorkerLostError("the verifier crashed: its solver died")

    def kill(self) -> None:
        if not self._group.is_killed:
            self._group.kill()
            self.process.wait()
            self._connection.close()
            self._log.close()


def _connected_pair() -> tuple[Connection, socket.socket]:
    """Return our end of a new connection, and the worker's.

    Ours has time-outs. Without them, a large message to or from a suspended worker would never end.
    """
    ours, theirs = socket.socketpair()
    for end in (ours, theirs):
        end.setblocking(True)
    for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
        ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", TRANSFER_SECONDS, 0))
    return Connection(ours.detach()), theirs


_idle: list[Worker] = []


def take_worker(start: object) -> Worker:
    """Return the warmest idle worker that serves no other verifier than that of `start`, or a new one."""
    for worker in _idle[::-1]:
        if worker.started <= {start}:
            try:
                _idle.remove(worker)
            except ValueError:  # Another thread took it.
                continue
            if worker.alive:
                return worker
            worker.kill()
    return Worker()


def give_back(worker: Worker) -> None:
    """Keep a worker for later calls, or kill it if it is due to retire."""
    with suppress(psutil.Error):
        if worker.alive and worker.calls < RETIRE_AFTER and worker.process.memory_info().rss < RETIRE_AT:
            _idle.append(worker)
            return
    worker.kill()


@atexit.register
def close() -> None:
    """End the idle workers. New ones start when they are needed."""
    while _idle:
        _idle.pop().kill()


# A forked child must not talk to its parent's workers.
os.register_at_fork(after_in_child=_idle.clear)
