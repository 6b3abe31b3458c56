"""Grade on Dask. A task carries all its files, so the workers share no disk, and each keeps its own verifier warm.

Only grading is sent: Dask runs a task again when a worker dies, which is harmless here and would pay
twice for a model's reply.
"""

import threading
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache

from distributed import Client, KilledWorker, get_worker

from evalkit.errors import InputError, ToolchainError
from evalkit.grading import local
from evalkit.grading.languages import LANGUAGES, language_named
from evalkit.notices import tell
from evalkit.task import Task
from evalkit.verdict import Category, Verdict, new_failure
from evalkit.workers import confinement
from evalkit.workers.engine import Engine, Limits, code_digest

CONNECT_SECONDS = 10
LOOK_SECONDS = 2
"""How often the workers are counted."""
MIN_WIDTH = 16
"""Work is queued for this many threads even if they have not joined yet."""

type Versions = dict[str, str]

_engine = cache(Engine)


class Cluster:
    def __init__(self, scheduler: str | Client) -> None:
        try:
            if not isinstance(scheduler, Client):
                scheduler = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        self._client, here = scheduler, _installed_versions()
        for address, found in self._client.run(_installed_versions, on_error="return").items():
            if isinstance(found, Exception):
                raise ToolchainError(f"the Dask worker {address} cannot grade: {found}")
            # A worker may lack a language. It is refused only when it is given a task in that language.
            _require_same(address, found, {tool: here[tool] for tool in here if tool in found})
        self._threads: int | None = None
        self._next_look, self._looking = 0.0, threading.Lock()
        self.width()

    def width(self) -> int:
        """Return how many threads to queue work for. Say so when the cluster has come to have no workers."""
        with self._looking, suppress(OSError):  # A lost scheduler is reported by the calls that wait for it.
            if time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + LOOK_SECONDS
                had, self._threads = self._threads, sum(self._client.nthreads().values())
                if had != 0 and not self._threads:
                    tell("The Dask cluster has no workers. Grading waits for one to join, and is safe to interrupt.")
        return max(self._threads or 0, MIN_WIDTH)

    def require_sandbox(self) -> None:
        for address, found in self._client.run(confinement.require, on_error="return").items():
            if isinstance(found, Exception):
                raise confinement.NoSandboxError(f"on the Dask worker {address}, {found}")

    def grade_stage(self, engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
        # Dask's own messages cannot hold the lone surrogates that a reply may.
        arguments = task, reply.encode(errors="surrogatepass"), truncated, engine.limits, _versions_for(task, engine)
        try:
            future = self._client.submit(_grade_on_worker, *arguments, pure=False)
            while True:
                with suppress(TimeoutError):
                    verdict: Verdict = future.result(LOOK_SECONDS)
                    return verdict
                if future.status == "error":
                    raise future.exception()
                self.width()
        except KilledWorker:
            return new_failure(Category.VERIFIER_ERROR, "every Dask worker that was given this reply died")
        except (CancelledError, OSError) as error:
            raise ToolchainError(f"the Dask scheduler was lost ({error}). Run again to resume.") from None


def _grade_on_worker(task: Task, reply: bytes, truncated: bool, limits: Limits, expected: Versions) -> Verdict:
    """Check the versions again first, since this worker may have joined after the cluster was checked."""
    worker = get_worker()
    engine = _engine(worker.state.nthreads, limits)
    _require_same(worker.address, _versions_for(task, engine), expected)
    return local.recall_or_compute(local.grade_stage, engine, task, reply.decode(errors="surrogatepass"), truncated)


def _versions_for(task: Task, engine: Engine) -> Versions:
    return language_named(task.language).grading.versions(engine) | {"evalkit code": code_digest()}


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
