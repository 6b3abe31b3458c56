"""Read run folders."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalkit.errors import InputError
from evalkit.files import PathLike
from evalkit.store import reading
from evalkit.store.history import History
from evalkit.store.index import index_of
from evalkit.store.rows import KEY, Key, key_of
from evalkit.task import Task
from evalkit.verdict import Verdict, from_record

if TYPE_CHECKING:
    import pandas as pd


class Run(os.PathLike[str]):
    """A run folder. It can be used wherever a path can.

    Args:
        folder: A folder that `run` or `rescore` wrote.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self.parameters: dict[str, Any] = reading.read_header(self.folder)["parameters"]
        self.stopped: str | None = None
        """Why the call of `run` that returned this left samples unanswered or unfinished, if it did."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The tasks as they were posed."""
        return reading.read_tasks(self.folder)

    def verdicts(self) -> pd.DataFrame:
        """Return one row for each sample and turn."""
        from evalkit.store.table import verdict_table  # noqa: PLC0415

        return verdict_table(self.folder, reading.read_header(self.folder), reading.read_tasks(self.folder))

    def replies(self) -> pd.DataFrame:
        """Return one row for each reply, with its text, reasoning and transcript, and the messages that asked."""
        import pandas as pd  # noqa: PLC0415

        history = History(reading.read_openings(self.folder))
        steps = reading.steps_by_call(reading.read_steps(self.folder))
        linked = map(history.add, reading.read_replies(self.folder))
        replies = [dict(history.spelt_out(row, steps.get(key_of(row), ()))) for row in linked]
        # Arrow-backed strings cannot hold the lone surrogates that a reply may.
        rows = pd.DataFrame(replies, dtype=object)
        return rows.astype({"sample": "int64", "turn": "int64"}) if len(rows) else rows.reindex(columns=[*KEY, "text"])

    def verdict(self, task: str, model: str, prompt: str, sample: int = 0, turn: int = 0) -> Verdict:
        """Return one verdict in full: the text that was verified, the diagnostics and each declaration's outcome.

        Args:
            task: The task's name.
            model: The model's label.
            prompt: The prompt's label.
            sample: The sample's number, from 0.
            turn: The turn's number, from 0.
        """
        key = Key(task, model, prompt, int(sample), int(turn))
        found = [row for row in index_of(self.folder.absolute() / "verdicts.jsonl").rows(key) if key_of(row) == key]
        if not found:
            raise InputError(f"{self.folder} has no verdict for {key.fields()}.")
        return from_record(found[-1])


def short_names(folders: Iterable[str]) -> dict[str, str]:
    """Name each folder by the last part of its path, or by the whole of it if two would then be alike."""
    names = {folder: Path(folder).name for folder in folders}
    return names if len({*names.values()}) == len(names) else {folder: folder for folder in names}


def load_verdicts(*folders: PathLike) -> pd.DataFrame:
    """Return the verdicts of any number of runs as one tidy table, with a row for each sample and turn.

    Args:
        *folders: Run folders. One that is named twice is read once.
    """
    import pandas as pd  # noqa: PLC0415

    from evalkit.store.table import OCCASIONAL, with_variants  # noqa: PLC0415

    if not folders:
        raise InputError("name at least one run folder.")
    distinct = {Path(folder).resolve(): folder for folder in folders}
    runs = [Run(folder) for folder in distinct.values()]
    table = pd.concat([run.verdicts() for run in runs], ignore_index=True)
    table = with_variants(table, {str(run.folder): run.parameters for run in runs})
    present = {name: empty for name, empty in OCCASIONAL.items() if name in table}
    return table.fillna(present).astype({name: type(empty) for name, empty in present.items()})
