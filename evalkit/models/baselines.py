"""The models that need no key. Each gives the code that it answers a task with."""

from collections.abc import Callable

from evalkit.grader import Grader, engine_of
from evalkit.task import Task


def _search(task: Task, grader: Grader) -> str:
    """It writes proofs, and nothing else."""
    from evalkit.dafny import search as dafny  # noqa: PLC0415
    from evalkit.lean import search as lean  # noqa: PLC0415

    if task.language == "lean":
        return lean.search(engine_of(grader), task)
    return dafny.search(task, grader) if (task.stage or task.job) == "proof" else task.text


BASELINES: dict[str, Callable[[Task, Grader], str]] = {
    "oracle": lambda task, _: task.source,
    "none": lambda task, _: task.text,
    "search": _search,
}
