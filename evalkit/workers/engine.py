"""What a language needs in order to pose and grade: limits, a share of the workers, and the cache."""

import copy
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

from evalkit.errors import ToolchainError
from evalkit.files import PACKAGE
from evalkit.task import digest
from evalkit.workers import address_space, pool
from evalkit.workers.building import contents_digest
from evalkit.workers.cache import Cache, Turns
from evalkit.workers.pool import RunawayError, Worker, WorkerLostError

START_SECONDS = 240

type Key = Sequence[object]


class StartError(ToolchainError):
    """Two workers in turn would not start. Neither had been given anything of a reply's."""


@cache
def code_digest() -> str:
    """Return a hash of the whole package, so that no cached verdict outlives a change to it.

    Files of every kind count, so the sources of a new language cannot be missed.
    """
    return contents_digest(sorted(_source_files(PACKAGE)))


def _source_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name not in ("__pycache__", "bundled") and not path.name.startswith("."):
            yield from _source_files(path) if path.is_dir() else [path]


class Limits(NamedTuple):
    """The arguments of a `Grader` that hold on every machine that it uses."""

    rlimit: int
    wall: float
    cache: bool
    sandbox: bool
    lake: str | None


class Engine:
    def __init__(self, workers: int, limits: Limits) -> None:
        self.workers, self.limits = workers, limits
        self.rlimit, self.wall, self.sandbox, self.lake = limits.rlimit, limits.wall, limits.sandbox, limits.lake
        self.cache = Cache(enabled=limits.cache)
        self.slots, self.turns = threading.Semaphore(workers), Turns()
        self._fresh_session: Callable[[Callable[[int], None]], Session] | None = None
        self._with_other_limits = {limits: self}
        _engines.add(self)

    def forget_other_threads(self) -> None:
        """Free the slots and locks of threads that did not come through a fork."""
        slots, turns = threading.Semaphore(self.workers), Turns()
        for engine in self._with_other_limits.values():
            engine.slots, engine.turns = slots, turns

    def with_limits(self, limits: Limits) -> "Engine":
        """Return an engine with these limits, which shares this one's workers."""
        if limits not in self._with_other_limits:
            other = Engine(self.workers, limits)
            other.slots, other.turns, other.cache = self.slots, self.turns, self.cache
            self._with_other_limits[limits] = other
        return self._with_other_limits[limits]

    def call(
        self, start: Callable[[int], None], function: Callable[..., Any], *arguments: object, key: Key = ()
    ) -> Any:
        """Make a session of one call. With a `key`, its result is cached."""
        with self.session(start) as session:
            return session.call_cached(key, function, *arguments) if key else session.call(function, *arguments)

    @contextmanager
    def session(self, start: Callable[[int], None]) -> Iterator["Session"]:
        """Yield a session whose calls go to one worker that has run `start`. If all are cached, none is taken."""
        with ExitStack() as stack:
            yield self._fresh_session(start) if self._fresh_session else Session(self, start, stack)

    @contextmanager
    def with_fresh_worker(self) -> Iterator["Engine"]:
        """Yield an engine with the same limits and no cache, for one thread.

        Its sessions share a new worker, and try each call once.
        """
        with ExitStack() as stack:
            engine = copy.copy(self)
            engine.cache, engine.turns = Cache(enabled=False), Turns()
            engine._fresh_session = cache(lambda start: Session(engine, start, stack, fresh=True))
            yield engine


_engines = WeakSet[Engine]()


def _after_fork() -> None:
    for engine in list(_engines):
        engine.forget_other_threads()


os.register_at_fork(after_in_child=_after_fork)


class Session:
    """A series of calls to one worker, which is taken at the first call and given back when `stack` closes."""

    def __init__(self, engine: Engine, start: Callable[[int], None], stack: ExitStack, *, fresh: bool = False) -> None:
        self._engine, self._start, self._stack = engine, start, stack
        self._is_fresh = fresh
        self._worker: Worker | None = None
        self._has_slot = False

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Return a function's result from the worker. A lost call goes to a second worker, unless it ran away."""
        try:
            return self._ready_worker().call(self._engine.wall, function, *arguments)
        except WorkerLostError as lost:
            if self._is_fresh or isinstance(lost, RunawayError):
                raise
            return self._ready_worker().call(self._engine.wall, function, *arguments)

    def call_cached(
        self, key: Key, function: Callable[..., Any], *arguments: object, keep: Callable[[Any], bool] = lambda _: True
    ) -> Any:
        """Return the result cached under `key`, or else make the call, and cache its result if `keep` accepts it."""
        name = digest(*key)
        value = self._engine.cache.get(name)
        if value is None:
            value = self.call(function, *arguments)
            if keep(value):
                self._engine.cache.put(name, value)
        return value

    def _ready_worker(self) -> Worker:
        """Wait for a slot, and return a started worker. Raise StartError if two in turn will not start."""
        if not self._has_slot:
            self._has_slot = self._stack.enter_context(self._engine.slots)
            self._stack.callback(self._release)
        try:
            return self._start_worker()
        except (WorkerLostError, OSError):
            try:
                return self._start_worker()
            except (WorkerLostError, OSError) as lost:
                raise StartError(
                    f"a worker would not start ({lost}).{address_space.advice()} Run `evalkit doctor`."
                ) from None

    def _start_worker(self) -> Worker:
        if self._worker is None or not self._worker.alive:
            self._release()
            self._worker = Worker() if self._is_fresh else pool.take_worker(self._start)
        if self._start not in self._worker.started:
            self._worker.call(START_SECONDS, self._start, self._engine.rlimit)
            self._worker.started.add(self._start)
        return self._worker

    def _release(self) -> None:
        if self._worker is not None:
            pool.give_back(self._worker)
