"""What a notebook needs in order to run anywhere: checked parameters, the bundled tables, and a place to write."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import NoReturn

import pandas as pd
from IPython.core.getipython import get_ipython

from evalkit.errors import PAPERMILL_LISTS, InputError, require_list, require_names, suggest
from evalkit.files import BUNDLED, PathLike
from evalkit.models.baselines import BASELINES
from evalkit.notebook.findings import describe_tests, not_compared
from evalkit.notebook.paths import go_to_root, in_study
from evalkit.notices import tell, tell_terminal
from evalkit.stats.samples import turn_limits
from evalkit.store.cautions import cautions, what_is_unfinished
from evalkit.store.runs import Run, load_verdicts, short_names
from evalkit.task import digest

__all__ = [
    "bundled_table",
    "cautions",
    "check_parameters",
    "describe_tests",
    "end_here",
    "keep_apart",
    "load_or_example",
    "load_runs",
    "name_for",
    "not_compared",
    "output_folder",
    "set_up",
]

# papermill puts what it was given in a cell that starts so, straight after the cell tagged `parameters`.
INJECTED = "# Parameters\n"
# Lean strips a proof whole or not at all, so its one level goes without saying.
STRIP_WORDS = {"proof": "", "nothing": ", as written"}


def set_up() -> None:
    """Check the parameters, and work in the study's root, so that a path means the same however a notebook starts."""
    check_parameters()
    go_to_root()


def end_here(why: str) -> NoReturn:
    """End the notebook at this cell. papermill takes that for a success.

    Args:
        why: What to print.
    """
    print(why)
    tell_terminal(why)
    warnings.filterwarnings("ignore", "To exit")  # IPython's advice to a person at a prompt
    sys.exit(0)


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

    The column `baseline` marks those of `oracle`, `none` and `search`, whatever their labels.

    Args:
        runs: One run folder, or a list of them. A relative path starts at the study's root.
        name: The name of that parameter, for messages.
        skip: The tasks to leave out, by name or by kind: "free" (it needs no proof), "unsolvable" (it has no verifying
            reference) and "false" (a reply disproved it).
    """
    folders = _folders_of(runs, name)
    verdicts = load_verdicts(*folders)
    if verdicts.empty:
        raise InputError(f"there are no verdicts in {', '.join(folders)} yet. Finish the run first.")
    stored = {folder: Run(folder) for folder in folders}
    for note in (note for run in stored.values() for note in what_is_unfinished(run)):
        tell(note)
    labels = zip(verdicts["run"], verdicts["model"], strict=True)
    verdicts["baseline"] = [_is_baseline(stored[folder], label) for folder, label in labels]
    if skip:
        from evalkit.checks import leave_out  # noqa: PLC0415  (Only this needs a verifier.)

        verdicts, notes = leave_out(verdicts, require_names("skip", skip))
        tell("\n".join(notes))
        if verdicts.empty:
            raise InputError("`skip` leaves out every task of these runs.")
    return verdicts


def _is_baseline(run: Run, label: str) -> bool:
    """A file of replies says nothing of its models but their labels."""
    return run.parameters.get("models", {}).get(label, {}).get("model", label) in BASELINES


def _folders_of(runs: PathLike | Iterable[PathLike], name: str) -> list[str]:
    if isinstance(runs, str) and not in_study(runs).exists() and ("," in runs or " " in runs):
        raise InputError(f"{name} is the string {runs!r}, which is no folder and not a list. {PAPERMILL_LISTS}")
    # YAML reads a folder called 2025 as a number.
    given = [runs] if isinstance(runs, str | os.PathLike | int) else require_list(name, runs)
    return [str(in_study(folder if isinstance(folder, os.PathLike) else str(folder))) for folder in given]


def keep_apart(verdicts: pd.DataFrame, *, turns: bool = False) -> pd.DataFrame:
    """Return the verdicts with labels for what must not be pooled.

    The new column `setting` names the suite, job and strip level. A model gets its run's name too, where two runs would
    share a task, label and prompt: they may hold the same replies, or differ in their limits. `label` keeps the model's
    own label.

    Args:
        verdicts: A table from `load_runs`.
        turns: Whether a model that was repaired also gets the number of turns that it was allowed.
    """
    stripped = verdicts["strip"].map(lambda level: STRIP_WORDS.get(level, f", {level} stripped"))
    setting = verdicts["suite"] + " (" + verdicts["job"] + stripped + ")"
    allowed = turn_limits(verdicts) if turns and "turn" in verdicts else pd.Series(1, verdicts.index)
    overlap = verdicts.groupby([setting, allowed, "task", "model", "prompt"])["run"].transform("nunique") > 1
    twice = overlap.groupby([setting, allowed, verdicts["model"]]).transform("any")
    names = verdicts["run"].map(short_names(verdicts["run"].unique()))
    models = verdicts["model"].mask(twice, verdicts["model"] + " (" + names + ")")
    models = models.mask(allowed > 1, models + " (within " + allowed.astype(str) + " turns)")
    return verdicts.assign(setting=setting, model=models, label=verdicts["model"])


def load_or_example(runs: PathLike | Iterable[PathLike] | None, *, skip: Iterable[str] | None = None) -> pd.DataFrame:
    """Return the verdicts that an analysis starts from, with the labels of `keep_apart`.

    Args:
        runs: As for `load_runs`. None is the example: evalkit's verdicts on the replies that dafny-eval recorded.
        skip: As for `load_runs`. The example holds no tasks, so none can be left out of it.
    """
    if runs is not None:
        return keep_apart(load_runs(runs, skip=skip), turns=True)
    if skip:
        raise InputError("`skip` needs `runs`, since the tables in data/ hold no tasks.")
    parts = [bundled_table(f"dafny_eval_{name}").assign(run=name) for name in ("master", "compositional")]
    return keep_apart(pd.concat(parts, ignore_index=True).assign(baseline=False), turns=True)


def name_for(name: str, setting: str, verdicts: pd.DataFrame) -> str:
    """Return the name of a file that shows one setting. It says which, if the verdicts have several.

    Args:
        name: What the file shows, such as "pass_rates".
        setting: A value of the column that `keep_apart` adds.
        verdicts: All that the notebook has loaded.
    """
    words = re.findall(r"[\w+-]+", setting.removesuffix(" stripped)"))
    return "_".join([name, *words]) if verdicts["setting"].nunique() > 1 else name


def bundled_table(name: str) -> pd.DataFrame:
    """Return one of the tables that come with evalkit.

    Args:
        name: The name of a file in data/, without its suffix, such as "dafny_eval_master".
    """
    tables = {path.stem: path for path in sorted((BUNDLED / "data").glob("*.csv"))}
    if name not in tables:
        raise InputError(f'no bundled table "{name}". {suggest(name, tables)}')
    return pd.read_csv(tables[name])


def output_folder(out: PathLike | None, default: str, *, runs: PathLike | Iterable[PathLike] | None = None) -> Path:
    """Return the folder in which a notebook writes.

    Args:
        out: The folder that the user chose, if any. A relative path starts at the study's root.
        default: Otherwise the name of one under runs/notebooks/.
        runs: The runs that the notebook reads, if any. They get a folder of their own inside the default one.
    """
    if out is not None and out != "":
        folder = in_study(out if isinstance(out, os.PathLike) else str(out))
    else:
        folder = in_study(Path("runs", "notebooks", default)) / (_name_for(_folders_of(runs, "runs")) if runs else "")
    tell_terminal(f"This notebook writes in {folder.resolve()}.")
    return folder


def _name_for(folders: list[str]) -> str:
    """Return a folder's name for these runs. A hash tells apart runs that have the same names."""
    paths = [Path(folder).resolve() for folder in folders]
    return f"{'+'.join(path.name for path in paths)[:60]}-{digest(list(map(str, paths)))[:6]}"
