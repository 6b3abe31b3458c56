"""Tasks that are already posed, as `load_suite` returns them or a run folder holds them."""

from collections.abc import Iterable, Mapping

from evalkit.errors import InputError, require_list, require_names, suggest
from evalkit.task import Task

type PosedTasks = Mapping[str, Task] | Iterable[Task]

ALIKE_IN_A_RUN = ("suite", "language", "job", "strip")
LABELS = ("name", "suite", "description", "tier", "family")
"""The fields that may be edited after posing."""


def by_name(given: PosedTasks, *, job: str | None, strip: str | None) -> dict[str, Task]:
    """Check that tasks which were given as a `suite` can make one run, of the `job` and `strip` if those are named."""
    tasks: dict[str, Task] = {}
    listed = given.values() if isinstance(given, Mapping) else [given] if isinstance(given, Task) else given
    for task in require_list("suite", listed):
        if not isinstance(task, Task):
            raise InputError(f"suite must be a name, a path, or tasks from load_suite. It holds {task!r:.60}.")
        if not (task.text or task.defect) or task.stage:
            raise InputError(f'task "{task.name}" is not posed for a whole job. Use what load_suite returns.')
        if not all(isinstance(getattr(task, label), str) for label in LABELS):
            raise InputError(f'task "{task.name}": its {", ".join(LABELS)} must all be text.')
        if tasks.setdefault(task.name, task) != task:
            raise InputError(f'two tasks have the name "{task.name}". Give each a name of its own.')
    for field in ALIKE_IN_A_RUN:
        if len(values := sorted({getattr(task, field) for task in tasks.values()})) > 1:
            raise InputError(f"the tasks of a run share one {field}, and these have {values}. Make a run for each.")
    for field, wanted in (("job", job), ("strip", strip)):
        if wanted not in (None, posed := getattr(task, field)):
            raise InputError(
                f"the tasks are posed with {field} {posed!r}, not {wanted!r}. Pose them so with load_suite."
            )
    for task in tasks.values():
        is_all_text = (task.language, task.job, task.hidden) == (Task.language, "proof", {})
        if task.hash != task.posed_hash and not is_all_text:
            raise InputError(
                f'task "{task.name}" was edited after it was posed, so it would be shown one way and graded another. '
                f"Edit its file and load it again. Only these may change: {', '.join(LABELS)}."
            )
    return tasks


def select(tasks: dict[str, Task], problems: Iterable[str] | None, where: str) -> dict[str, Task]:
    """Return the named tasks, or all. `where` says where they are from, for the message about an unknown name."""
    names = list(tasks) if problems is None else require_names("problems", problems)
    if unknown := [name for name in names if name not in tasks]:
        raise InputError(f'no task "{unknown[0]}" in {where}. {suggest(unknown[0], tasks)}')
    return {name: tasks[name] for name in names}
