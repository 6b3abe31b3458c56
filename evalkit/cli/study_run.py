"""Run a study file through papermill. Every grid is checked and priced before the first call, and resumes."""

import inspect
import sys
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

import papermill

from evalkit.cli.execution import NotebookError, execute
from evalkit.cli.study_file import Parameters, Study, read_study
from evalkit.errors import InputError, counted, suggest
from evalkit.files import BUNDLED
from evalkit.grading.grader import Grader
from evalkit.grid.dry_run import dry_run
from evalkit.notebook.paths import root_above
from evalkit.notices import printable
from evalkit.store.contents import Contents
from evalkit.store.rows import models_by_label
from evalkit.store.spending import spent

GRID_NOTEBOOK = "02_grid"
NEXT_TO_NOTHING = 1e-9
"""A budget must be above 0. Under this one, a grid makes only the calls that are free."""


def run_study(file: Path, overrides: Mapping[str, Any], out: Path | None, *, key_free: bool, only_price: bool) -> None:
    study, notebooks = read_study(file), _notebooks_for(file)
    if key_free and study.key_free is None:
        raise InputError(f"{file} has no `key_free`, which says what stands in for its models.")
    overrides = {**(study.key_free or {} if key_free else {}), **overrides}
    grids = {name: study.parameters_of(name, overrides) for name in study.grids}
    _check_analyses(study, notebooks)
    folder = out.absolute() if out else Path(study.out + "-key-free" * key_free)
    with chdir(root_above(notebooks)):
        _price(grids, folder, study.budget)
        if not only_price:
            _run_grids(study, grids, notebooks, folder)
            _analyse(study, notebooks, folder)


def _notebooks_for(file: Path) -> Path:
    """Return the nearest notebooks/ above the study file, or else evalkit's own."""
    folders = (parent / "notebooks" for parent in file.resolve().parents)
    return next((one for one in folders if (one / f"{GRID_NOTEBOOK}.ipynb").is_file()), BUNDLED / "notebooks")


def _check_analyses(study: Study, notebooks: Path) -> None:
    known = sorted(path.stem for path in notebooks.glob("*.ipynb"))
    for name, analysis in study.analyses.items():
        if analysis.notebook not in known:
            raise InputError(f'no notebook "{analysis.notebook}" in {notebooks}. {suggest(analysis.notebook, known)}')
        taken = papermill.inspect_notebook(notebooks / f"{analysis.notebook}.ipynb")
        if unknown := [one for one in ("runs", "out", *(analysis.model_extra or {})) if one not in taken]:
            raise InputError(
                f'analysis {name}: {analysis.notebook} has no parameter "{unknown[0]}". {suggest(unknown[0], taken)}'
            )


def _price(grids: Mapping[str, Parameters], folder: Path, budget: float | None) -> None:
    tables = []
    of_grader = inspect.signature(Grader).parameters
    for name, parameters in grids.items():
        try:
            if "out" in parameters:
                raise InputError("a grid cannot set `out`. Its folder has its name, under the study's `out`.")
            grader = Grader(**{key: value for key, value in parameters.items() if key in of_grader})
            settings = {key: value for key, value in parameters.items() if key not in of_grader}
            settings.setdefault("budget", budget)
            tables.append(dry_run(**settings, out=folder / name, grader=grader).table)
        except InputError as error:
            raise InputError(f"grid {name}: {error}") from None
        _say(f"{name}: {_at_most(tables[-1:])}")
    _say(f"In all: {_at_most(tables)}" + (f" The budget is {budget:g}." if budget else ""))


def _at_most(tables: list[Any]) -> str:
    calls = counted(sum(table["calls"].sum() for table in tables), "call")
    if any(table["cost"].isna().any() for table in tables):
        return f"at most {calls} still to make. Their cost needs each model's prices and max_tokens."
    return f"at most {calls} still to make, for {sum(table['cost'].sum() for table in tables):,.2f}."


def _run_grids(study: Study, grids: Mapping[str, Parameters], notebooks: Path, folder: Path) -> None:
    for name, parameters in grids.items():
        _say(f"\nGrid {name}")
        own = {"out": str(folder / name)}
        if study.budget:
            left = max(
                study.budget - sum(_spent_in(folder / other) for other in grids if other != name), NEXT_TO_NOTHING
            )
            parameters = parameters | {"budget": min(left, parameters.get("budget") or left)}  # noqa: PLW2901
        execute(notebooks / f"{GRID_NOTEBOOK}.ipynb", folder / f"{name}.ipynb", parameters | own)


def _analyse(study: Study, notebooks: Path, folder: Path) -> None:
    """Run every analysis, even if one fails."""
    failures = []
    for name, analysis in study.analyses.items():
        _say(f"\nAnalysis {name}")
        places = {"runs": [str(folder / grid) for grid in analysis.runs], "out": str(folder / name)}
        parameters = (analysis.model_extra or {}) | places
        try:
            execute(notebooks / f"{analysis.notebook}.ipynb", folder / f"{name}.ipynb", parameters)
        except NotebookError as error:
            failures.append(f"analysis {name}: {error}")
    _say(f"\nThe runs, tables, figures and executed notebooks are in {folder.resolve()}.")
    if failures:
        raise NotebookError("\n".join(failures))


def _spent_in(folder: Path) -> float:
    stored = Contents(folder)
    return spent(stored, models_by_label(stored.parameters)) if (folder / "run.json").exists() else 0.0


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
