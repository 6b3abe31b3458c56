"""The work that needs a verifier, on this machine's workers, with every failure given its owner.

Each function takes an engine and a task first, so that a cluster can run it in the same way.
"""

from collections.abc import Callable

from evalkit import jobs
from evalkit.fences import fenced
from evalkit.grading import owners
from evalkit.grading.languages import language_named
from evalkit.jobs.marks import Marks
from evalkit.jobs.stages import NoAnswerError
from evalkit.task import Task, digest
from evalkit.verdict import RELATIONS, UNDECIDED, Category, Verdict, from_record, new_failure, to_record
from evalkit.workers import address_space
from evalkit.workers.engine import Engine, code_digest
from evalkit.workers.pool import WorkerLostError

type Compute = Callable[[Engine, Task, str, bool], Verdict]


def recall_or_compute(
    compute: Compute, tools: dict[str, str], engine: Engine, task: Task, reply: str, truncated: bool
) -> Verdict:
    """Return the cached verdict, or else that of `compute`, which is cached unless it says nothing of the reply."""
    key = digest("verdict", code_digest(), tools, engine.rlimit, task.hash, reply, truncated)
    # A verdict that met a backstop holds only under the same one.
    key_at_this_wall = digest(key, float(engine.wall))
    with engine.turns.at(key):
        if record := engine.cache.get(key) or engine.cache.get(key_at_this_wall):
            return from_record(record)
        verdict = compute(engine, task, reply, truncated)
        if verdict.category not in UNDECIDED and verdict.backstop != "clock":
            engine.cache.put(key_at_this_wall if verdict.backstop else key, to_record(verdict))
        return verdict


def versions(engine: Engine, task: Task) -> dict[str, str]:
    return language_named(task.language).grading.versions(engine)


def pose(engine: Engine, task: Task, marks: Marks, comments: bool) -> Task:
    return language_named(task.language).grading.pose(engine, task, marks, comments=comments)


def revise(engine: Engine, task: Task, earlier: str, changes: str) -> str:
    try:
        return language_named(task.language).grading.revise(engine, task, earlier, changes)
    except WorkerLostError:
        return changes  # Grading them will say whose failure that is.


def grade_stage(engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
    language = language_named(task.language).grading

    def grade(engine: Engine, task: Task, reply: str, truncated: bool = False) -> Verdict:
        verdict = language.grade(engine, task, reply, truncated)
        if verdict.category in UNDECIDED:
            raise WorkerLostError(verdict.diagnostics[0].message)
        if verdict.category is Category.TIMEOUT and address_space.is_tight() and "memory" in str(verdict.diagnostics):
            return new_failure(Category.VERIFIER_ERROR, f"{verdict.diagnostics[0].message}.{address_space.advice()}")
        return verdict

    try:
        return owners.run_or_blame(
            engine,
            lambda engine: grade(engine, task, reply, truncated),
            lambda engine: grade(engine, *language.task_alone(engine, task)),
            language.CRASH_ADVICE,
        )
    except NoAnswerError as error:
        return error.verdict


def pose_stage(engine: Engine, task: Task, stage: str, written: jobs.Written) -> Task:
    """Pose a stage on the program that an earlier one wrote. Raise NoAnswerError if none can be built on it."""
    language = language_named(task.language).grading
    if not written.program:
        return language.pose_stage(engine, task, stage, written)

    def pose_on(engine: Engine, program: str) -> Task:
        posed = language.pose_stage(engine, task, stage, written._replace(program=program))
        if posed.defect:
            raise WorkerLostError(f"the {stage} stage cannot be posed: {posed.defect}")
        return posed

    def pose_on_reference(engine: Engine) -> Task:
        earlier_stage = "spec" if stage in RELATIONS else str(jobs.builds_on(task.job, stage))
        earlier = language.pose_stage(engine, task, earlier_stage, jobs.NOTHING_WRITTEN)
        return pose_on(engine, language.grade(engine, earlier, fenced(task.source, task.language), False).program)

    return owners.run_or_blame(
        engine, lambda engine: pose_on(engine, written.program), pose_on_reference, language.CRASH_ADVICE
    )
