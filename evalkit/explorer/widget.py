"""The explorer's controls. The browser is sent one page of the list and one sample, however large the runs are."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from evalkit.display import printable, render
from evalkit.errors import InputError
from evalkit.explorer.changes import KEY, compare
from evalkit.explorer.sample import Samples
from evalkit.files import PathLike
from evalkit.runs import Run
from evalkit.store import Key
from evalkit.suites import natural

if TYPE_CHECKING:
    import ipywidgets

PAGE = 50
MAX_CHOICES = 2000
"""A filter with more values than this is a box to type part of a name into."""


def explore(*runs: PathLike) -> ipywidgets.Widget:
    """A widget that filters the verdicts of these runs, and shows the prompts, replies and diagnostics behind each."""
    return Explorer(*runs).box


class Explorer:
    def __init__(self, *runs: PathLike) -> None:
        try:
            import ipywidgets as widgets  # noqa: PLC0415
        except ImportError:
            raise InputError("the explorer needs ipywidgets. Install it, or evalkit's `notebooks` extra.") from None
        self.samples, self.table = _load(runs)
        self.matches = self.table
        self.filters = {}
        for name in ("run", "task", "model", "prompt", "category")[len(self.samples) == 1 :]:
            values = sorted(self.table[name].unique(), key=natural)
            look: dict[str, Any] = {"description": name.capitalize(), "style": {"description_width": "initial"}}
            look["layout"] = {"width": "auto", "max_width": "320px", "margin": "2px 14px 2px 2px"}
            self.filters[name] = (
                widgets.Dropdown(options=[("(all)", None), *((printable(value), value) for value in values)], **look)
                if len(values) <= MAX_CHOICES
                else widgets.Text(placeholder="part of a name", **look)
            )
        switches = {"unpassed": "Only what did not pass", "changed": "Only what differs between the runs"}
        self.switches = {
            name: widgets.Checkbox(
                description=text, indent=False, layout={"width": "auto", "margin": "2px 14px 2px 2px"}
            )
            for name, text in switches.items()
            if name in self.table
        }
        self.page = widgets.BoundedIntText(1, min=1, max=1, description="Page", layout={"width": "170px"})
        self.count, self.pane = widgets.HTML(), widgets.HTML()
        self.choice = widgets.Select(rows=8, layout={"width": "auto"})
        for control in (*self.filters.values(), *self.switches.values()):
            control.observe(self._filter, "value")
        self.page.observe(self._list, "value")
        self.choice.observe(self._show, "value")
        rows = [self.filters.values(), [*self.switches.values(), self.page, self.count]]
        bars = [widgets.HBox(list(row), layout={"flex_flow": "row wrap"}) for row in rows]
        self.box = widgets.VBox([*bars, self.choice, self.pane])
        self._filter()

    def _filter(self, _: object = None) -> None:
        wanted = pd.Series(True, self.table.index)
        for name, control in self.filters.items():
            if hasattr(control, "options") and control.value is not None:
                wanted &= self.table[name] == control.value
            elif control.value:
                wanted &= self.table[name].str.contains(control.value.strip(), case=False, regex=False)
        for name, switch in self.switches.items():
            if switch.value:
                wanted &= self.table[name]
        self.matches = self.table[wanted]
        self.page.value = 1
        self.page.max = max(1, -(-len(self.matches) // PAGE))
        self._list()

    def _list(self, _: object = None) -> None:
        rows = self.matches.iloc[(self.page.value - 1) * PAGE :][:PAGE]
        self.count.value = f"of {self.page.max:,}: {len(self.matches):,} of {len(self.table):,} verdicts"
        chosen = self.choice.value
        with self.choice.hold_sync():
            self.choice.options = [(self._label(row), row.Index) for row in rows.itertuples()]
            self.choice.value = chosen if chosen in rows.index else next(iter(rows.index), None)
        if rows.empty:
            self.pane.value = render("message_page", "No verdict matches." if len(self.table) else "No verdicts yet.")

    def _label(self, row: Any) -> str:
        parts = [row.task, row.model, row.prompt, f"sample {row.sample}", f"turn {row.turn}"]
        parts += [row.run] if len(self.samples) > 1 else []
        return printable(" · ".join([*parts, row.category + (" (not strict)" if row.passed > row.strict else "")]))

    def _show(self, _: object = None) -> None:
        if self.choice.value is None:
            return
        run, *key = self.table.loc[self.choice.value, ["run", *KEY]].tolist()
        # An exception in a callback reaches only JupyterLab's log, and would leave another sample's page standing.
        try:
            self.pane.value = self.samples[run].html(Key(*key[:3], *map(int, key[3:])))
        except Exception as error:
            self.pane.value = render("message_page", f"This sample cannot be shown: {error}")
            if not isinstance(error, InputError):
                raise


def _load(folders: tuple[PathLike, ...]) -> tuple[dict[str, Samples], pd.DataFrame]:
    """The pages of each run, and all verdicts with the same key side by side."""
    if not folders or not all(isinstance(folder, str | os.PathLike) for folder in folders):
        raise InputError('name one run folder or more, as in explore("runs/a", "runs/b") or explore(*folders).')
    runs = [Run(folder) for folder in {Path(folder).resolve(): folder for folder in folders}.values()]
    tables = [run.verdicts() for run in runs]
    table = pd.concat([table[["run", *KEY, "category", "passed", "strict"]] for table in tables], ignore_index=True)
    table["unpassed"] = ~table["passed"]
    if len(tables) == 2 and (changes := compare(*tables)) is not None:
        table["changed"] = table.set_index(KEY).index.isin(changes.set_index(KEY).index)
    table = table.iloc[table.groupby(KEY, sort=False).ngroup().argsort(kind="stable")]
    return {str(run.folder): Samples(run) for run in runs}, table
