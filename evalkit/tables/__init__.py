"""Save a table for a spreadsheet, a page and a paper. Text stays text in all three, wherever in the table it is."""

import math
import re
from collections.abc import Sequence
from numbers import Number
from pathlib import Path

import pandas as pd

from evalkit.errors import InputError, suggest
from evalkit.files import PathLike
from evalkit.tables.latex import tabular, tabular_for_a_page

__all__ = ["save"]

HEADINGS = {
    "n": "Samples",
    "units": "Tasks",
    "k": "k",
    "p": "p",
    "p_holm": "Corrected p",
    "se": "Standard error",
    "rate": "Pass rate",
    "strict_rate": "Strict pass rate",
    "first": "First error",
    "arm": "Model",
    "cost_per_solved": "Cost of a solved task",
    "tokens_per_solved": "Tokens for a solved task",
    "calls_per_solved": "Calls for a solved task",
    "ratio": "Dearer / cheaper",
}
ESTIMATES = {
    "rate": "",
    "strict_rate": "strict_",
    "gap": "",
    "share": "",
    "rescue_rate": "",
    "gain": "",
    "repair": "repair_",
    "resampling": "resampling_",
}
"""The shares that have an interval, and the prefix of its columns."""
AMOUNTS = ("cost_per_solved", "tokens_per_solved", "calls_per_solved", "ratio")
"""These have an interval too, and are not shares."""
ONLY_IF_ANY = ("undecided", "cut_off", "not_reached")

# A spreadsheet takes such a cell for a formula, unless an apostrophe comes first.
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
MARKDOWN = {char: "\\" + char for char in "`*_[]~$"} | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Renderers disagree on a backslash before a pipe.
MARKDOWN |= {"|": "&#124;", "\\": "&#92;"}


def save(table: pd.DataFrame, folder: PathLike, name: str, *, columns: Sequence[str] | None = None) -> None:
    """Write a table as CSV, Markdown and LaTeX.

    CSV keeps every digit, and the other two keep three. The LaTeX needs the package booktabs.

    Args:
        table: What to write. Its index is written too, unless it only numbers the rows.
        folder: Where to write. It is made if it is missing.
        name: The name of the three files, before .csv, .md and .tex. Files of that name are replaced.
        columns: Those for a paper. Markdown and LaTeX then get only these, under plain headings, with a rate and its
            interval in one cell. A row with no rate is left out, as is a column that says nothing. CSV keeps all.
            If no row is left, only the CSV is written. The LaTeX breaks lines to fit the width of a page.
    """
    flat = _flatten(table)
    shown = flat if columns is None else _for_paper(flat, columns)
    numeric = [pd.api.types.is_any_real_numeric_dtype(kind) for kind in shown.dtypes]
    cells = _as_text(shown)
    latex = tabular(cells, numeric) if columns is None else tabular_for_a_page(cells, numeric)
    texts = {"csv": _to_csv(flat), "md": _to_markdown(cells, numeric), "tex": latex}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for suffix, text in texts.items():
        file = Path(folder, f"{name}.{suffix}")
        if suffix != "csv" and columns is not None and shown.empty:
            file.unlink(missing_ok=True)
        else:
            file.write_text(text, "utf-8", errors="replace", newline="")


def _for_paper(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    if unknown := [name for name in columns if name not in table]:
        raise InputError(f'the table has no column "{unknown[0]}". {suggest(unknown[0], table.columns)}')
    rows = table.dropna(subset=[name for name in columns if name in ESTIMATES])
    cells = {}
    for name in columns:
        heading = HEADINGS.get(name, name.replace("_", " ").capitalize())
        low, high = (ESTIMATES.get(name, "") + end for end in ("low", "high"))
        if name in ESTIMATES and low in rows:
            estimates = rows[[name, low, high]].to_numpy()
            cells[f"{heading} [95% interval]"] = ["{:.1%} [{:.1%}, {:.1%}]".format(*row) for row in estimates]
        elif name in AMOUNTS and low in rows:
            cells[f"{heading} [95% interval]"] = [_with_interval(*row) for row in rows[[name, low, high]].to_numpy()]
        elif name in ESTIMATES:
            cells[heading] = [f"{share:.1%}" for share in rows[name]]
        elif not ((name == "setting" and rows[name].nunique() < 2) or (name in ONLY_IF_ANY and not rows[name].any())):
            cells[heading] = list(rows[name])
    return pd.DataFrame(cells)


def _with_interval(amount: float, low: float, high: float) -> str:
    if not math.isfinite(amount):
        return "none solved"
    return _format_cell(amount) + ("" if math.isnan(low + high) else f" [{_format_cell(low)}, {_format_cell(high)}]")


def _flatten(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with one line of headings, and with its index as columns unless it only numbers the rows."""
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in table.columns]
    numbered = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    return table.set_axis(names, axis=1).reset_index(drop=numbered, allow_duplicates=True)


def _to_csv(table: pd.DataFrame) -> str:
    def defuse_formula(value: object) -> object:
        return f"'{value}" if not isinstance(value, Number) and FORMULA.match(str(value)) else value

    rows = [map(defuse_formula, row) for row in table.to_numpy(object)]
    cells = pd.DataFrame(rows, columns=table.columns, dtype=object)
    # With this line ending, a cell that holds either of its characters is quoted.
    return cells.rename(columns=defuse_formula).to_csv(index=False, lineterminator="\r\n")


def _to_markdown(cells: list[list[str]], numeric: list[bool]) -> str:
    heading, *rows = (["".join(MARKDOWN.get(char, char) for char in cell) for cell in row] for row in cells)
    rule = ["---:" if right else "---" for right in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows))


def _as_text(table: pd.DataFrame) -> list[list[str]]:
    """Return the headings and then each row."""
    return [[_format_cell(value) for value in row] for row in (table.columns, *table.to_numpy(object))]


def _format_cell(value: object) -> str:
    if pd.isna([value]).all():
        return ""
    if isinstance(value, float):
        return f"{value:#.3g}" if abs(value) < 99.95 else f"{value:.0f}"
    return CONTROLS.sub(" ", str(value))
