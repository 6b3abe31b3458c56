"""The models that need no key. Each gives the code that it answers a task with."""

from collections.abc import Callable

from evalkit.grader import Grader
from evalkit.task import Task

BASELINES: dict[str, Callable[[Task, Grader], str]] = {
    "oracle": lambda task, _: task.source,
    "none": lambda task, _: task.text,
}
