"""Task and reply in, verdict out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

from evalkit.dafny import language as dafny
from evalkit.engine import Engine, code_digest
from evalkit.errors import InputError, require_positive
from evalkit.parallel import in_order
from evalkit.pool import WorkerLostError
from evalkit.task import Task, digest
from evalkit.verdict import UNDECIDED, Category, Verdict, failure, from_record, to_record

if TYPE_CHECKING:
    from distributed import Client

RLIMIT = 10_000_000
WALL = 120.0
MAX_REPLY = 2_000_000
"""In characters, reasoning included."""


class Language(Protocol):
    def pose(self, engine: Engine, task: Task, targets: Sequence[str] = (), *, comments: bool = False) -> Task: ...

    def grade(self, engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict: ...


LANGUAGES: dict[str, Language] = {"dafny": dafny}


class Grader:
    """Grades replies, from any number of threads, on workers that stay warm for as long as the process lives.

    `rlimit` is Z3's resource limit for one batch of obligations, and `wall` the backstop in seconds.
    `workers` defaults to the number of cores. With `scheduler`, the address of a Dask scheduler or a
    `Client`, replies are graded on that cluster. `cache=False` neither reads nor writes the cache.
    """

    def __init__(
        self,
        *,
        rlimit: int = RLIMIT,
        wall: float = WALL,
        workers: int | None = None,
        scheduler: str | Client | None = None,
        cache: bool = True,
    ) -> None:
        width = _cores() if workers is None else workers
        require_positive(rlimit=rlimit, workers=width)
        require_positive(float, wall=wall)
        if rlimit >= 2**31:
            raise InputError(f"rlimit must be below {2**31:,}, which is the most that Z3 can count.")
        self._engine = Engine(workers=width, rlimit=rlimit, wall=wall, cache=cache, fingerprint=fingerprint())
        self._cluster = None
        if scheduler is not None:
            from evalkit.cluster import Cluster  # noqa: PLC0415

            self._cluster = Cluster(scheduler, self._engine)
        self._pose_text = lru_cache(maxsize=1024)(self._as_task)

    def grade(self, task: Task | str, reply: str, *, truncated: bool = False) -> Verdict:
        """A task given as text is posed as it is. `truncated` says that the model hit its token limit."""
        if not isinstance(reply, str):
            raise InputError(f"a reply must be text, not {type(reply).__name__}.")
        posed = task if isinstance(task, Task) else self._pose_text(task)
        if posed.defect:
            return failure(Category.VERIFIER_ERROR, f"this toolchain rejects the task itself: {posed.defect}")
        if len(reply) > MAX_REPLY:
            return failure(Category.PARSE_ERROR, f"the reply is longer than the limit of {MAX_REPLY:,} characters")
        engine = self._engine
        key = digest("verdict", engine.fingerprint, engine.rlimit, posed.hash, reply, truncated)
        with engine.cache.lock(key):
            if record := engine.cache.get(key):
                return from_record(record)
            try:
                if self._cluster:
                    verdict = self._cluster.grade(posed, reply, truncated)
                else:
                    verdict = LANGUAGES[posed.language].grade(engine, posed, reply, truncated)
            except WorkerLostError as lost:
                verdict = failure(lost.category, str(lost), backstop=lost.backstop)
            if verdict.backstop is None and verdict.category not in UNDECIDED:
                engine.cache.put(key, to_record(verdict))
            return verdict

    def grade_all(self, pairs: Iterable[tuple[Task | str, str]]) -> list[Verdict]:
        """The verdicts of (task, reply) pairs, in order, graded in parallel."""
        return in_order(lambda pair: self.grade(*pair), pairs, threads(self))

    def _as_task(self, text: str) -> Task:
        if not isinstance(text, str):
            raise InputError(f"a task must be a Task or its text, not {type(text).__name__}.")
        task = pose(self, Task(name="task", text="", source=text))
        if task.defect or not task.text.strip():
            raise InputError(f"the task cannot be posed: {task.defect or 'it declares nothing'}.")
        return task


def fingerprint() -> dict[str, str]:
    """The versions of all that has a say in a verdict. The .NET runtime has none."""
    return {tool: dafny.versions()[tool] for tool in ("dafny", "z3")} | {"evalkit code": code_digest()}


def pose(grader: Grader, task: Task, targets: Sequence[str] = (), *, comments: bool = False) -> Task:
    """Fill in a task's `text` from its `source`."""
    try:
        return LANGUAGES[task.language].pose(grader._engine, task, targets, comments=comments)
    except WorkerLostError as lost:
        raise InputError(f'task "{task.name}" cannot be posed: {lost}.') from None


def threads(grader: Grader) -> int:
    """How many threads keep the workers busy. Some will be waiting for another's verification of the same program."""
    return 8 * (grader._cluster.width if grader._cluster else grader._engine.workers)


def settings(grader: Grader) -> dict[str, object]:
    """What a run records about how it was graded."""
    return {"rlimit": grader._engine.rlimit, "wall": grader._engine.wall}


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
