"""What a notebook needs in order to run anywhere: checked parameters, the bundled tables, and a place to write."""

import ast
import os
from collections.abc import Iterable
from numbers import Real
from pathlib import Path

import pandas as pd
from IPython.core.getipython import get_ipython

from evalkit.errors import PAPERMILL_LISTS, InputError, require_list, require_names, suggest
from evalkit.files import BUNDLED, PathLike
from evalkit.notices import tell
from evalkit.stats.samples import turn_limits
from evalkit.store.cautions import cautions, what_is_unfinished
from evalkit.store.runs import Run, load_verdicts, short_names

__all__ = ["bundled_table", "cautions", "check_parameters", "keep_apart", "load_runs", "output_folder"]

# papermill puts what it was given in a cell that starts so, straight after the cell tagged `parameters`.
INJECTED = "# Parameters\n"


def check_parameters() -> None:
    """Refuse what papermill was given and the notebook cannot mean: an unknown name, or a value of the wrong kind.

    papermill itself only warns of the first, and makes a string of a list or of `false`.
    """
    variables = shell.user_ns if (shell := get_ipython()) else {}
    cells: list[str] = variables.get("In", [])
    if injected := [at for at, cell in enumerate(cells) if cell.startswith(INJECTED) and cells[at - 1]]:
        defaults, given = _assigned(cells[injected[-1] - 1]), _assigned(cells[injected[-1]])
        for name in given:
            if name not in defaults:
                raise InputError(f'this notebook has no parameter "{name}". {suggest(name, defaults)}')
            _check_kind(name, variables[name], defaults[name])


def _assigned(cell: str) -> dict[str, ast.expr | None]:
    found: dict[str, ast.expr | None] = {}
    for line in ast.parse(cell).body:
        match line:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = value
    return found


def _check_kind(name: str, value: object, default: ast.expr | None) -> None:
    if isinstance(value, str) and (isinstance(default, ast.List) or (value.startswith("[") and value.endswith("]"))):
        raise InputError(f"{name} is the string {value!r}, not a list. {PAPERMILL_LISTS}")
    match default:
        case ast.Constant(bool()) if value not in (True, False):
            raise InputError(f"{name} must be True or False, with a capital, not {value!r}.")
        case ast.Constant(int() | float()) if not isinstance(value, Real | None):
            raise InputError(f"{name} must be a number, not {value!r}.")


def load_runs(
    runs: PathLike | Iterable[PathLike], name: str = "runs", *, skip: Iterable[str] | None = None
) -> pd.DataFrame:
    """Return the verdicts of the runs that a notebook's parameter names.

    Args:
        runs: One run folder, or a list of them.
        name: The name of that parameter, for messages.
        skip: The tasks to leave out, by name or by kind: "free" (it needs no proof), "unsolvable" (it has no verifying
            reference) and "false" (a reply disproved it).
    """
    if isinstance(runs, str) and not Path(runs).exists() and ("," in runs or " " in runs):
        raise InputError(f"{name} is the string {runs!r}, which is no folder and not a list. {PAPERMILL_LISTS}")
    # YAML reads a folder called 2025 as a number.
    given = [runs] if isinstance(runs, str | os.PathLike | int) else require_list(name, runs)
    folders = [os.fspath(folder) if isinstance(folder, os.PathLike) else str(folder) for folder in given]
    verdicts = load_verdicts(*folders)
    if verdicts.empty:
        raise InputError(f"there are no verdicts in {', '.join(folders)} yet. Finish the run first.")
    for folder in dict.fromkeys(folders):
        for note in what_is_unfinished(Run(folder)):
            tell(note)
    if skip:
        from evalkit.checks import leave_out  # noqa: PLC0415  (Only this needs a verifier.)

        verdicts, notes = leave_out(verdicts, require_names("skip", skip))
        tell("\n".join(notes))
        if verdicts.empty:
            raise InputError("`skip` leaves out every task of these runs.")
    return verdicts


def keep_apart(verdicts: pd.DataFrame, *, turns: bool = False) -> pd.DataFrame:
    """Return the verdicts with labels for what must not be pooled.

    The new column `setting` names the suite, job and strip level. A model gets its run's name too, where two runs have
    a task, model and prompt in common: they may hold the same replies, or differ in their limits.

    Args:
        verdicts: A table from `load_runs`.
        turns: Whether a model that was repaired also gets the number of turns that it was allowed.
    """
    setting = verdicts["suite"] + ", " + verdicts["job"] + ", strip " + verdicts["strip"]
    overlap = verdicts.groupby([setting, "task", "model", "prompt"])["run"].transform("nunique") > 1
    twice = overlap.groupby([setting, verdicts["model"]]).transform("any")
    names = verdicts["run"].map(short_names(verdicts["run"].unique()))
    models = verdicts["model"].mask(twice, verdicts["model"] + " (" + names + ")")
    if turns and "turn" in verdicts:
        allowed = turn_limits(verdicts)
        models = models.mask(allowed > 1, models + " (within " + allowed.astype(str) + " turns)")
    return verdicts.assign(setting=setting, model=models)


def bundled_table(name: str) -> pd.DataFrame:
    """Return one of the tables that come with evalkit.

    Args:
        name: The name of a file in data/, without its suffix, such as "dafny_eval_master".
    """
    tables = {path.stem: path for path in sorted((BUNDLED / "data").glob("*.csv"))}
    if name not in tables:
        raise InputError(f'no bundled table "{name}". {suggest(name, tables)}')
    return pd.read_csv(tables[name])


def output_folder(out: PathLike | None, default: str) -> Path:
    """Return the folder in which a notebook writes.

    Args:
        out: The folder that the user chose, if any.
        default: Otherwise the name of one under runs/notebooks/, in the working folder, or beside it if that is
            notebooks/.
    """
    if out is not None and out != "":
        return Path(out if isinstance(out, os.PathLike) else str(out))
    return Path(".." if Path.cwd().name == "notebooks" else ".", "runs", "notebooks", default)
