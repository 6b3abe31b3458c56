"""Grade on Dask. A task carries all its files, so the workers share no disk, and each keeps its own verifier warm.

Only the verifier's work is sent: Dask runs a task again when a worker dies, which is harmless here and would pay
twice for a model's reply. This machine needs no verifier. If it has one, the workers must have the same.
"""

import os
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from typing import Any

from distributed import Client, KilledWorker, get_worker

from evalkit.errors import InputError, ToolchainError
from evalkit.grading import local
from evalkit.grading.languages import LANGUAGES
from evalkit.notices import tell
from evalkit.task import Task
from evalkit.verdict import Category, Verdict, new_failure
from evalkit.workers import confinement
from evalkit.workers.engine import Engine, Limits, code_digest
from evalkit.workers.pool import WorkerLostError

CONNECT_SECONDS = 10
LOOK_SECONDS = 2
"""How often the workers are counted."""
MIN_WIDTH = 16
"""Work is queued for this many threads even if they have not joined yet."""

type Versions = dict[str, str]

_engine = cache(Engine)


class Cluster:
    def __init__(self, scheduler: str | Client) -> None:
        self._connect(scheduler)
        self.address = str(getattr(self._client.scheduler, "address", scheduler))
        here = _installed_versions()
        for address, found in self._client.run(_installed_versions, on_error="return").items():
            if isinstance(found, Exception):
                raise ToolchainError(f"the Dask worker {address} cannot grade: {found}")
            # A worker may lack a language. It is refused only when it is given a task in that language.
            _require_same(address, found, {tool: here[tool] for tool in here if tool in found})
        self._versions: dict[tuple[str, str | None], Versions] = {}
        self._threads: int | None = None
        self._next_look = 0.0
        self.width()

    def _connect(self, scheduler: str | Client) -> None:
        try:
            if not isinstance(scheduler, Client):
                scheduler = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        self._connection, self._process, self._looking = scheduler, os.getpid(), threading.Lock()

    @property
    def _client(self) -> Client:
        if self._process != os.getpid():  # A forked child has none of its parent's threads.
            self._connect(self.address)
        return self._connection

    def width(self) -> int:
        """Return how many threads to queue work for. Say so when the cluster has come to have no workers."""
        client = self._client
        with self._looking, suppress(OSError):  # A lost scheduler is reported by the calls that wait for it.
            if time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + LOOK_SECONDS
                had, self._threads = self._threads, sum(client.nthreads().values())
                if had != 0 and not self._threads:
                    tell("The Dask cluster has no workers. Grading waits for one to join, and is safe to interrupt.")
        return max(self._threads or 0, MIN_WIDTH)

    def require_sandbox(self) -> None:
        for address, found in self._client.run(confinement.require, on_error="return").items():
            if isinstance(found, Exception):
                raise confinement.NoSandboxError(f"on the Dask worker {address}, {found}")

    def versions(self, engine: Engine, task: Task) -> Versions:
        """Return the versions that every worker must have: this machine's, or else those of the first to be asked."""
        if (key := (task.language, engine.lake)) not in self._versions:
            try:
                found = local.versions(engine, task)
            except ToolchainError:
                found = self._submit(local.versions, engine, task, (), {})
            self._versions.setdefault(key, found)
        return self._versions[key]

    def call[T](self, function: Callable[..., T], engine: Engine, task: Task, *arguments: object) -> T:
        """Return the result of one of local.py's functions, from a worker."""
        result: T = self._submit(function, engine, task, arguments, self.versions(engine, task))
        return result

    def grade_stage(self, engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
        try:
            return self.call(_grade_with_cache, engine, task, reply, truncated)
        except WorkerLostError as lost:
            return new_failure(Category.VERIFIER_ERROR, str(lost))

    def _submit(
        self, function: Callable[..., Any], engine: Engine, task: Task, arguments: tuple[object, ...], tools: Versions
    ) -> Any:
        # Dask's own messages cannot hold the lone surrogates that a reply may.
        work = pickle.dumps((function, engine.limits, task, arguments))
        try:
            future = self._client.submit(_on_worker, work, tools | {"evalkit code": code_digest()}, pure=False)
            while True:
                with suppress(TimeoutError):
                    return pickle.loads(future.result(LOOK_SECONDS))
                if future.status == "error":
                    raise future.exception()
                self.width()
        except KilledWorker:
            raise WorkerLostError("every Dask worker that was given this work died") from None
        except (CancelledError, OSError) as error:
            raise ToolchainError(f"the Dask scheduler was lost ({error}). Run again to resume.") from None


def _on_worker(work: bytes, expected: Versions) -> bytes:
    """Check the versions again first, since this worker may have joined after the cluster was checked."""
    worker, (function, limits, task, arguments) = get_worker(), pickle.loads(work)
    engine = _engine(worker.state.nthreads, limits)
    _require_same(worker.address, local.versions(engine, task) | {"evalkit code": code_digest()}, expected)
    return pickle.dumps(function(engine, task, *arguments))


def _grade_with_cache(engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
    return local.recall_or_compute(local.grade_stage, local.versions(engine, task), engine, task, reply, truncated)


def _installed_versions() -> Versions:
    """Return what has a say in a verdict, in every language that can grade on this machine."""
    engine = _engine(1, Limits(1, 1, cache=False, sandbox=False, lake=None))  # It is asked only for versions.
    found: Versions = {}
    for language in LANGUAGES.values():
        with suppress(ToolchainError):
            found |= language.grading.versions(engine)
    return found | {"evalkit code": code_digest()}


def _require_same(address: str, found: Versions, expected: Versions) -> None:
    for tool, version in expected.items():
        if found.get(tool) != version:
            raise ToolchainError(
                f"the Dask worker {address} has {tool} {found.get(tool)}, and this machine has {version}. "
                "Their verdicts could differ: install the same versions on both."
            )
