"""The models that need no key. Each gives the code that it answers a task with."""

from collections.abc import Callable

from evalkit.grader import Grader
from evalkit.task import Task


def _search(task: Task, grader: Grader) -> str:
    from evalkit.dafny.search import search  # noqa: PLC0415

    return search(task, grader)


BASELINES: dict[str, Callable[[Task, Grader], str]] = {
    "oracle": lambda task, _: task.source,
    "none": lambda task, _: task.text,
    "search": _search,
}
