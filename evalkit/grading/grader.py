"""Task and reply in, verdict out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evalkit import jobs
from evalkit.errors import InputError, require_positive
from evalkit.fences import fenced
from evalkit.files import PathLike
from evalkit.grading import local, protocol, rewards
from evalkit.grading.languages import language_named, language_of
from evalkit.jobs.marks import NO_MARKS, Marks
from evalkit.jobs.stages import run_stages
from evalkit.notices import tell
from evalkit.task import Task
from evalkit.verdict import UNDECIDED, Category, Verdict, from_record, new_failure, rejected_task
from evalkit.workers import confinement
from evalkit.workers.engine import Engine, Limits
from evalkit.workers.pool import WorkerLostError
from evalkit.workers.sandbox import disk_is_full
from evalkit.workers.threads import in_order

if TYPE_CHECKING:
    from distributed import Client

    from evalkit.grading.cluster import Cluster
    from evalkit.grading.remote import Remote

RLIMIT = 10_000_000
WALL = 120.0
MAX_REPLY = 2_000_000
"""In characters, reasoning included."""
THREADS_PER_WORKER = 8
"""Some threads will be waiting for another's verification of the same program."""
UNEARNED = (
    "A task that was given as text has no hole and verifies as it is, so a reply need add nothing. Passes on such "
    "tasks get no reward. Give the text that the model saw, or a task from load_suite, which strips the proof."
)


type Pair = tuple[Task | str, str]


class Answer(NamedTuple):
    """A reply that already exists."""

    stage: str
    """The stage that it answers. If this is empty, it answers every stage that has no reply of its own."""
    text: str
    truncated: bool


class Grader:
    """Grades replies, from any number of threads, on workers that stay warm for as long as the process lives.

    `grade`, `grade_all` and `rewards` are its public methods. The others are for the rest of evalkit. It can be
    pickled, and used after a fork. Where it is given a run to resume, rescore or promote, that run's `rlimit`, `wall`
    and `lake` stand in for any that are left unset.

    Args:
        rlimit: Z3's resource limit for one batch of obligations. The default is 10,000,000.
        wall: The processor time that one step may use, in seconds. The default is 120.
        workers: How many verifier processes may run at once. The default is one for each core.
        scheduler: The address of a Dask scheduler, or a `Client`, to grade on that cluster.
        url: The address of an `evalkit serve`, to grade there under that server's limits. A task may then be given by
            its name. With this or a `scheduler`, this machine needs no verifier.
        cache: False neither reads nor writes the cache.
        lake: A built Lake project whose libraries Lean may import.
        sandbox: False runs models' text with all of your rights, and so does EVALKIT_SANDBOX=none in the environment.
    """

    def __init__(
        self,
        *,
        rlimit: int | None = None,
        wall: float | None = None,
        workers: int | None = None,
        scheduler: str | Client | None = None,
        url: str | None = None,
        cache: bool = True,
        lake: PathLike | None = None,
        sandbox: bool = True,
    ) -> None:
        own = {"rlimit": rlimit, "wall": wall, "lake": lake, "scheduler": scheduler}
        if url is not None and (given := [name for name, value in own.items() if value is not None]):
            raise InputError(f"a grader with a url takes no {given[0]}: that is the server's to set.")
        self._arguments: dict[str, Any] = own | {"workers": workers, "url": url, "cache": cache, "sandbox": sandbox}
        self._unset = [name for name, value in {"rlimit": rlimit, "wall": wall, "lake": lake}.items() if value is None]
        workers = _cores() if workers is None else workers
        rlimit, wall = RLIMIT if rlimit is None else rlimit, WALL if wall is None else wall
        require_positive(rlimit=rlimit, workers=workers)
        require_positive(float, wall=wall)
        if rlimit >= 2**31:
            raise InputError(f"rlimit must be below {2**31:,}, which is the most that Z3 can count.")
        if not isinstance(sandbox, bool):
            raise InputError(f"sandbox must be true or false, not {sandbox!r}.")
        project = None if lake is None else str(Path(lake).resolve())
        self.engine = Engine(workers, Limits(rlimit, wall, cache, sandbox and not confinement.is_opted_out(), project))
        """What a language needs in order to do its work within this grader's limits."""
        self._cluster: Cluster | None = None
        if scheduler is not None:
            from evalkit.grading import cluster  # noqa: PLC0415

            self._cluster = cluster.Cluster(scheduler)
        self._remote: Remote | None = None
        if url is not None:
            from evalkit.grading import remote  # noqa: PLC0415

            self._remote = remote.Remote(url)
        self._pose_text = lru_cache(maxsize=1024)(self._task_from_text)
        self._passes_as_it_is = lru_cache(maxsize=1024)(self._text_passes)
        self._unearned_passes = count()

    def __reduce__(self) -> tuple[Callable[[], Grader], tuple[()]]:
        """A copy has the same arguments, and workers of its own."""
        at_hand: dict[str, Any] = {"scheduler": self._cluster and self._cluster.address, "lake": self.engine.lake}
        return partial(Grader, **self._arguments | at_hand), ()

    @property
    def is_on_a_cluster(self) -> bool:
        return self._cluster is not None

    @property
    def threads(self) -> int:
        """How many calling threads keep the workers busy. On a cluster, this grows as workers join."""
        return THREADS_PER_WORKER * (self._cluster.width() if self._cluster else self.engine.workers)

    def for_run(self, parameters: Mapping[str, Any]) -> Grader:
        """Return a grader on the same workers, with a run's limits in place of those that this one was not given."""
        limits = self.engine.limits
        inherited = {name: parameters[name] for name in self._unset if name in parameters}
        if limits._replace(**inherited) == limits:
            return self
        grader = Grader(workers=self.engine.workers, **limits._replace(**inherited)._asdict())
        grader.engine, grader._cluster = self.engine.with_limits(grader.engine.limits), self._cluster
        return grader

    def require_sandbox(self, language: str, job: str) -> None:
        """Raise NoSandboxError now, if grading a reply to such a task will need a sandbox that cannot start."""
        if self.engine.sandbox and language_named(language).grading.runs_replies(job):
            (self._cluster.require_sandbox if self._cluster else confinement.require)()

    def grade(self, task: Task | str, reply: str, *, truncated: bool = False) -> Verdict:
        """Grade one reply.

        Args:
            task: A task from `load_suite`, or the text of a Dafny or Lean file, which is posed as it is. If that text
                has no hole and passes as it is, a reply that passes gets no reward.
            reply: All that the model wrote. In a combined job, this one reply answers every stage.
            truncated: Whether the model hit its token limit.
        """
        if self._remote:
            return self._grade_remotely([(task, reply)], truncated=truncated)[0][0]
        if not isinstance(reply, str):
            raise InputError(f"a reply must be text, not {type(reply).__name__}.")
        posed = task if isinstance(task, Task) else self._pose_text(task)
        if posed.defect:
            verdict = rejected_task(posed.defect)
        elif len(reply) > MAX_REPLY:
            message = f"the reply is longer than the limit of {MAX_REPLY:,} characters"
            verdict = new_failure(Category.PARSE_ERROR, message)
        elif jobs.is_combined(posed.job) and not posed.stage:
            verdict = self.grade_answers(posed, [Answer("", reply, truncated)])
        else:
            compute = self._cluster.grade_stage if self._cluster else local.grade_stage
            verdict = local.recall_or_compute(
                compute, self.tool_versions(posed), self.engine_for(posed), posed, reply, truncated
            )
        if isinstance(task, str) and verdict.passed and self._passes_as_it_is(task):
            if next(self._unearned_passes) == 0:
                tell(UNEARNED)
            verdict = replace(verdict, is_unearned=True)
        return jobs.with_body_flag(posed.job, verdict)

    def grade_all(self, pairs: Iterable[Pair], *, keep_going: bool = False) -> list[Verdict]:
        """Grade many replies in parallel, and return their verdicts in order.

        Args:
            pairs: Each is a task and a reply, as `grade` takes them.
            keep_going: Whether a pair that `grade` would refuse gets a `VERIFIER_ERROR` that says why, and no reward.
                Otherwise it raises for them all.
        """
        if self._remote:
            return [verdict for verdict, _ in self._grade_remotely(pairs, keep_going=keep_going)]
        return in_order(lambda pair: self._grade_pair(pair, keep_going), pairs, lambda: self.threads)

    def rewards(self, pairs: Iterable[Pair], *, partial: bool = False) -> list[float | None]:
        """Return each reply's reward: 1, 0, or None if nothing can be said of it, as when its task cannot be posed.

        Args:
            pairs: Each is a task and a reply, as `grade` takes them.
            partial: Whether a Dafny proof that fails earns up to 0.5, for the task's postconditions that it proves.
        """
        if self._remote:
            return [reward for _, reward in self._grade_remotely(pairs, keep_going=True, partial=partial)]

        def reward(pair: Pair) -> float | None:
            return self.reward_of(pair[0], self._grade_pair(pair, keep_going=True), partial=partial)

        return in_order(reward, pairs, lambda: self.threads)

    def reward_of(self, task: Task | str, verdict: Verdict, *, partial: bool) -> float | None:
        if partial and verdict.reward() == 0:
            posed = task if isinstance(task, Task) else self._pose_text(task)
            if rewards.may_earn_a_part(posed, verdict):
                as_posed = self.grade_program(posed, posed.text)
                return None if as_posed.category in UNDECIDED else rewards.partial_reward(verdict, as_posed)
        return verdict.reward()

    def _grade_pair(self, pair: Pair, keep_going: bool) -> Verdict:
        try:
            return self.grade(*pair)
        except InputError as error:
            if not keep_going:
                raise
            return new_failure(Category.VERIFIER_ERROR, str(error))

    def _grade_remotely(
        self, pairs: Iterable[Pair], *, keep_going: bool = False, **options: bool
    ) -> list[tuple[Verdict, float | None]]:
        assert self._remote
        # A reply past the limit fails whatever follows, and all of it could make the request too large.
        cut = ((task, reply[: MAX_REPLY + 1] if isinstance(reply, str) else reply) for task, reply in pairs)
        results = self._remote.grade([protocol.item_of(task, reply) | options for task, reply in cut])
        if not keep_going and (errors := [result["error"] for result in results if "error" in result]):
            raise InputError(errors[0])
        return [(from_record(result), result["reward"]) for result in results]

    def grade_program(self, task: Task, program: str) -> Verdict:
        """Grade a program, such as the task's reference, as if a model had sent it in a code fence."""
        return self.grade(task, fenced(program, task.language))

    def grade_answers(self, task: Task, answers: Iterable[Answer]) -> Verdict:
        """Grade a whole job from the replies to its stages. Of two replies to one stage, the later stands."""
        by_stage = {answer.stage: answer for answer in answers}

        def verdict_on(posed: Task) -> Verdict:
            if (answer := by_stage.get(posed.stage) or by_stage.get("")) is None:
                return new_failure(Category.GENERATION_ERROR, "there is no reply for this stage")
            return self.grade(posed, answer.text, truncated=answer.truncated)

        return self.run_stages(task, verdict_on, has_prover=lambda relation: relation in by_stage)

    def run_stages(
        self, task: Task, verdict_on: Callable[[Task], Verdict], *, has_prover: Callable[[str], bool]
    ) -> Verdict:
        """Pose each stage of a task in turn, get its verdict from `verdict_on`, and join those verdicts."""
        return run_stages(task, self.pose_stage, verdict_on, has_prover)

    def pose(self, task: Task, marks: Marks = NO_MARKS, *, comments: bool = False) -> Task:
        """Fill in a task's `text` from its `source`."""
        try:
            posed = self._call(local.pose, task, marks, comments)
        except WorkerLostError as lost:
            hint = " The disk that holds temporary files is full." if disk_is_full() else ""
            raise InputError(f'task "{task.name}" cannot be posed: {lost}.{hint}') from None
        return replace(posed, posed_hash=posed.hash)

    def pose_stage(self, task: Task, stage: str, written: jobs.Written = jobs.NOTHING_WRITTEN) -> Task:
        """Pose one stage of a task, on what the stage before it wrote."""
        return self._call(local.pose_stage, task, stage, written)

    def revise(self, task: Task, earlier: str, changes: str) -> str:
        """Return the program that an agent means when, after `earlier`, it sends only the declarations that changed."""
        return changes if len(changes) > MAX_REPLY else self._call(local.revise, task, earlier, changes)

    def _call[T](self, function: Callable[..., T], task: Task, *arguments: object) -> T:
        """Call one of local.py's functions here, or on the cluster if this machine lacks the task's verifier."""
        if self._remote:
            raise InputError(
                "a grader with a url only grades. Its server poses the tasks: give them by name or as text."
            )
        if self._cluster and not _is_installed(task.language):
            return self._cluster.call(function, self.engine_for(task), task, *arguments)
        return function(self.engine_for(task), task, *arguments)

    def engine_for(self, task: Task) -> Engine:
        """Return the engine with the limits that the task's suite sets, in place of any left at the default."""
        limits = self.engine.limits
        rlimit = task.rlimit if task.rlimit and limits.rlimit == RLIMIT else limits.rlimit
        wall = task.wall if task.wall and limits.wall == WALL else limits.wall
        return self.engine.with_limits(limits._replace(rlimit=rlimit, wall=wall))

    def tool_versions(self, task: Task) -> dict[str, str]:
        """Return the version of each tool that has a say in this task's verdicts. All of them must be there."""
        return self._cluster.versions(self.engine, task) if self._cluster else self._call(local.versions, task)

    def all_tool_versions(self, task: Task) -> dict[str, str]:
        """Return those of the other tools too, as far as this machine knows them."""
        is_elsewhere = self._cluster and not _is_installed(task.language)
        return self.tool_versions(task) if is_elsewhere else language_named(task.language).toolchain.versions()

    def limits(self) -> dict[str, object]:
        """Return what a run records of how it was graded. `for_run` reads it back."""
        engine = self.engine
        return {"rlimit": engine.rlimit, "wall": engine.wall} | ({"lake": engine.lake} if engine.lake else {})

    def _task_from_text(self, text: str) -> Task:
        if not isinstance(text, str):
            raise InputError(f"a task must be a Task or its text, not {type(text).__name__}.")
        task = self.pose(Task(name="task", text="", source=text, language=language_of(text).name))
        if task.defect or not task.text.strip():
            raise InputError(f"the task cannot be posed: {task.defect or 'it declares nothing'}.")
        return task

    def _text_passes(self, text: str) -> bool:
        task = self._pose_text(text)
        return task.has_reference and self.grade_program(task, text).passed


@cache
def _is_installed(language: str) -> bool:
    return language_named(language).is_installed()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
