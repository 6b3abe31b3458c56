"""Keep a study from paying again for samples that it holds where its file no longer looks.

That happens when a grid, a label or a task is renamed, or a model moves to another grid. Samples are matched by what
was asked of whom, whatever the names.
"""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

from evalkit.cli.study_grid import Grid
from evalkit.errors import InputError
from evalkit.models.model import is_baseline
from evalkit.store.contents import Contents
from evalkit.store.resume import FIXED, MEANING
from evalkit.store.rows import Key, Parameters
from evalkit.task import Task


def require_not_paid_for(grids: Sequence[Grid], unlisted: Sequence[Path]) -> None:
    """Refuse to begin samples that the study holds and no longer lists. `unlisted` are its dropped grids' folders."""
    plans = {grid.folder: grid.plan() for grid in grids}
    begun: dict[Path, set[Key]] = {}
    orphans: dict[str, tuple[Path, Key]] = {}
    for folder in (*plans, *unlisted):
        stored = Contents(folder)
        begun[folder] = {Key(key.task, key.model, key.prompt, 0) for key in (*stored.replies, *stored.steps)}
        for cell in sorted(begun[folder]):
            if folder not in plans or not plans[folder].has(cell):
                orphans[_meaning(cell, stored.parameters, stored.tasks)] = folder, cell
    for grid in grids if orphans else ():
        plan = plans[grid.folder]
        parameters = plan.definition().parameters
        paid_models = [label for label, model in plan.models.items() if not is_baseline(model)]
        for cell in (Key(*names, 0) for names in product(plan.tasks, paid_models, plan.prompts)):
            if cell not in begun[grid.folder] and (found := orphans.get(_meaning(cell, parameters, plan.tasks))):
                folder, held = found
                can_rename = folder in unlisted and held == cell and not begun[grid.folder]
                raise InputError(
                    f"grid {grid.name} would pay again for samples that the file no longer lists: {folder} has the "
                    f'model "{held.model}" on the task "{held.task}", with the prompt "{held.prompt}". '
                    + (f"Rename that folder to {grid.folder}." if can_rename else "List them there, by those names.")
                    + " To draw afresh, add --pay-again."
                )


def _meaning(cell: Key, parameters: Parameters, tasks: Mapping[str, Task]) -> str:
    """Return all that decides what the samples of a task, model and prompt are, and none of their names."""
    model, task = parameters["models"].get(cell.model, {}), tasks[cell.task]
    parts = [
        [parameters.get(name) for name in FIXED],
        [model.get(name) for name in (*MEANING, "code")],
        [task.hash, task.description],
        parameters["prompts"].get(cell.prompt),
    ]
    return json.dumps(parts, sort_keys=True)
