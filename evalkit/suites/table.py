"""A table of tasks as a suite: JSON Lines, CSV, Parquet or a workbook, with a row for each task."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from evalkit.errors import InputError
from evalkit.grading.languages import language_named, language_of
from evalkit.suites.listing import ListedTask
from evalkit.suites.rows import column_name, label, read_rows
from evalkit.task import Task

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".xlsx")
NAME = ("name", "task", "id")


def tasks(path: Path, language: str | None) -> Iterator[ListedTask]:
    """Yield each row's task. Its language is that of its `language` cell, or else the one given, or else its text's."""
    places: dict[tuple[str, str], str] = {}
    for place, cells in read_rows(path, [NAME, ["text"]]):
        if not isinstance(cells, dict):
            raise InputError(f'{place}: expected an object with "name" and "text".')
        row = {column_name(column): value for column, value in cells.items()}
        if not (name := next(filter(None, (label(place, row, column) for column in NAME)), "")):
            raise InputError(f'{place}: "name" is missing.')
        text, description = row.get("text"), row.get("description") or ""
        if not (isinstance(text, str) and isinstance(description, str)):
            raise InputError(f'{place}: "text" must be the task\'s file, and "description" must be text too.')
        stated = label(place, row, "language").lower() or language
        own = language_named(stated) if stated else language_of(text)
        if (first := places.setdefault((name, own.name), place)) != place:
            raise InputError(f'{place}: the name "{name}" is also that of {first}. Give each task its own.')
        read = partial(Task, name=name, text="", source=text, description=description.strip(), language=own.name)
        yield ListedTask(name, path, own, read, subset=label(place, row, "subset"))
