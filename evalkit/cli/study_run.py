"""Run a study file through papermill. Every grid is checked and priced before the first call, and resumes."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import papermill

from evalkit.cli.execution import NotebookError, execute
from evalkit.cli.papermill_engine import kernel_variable
from evalkit.cli.report import report
from evalkit.cli.study_file import Study, read_study
from evalkit.cli.study_grid import Grid, mark_replaced, spent_in
from evalkit.cli.study_orphans import require_not_paid_for
from evalkit.cli.study_outputs import remove_dropped_analyses, remove_excerpts, replacing_outputs
from evalkit.errors import InputError, counted, suggest
from evalkit.figures import STUDY_VARIABLE
from evalkit.files import BUNDLED
from evalkit.notebook.paths import root_above
from evalkit.notices import printable
from evalkit.store.runs import Run

GRID_NOTEBOOK = "02_grid"
PAGE = "report.html"
NEXT_TO_NOTHING = 1e-9
"""A budget must be above 0. Under this one, a grid makes only the calls that are free."""


def run_study(
    file: Path,
    overrides: Mapping[str, Any],
    out: Path | None,
    *,
    replace: Sequence[str],
    key_free: bool,
    only_price: bool,
    pay_again: bool,
) -> None:
    overrides = dict(overrides)
    study, notebooks = read_study(file, overrides.pop("budget", None)), _notebooks_for(file)
    if key_free and study.key_free is None:
        raise InputError(f"{file} has no `key_free`, which says what stands in for its models.")
    overrides = {**(study.key_free or {} if key_free else {}), **overrides}
    _check_analyses(study, notebooks)
    folder = out.absolute() if out else Path(study.out + "-key-free" * key_free)
    with chdir(root_above(notebooks)):
        grids = [Grid(name, study.parameters_of(name, overrides), folder / name) for name in study.grids]
        mark_replaced(grids, replace)
        unlisted = [path.parent for path in sorted(folder.glob("*/run.json")) if path.parent.name not in study.grids]
        if folder.exists() and not pay_again:
            require_not_paid_for(grids, unlisted)
        if not study.budget:
            for grid in grids:
                grid.require_budget_if_kept()
        _price(grids, study.budget)
        for grid in grids:
            _require_parameters(f"grid {grid.name}", notebooks / f"{GRID_NOTEBOOK}.ipynb", grid.parameters)
        if not only_price:
            _run_grids(grids, unlisted, study.budget, notebooks)
            remove_excerpts(folder, [*study.grids, *(dropped.name for dropped in unlisted)])
            runs = {grid.name: grid.as_listed() for grid in grids}
            labels = [label for run in runs.values() for label in Run(run).parameters["models"]]
            with kernel_variable(STUDY_VARIABLE, json.dumps(labels)):
                _analyse(study, runs, notebooks, folder)


def _notebooks_for(file: Path) -> Path:
    """Return the nearest notebooks/ above the study file, or else evalkit's own."""
    folders = (parent / "notebooks" for parent in file.resolve().parents)
    return next((one for one in folders if (one / f"{GRID_NOTEBOOK}.ipynb").is_file()), BUNDLED / "notebooks")


def _check_analyses(study: Study, notebooks: Path) -> None:
    known = sorted(path.stem for path in notebooks.glob("*.ipynb"))
    for name, analysis in study.analyses.items():
        if analysis.notebook not in known:
            raise InputError(f'no notebook "{analysis.notebook}" in {notebooks}. {suggest(analysis.notebook, known)}')
        given = ["runs", "out", *(analysis.model_extra or {})]
        _require_parameters(f"analysis {name}", notebooks / f"{analysis.notebook}.ipynb", given)


def _require_parameters(part: str, notebook: Path, names: Iterable[str]) -> None:
    taken = papermill.inspect_notebook(notebook)
    if unknown := [name for name in names if name not in taken]:
        raise InputError(f'{part}: {notebook.stem} has no parameter "{unknown[0]}". {suggest(unknown[0], taken)}')


def _price(grids: Sequence[Grid], budget: float | None) -> None:
    tables = []
    for grid in grids:
        tables.append(grid.estimate(budget).table)
        _say(f"{grid.name}: {_at_most(tables[-1:])}")
    _say(f"In all: {_at_most(tables)}" + (f" The budget is {budget:g}." if budget else ""))


def _at_most(tables: list[Any]) -> str:
    calls = counted(sum(table["calls"].sum() for table in tables), "call")
    if any(table["cost"].isna().any() for table in tables):
        return f"at most {calls} still to make. Their cost needs each model's prices and max_tokens."
    return f"at most {calls} still to make, for {sum(table['cost'].sum() for table in tables):,.2f}."


def _run_grids(grids: Sequence[Grid], unlisted: Sequence[Path], budget: float | None, notebooks: Path) -> None:
    folders = [*(grid.folder for grid in grids), *unlisted]
    for grid in grids:
        parameters, share = grid.parameters | {"out": str(grid.folder)}, ""
        if budget:
            elsewhere = sum(spent_in(folder) for folder in folders if folder != grid.folder)
            left = max(budget - elsewhere, spent_in(grid.folder), NEXT_TO_NOTHING)
            parameters["budget"] = min(left, parameters.get("budget") or left)
            share = f". The others have spent {elsewhere:.4g} of the study's budget of {budget:g}."
        _say(f"\nGrid {grid.name}{share}")
        files = notebooks / f"{GRID_NOTEBOOK}.ipynb", grid.folder.with_name(f"{grid.name}.ipynb")
        try:
            execute(*files, parameters)
        except NotebookError as error:
            if grid.calls_left():
                is_outdated = grid.folder.with_name(PAGE).exists()
                outdated = f"\nThe analyses and {PAGE} were not made again: they show the study as it was before."
                raise NotebookError(f"{error}{outdated if is_outdated else ''}") from None
            # It may have failed only for replacing samples that the file no longer lists. This makes no call.
            execute(*files, parameters | {"replace": []})


def _analyse(study: Study, runs: Mapping[str, Path], notebooks: Path, folder: Path) -> None:
    """Run every analysis, even if one fails, and write the page."""
    remove_dropped_analyses(study, folder)
    failures = []
    for name, analysis in study.analyses.items():
        _say(f"\nAnalysis {name}")
        places = {"runs": [str(runs[grid]) for grid in analysis.runs], "out": str(folder / name)}
        parameters = (analysis.model_extra or {}) | places
        try:
            with replacing_outputs(folder / name):
                execute(notebooks / f"{analysis.notebook}.ipynb", folder / f"{name}.ipynb", parameters)
        except NotebookError as error:
            failures.append(f"analysis {name}: {error}")
    report(list(runs.values()), ["model", "prompt"], html=folder / PAGE)
    _say(f"\nThe runs, tables, figures, executed notebooks and {PAGE} are in {folder.resolve()}.")
    if failures:
        raise NotebookError("\n".join(failures))


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
