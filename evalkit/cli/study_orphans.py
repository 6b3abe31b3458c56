"""Keep a study from paying again for samples that it holds where its file no longer looks.

That happens when a grid, a suite, a label or a task is renamed, or a model moves to another grid. Samples are matched
by what was asked of whom, whatever the names.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from evalkit.cli.study_grid import Grid
from evalkit.errors import InputError
from evalkit.grid.plan import Plan
from evalkit.models.model import is_baseline
from evalkit.store.contents import Contents
from evalkit.store.resume import COUNTS, FIXED, MEANING
from evalkit.store.rows import Key, Parameters
from evalkit.task import Task, digest


class Orphan(NamedTuple):
    """The samples of one task, model and prompt, in a folder where the file does not list them."""

    folder: Path
    cell: Key
    counts: Parameters
    """The folder's `k` and `turns`."""


class Match(NamedTuple):
    """A cell that a grid would begin, and an orphan that means the same."""

    grid: Grid
    cell: Key
    orphan: Orphan

    def likeness(self) -> list[bool]:
        """Several grids may ask the same first turns. The likeliest origin is the same folder, or else one as large."""
        same_counts = [self.orphan.counts[name] == self.grid.parameters[name] for name in ("turns", "k")]
        return [self.orphan.folder == self.grid.folder, *same_counts]


def require_not_paid_for(grids: Sequence[Grid], unlisted: Sequence[Path]) -> None:
    """Refuse to begin samples that the study holds and no longer lists. `unlisted` are its dropped grids' folders."""
    if match := max(_matches(grids, unlisted), key=Match.likeness, default=None):
        grid, cell, (folder, held, _) = match
        can_rename = folder in unlisted and held == cell and not grid.folder.exists()
        advice = f"Rename that folder to {grid.folder}." if can_rename else "List them as they were, in place of these."
        raise InputError(
            f"grid {grid.name} would pay again for samples that the file no longer lists: {folder} has the model "
            f'"{held.model}" on the task "{held.task}", with the prompt "{held.prompt}". {advice} '
            "To draw afresh, add --pay-again."
        )


def _matches(grids: Sequence[Grid], unlisted: Sequence[Path]) -> Iterator[Match]:
    listed = {grid.folder: grid for grid in grids}
    plans: dict[Path, Plan] = {}
    begun: dict[Path, set[Key]] = {}
    orphans = defaultdict[str, list[Orphan]](list)
    for folder in (*listed, *unlisted):
        stored = Contents(folder)
        if folder in listed:
            plans[folder] = listed[folder].plan(stored)
        counts = {name: stored.parameters.get(name) for name in COUNTS}
        begun[folder] = {Key(key.task, key.model, key.prompt, 0) for key in (*stored.replies, *stored.steps)}
        for cell in sorted(begun[folder]):
            if folder not in plans or not plans[folder].has(cell):
                orphans[_meaning(cell, stored.parameters, stored.tasks)].append(Orphan(folder, cell, counts))
    for grid in grids if orphans else ():
        plan = plans[grid.folder]
        parameters = plan.definition().parameters
        paid_models = [label for label, model in plan.models.items() if not is_baseline(model)]
        for cell in (Key(*names, 0) for names in product(plan.tasks, paid_models, plan.prompts)):
            if cell not in begun[grid.folder]:
                yield from (Match(grid, cell, orphan) for orphan in orphans[_meaning(cell, parameters, plan.tasks)])


def _meaning(cell: Key, parameters: Parameters, tasks: Mapping[str, Task]) -> str:
    """Return a hash of all that decides what the samples of a task, model and prompt are, and none of their names."""
    model, task = parameters.get("models", {}).get(cell.model, {}), tasks[cell.task]
    return digest(
        [parameters.get(name) for name in FIXED if name != "suite"],
        [model.get(name) for name in (*MEANING, "code")],
        [task.hash, task.description],
        parameters.get("prompts", {}).get(cell.prompt),
    )
