"""One grid of a study. It means what the file says now, whatever else its folder has gathered."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalkit.cli.study_file import Parameters
from evalkit.errors import InputError, suggest
from evalkit.grading.grader import Grader
from evalkit.grid.choices import WHOLE_SUITE, make_plan
from evalkit.grid.dry_run import Estimate, dry_run
from evalkit.grid.plan import Plan
from evalkit.grid.settings import Settings, require_known
from evalkit.notices import silenced, tell
from evalkit.store.contents import Contents
from evalkit.store.excerpt import write_excerpt
from evalkit.store.rows import models_by_label
from evalkit.store.runs import Run
from evalkit.store.spending import spent

# A run would otherwise take these from its folder.
DEFAULTS: Parameters = {"k": 1, "turns": 1, "prompts": ["base"], "problems": WHOLE_SUITE}
EXCERPTS = "as.listed"
"""No grid or analysis can have this name."""


class Grid:
    def __init__(self, name: str, parameters: Parameters, folder: Path) -> None:
        self.name, self.parameters, self.folder = name, DEFAULTS | parameters, folder
        if "out" in parameters:
            raise InputError(f"grid {name}: a grid cannot set `out`. Its folder has its name, under the study's `out`.")

    def estimate(self, budget: float | None) -> Estimate:
        with self._arguments() as arguments:
            arguments.setdefault("budget", budget)
            return dry_run(**arguments)

    def plan(self, stored: Contents | None = None) -> Plan:
        """Return what the grid asks for. `stored` is its folder, if that has been read already."""
        with self._arguments() as arguments:
            return make_plan(Settings(**arguments), stored or Contents(self.folder))

    def calls_left(self) -> int:
        with silenced():
            return int(self.estimate(None).table["calls"].sum())

    def require_budget_if_kept(self) -> None:
        """A folder keeps its last budget, which would be only this grid's share of the study's."""
        is_kept = Contents(self.folder).parameters.get("budget") and not self.parameters.get("budget")
        if is_kept and self.calls_left():
            raise InputError(f"grid {self.name} was begun under a budget, so the study needs a `budget` to go on.")

    def as_listed(self) -> Path:
        """Return a run folder with this grid's samples and no others. That is its own, unless the file has shrunk."""
        plan, run = self.plan(), Run(self.folder)
        listed: Parameters = {"k": plan.k, "turns": plan.turns}
        for group, labels in (("models", plan.models), ("prompts", plan.prompts)):
            listed[group] = {label: about for label, about in run.parameters[group].items() if label in labels}
        if run.tasks.keys() == plan.tasks.keys() and all(run.parameters[name] == listed[name] for name in listed):
            return self.folder
        excerpt = self.folder.parent / EXCERPTS / self.name
        write_excerpt(self.folder, excerpt, listed, {*plan.tasks}, lambda key: plan.has(key) and key.turn < plan.turns)
        tell(f"{self.folder} holds more than the study lists. The analyses read only what it lists, from {excerpt}.")
        return excerpt

    @contextmanager
    def _arguments(self) -> Iterator[dict[str, Any]]:
        """Yield the arguments of `run`, and name this grid in any message on a mistake."""
        of_grader = inspect.signature(Grader).parameters
        settings = {name: value for name, value in self.parameters.items() if name not in of_grader}
        try:
            require_known(settings.keys() - {"suite", "models"})
            grader = Grader(**{name: value for name, value in self.parameters.items() if name in of_grader})
            yield {"suite": None, "models": None} | settings | {"out": self.folder, "grader": grader}
        except InputError as error:
            raise InputError(f"grid {self.name}: {error}") from None


def spent_in(folder: Path) -> float:
    stored = Contents(folder)
    return spent(stored, models_by_label(stored.parameters)) if stored.header else 0.0


def mark_replaced(grids: Sequence[Grid], names: Sequence[str]) -> None:
    """Have each grid replace those of the tasks, models and prompts that it has."""
    known: list[str] = []
    for grid in grids if names else ():
        plan = grid.plan()
        known += (own := [*plan.tasks, *plan.models, *plan.prompts])
        grid.parameters["replace"] = [name for name in names if name in own]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f'no task, model or prompt "{unknown[0]}" to replace. {suggest(unknown[0], known)}')
