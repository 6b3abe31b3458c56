"""Read the rows of a table of tasks or replies: JSON Lines, one JSON value, CSV, Parquet or a workbook."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from evalkit.errors import InputError
from evalkit.files import read_lines
from evalkit.suites.sheets import parquet_rows, worksheets

DELIMITERS = ",;\t|"
HEAD_LINES = 50
"""A table's header must be among these."""
DOCUMENT = re.compile(r'\s*(\[|\{\s*"[0-9]+"\s*:\s*\{)')
"""The start of a file that is one JSON value: a list, or DafnyBench's numbered tests."""

type Cells = dict[str, Any]
"""A row as the file has it. An empty cell of a CSV file or a workbook is None."""

type Required = Sequence[Sequence[str]]
"""For each column that a table must have, the names that it may go by."""


def read_rows(path: Path, required: Required) -> Iterator[tuple[str, Any]]:
    """Yield each row with its place in the file. Tables and JSON Lines are read a line at a time."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        return ((f"{path}, row {number}", row) for number, row in enumerate(parquet_rows(path), 1))
    if suffix == ".xlsx":
        return _workbook(path, required)
    lines = read_lines(path)
    head = list(islice(lines, HEAD_LINES))
    first = next((line.strip() for line in head if line.strip()), "")
    if suffix in (".csv", ".tsv") or not first.startswith(("{", "[")):
        return _table(path, head, lines, first, required) if first else iter(())
    if DOCUMENT.match("".join(head)):
        return _document(path, _parsed(str(path), "".join(chain(head, lines))))
    places = ((f"{path}, line {number}", line) for number, line in enumerate(chain(head, lines), 1))
    return ((place, _parsed(place, line)) for place, line in places if line.strip())


def _parsed(place: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not JSON ({getattr(error, 'msg', error)}).") from None


def _document(path: Path, whole: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(whole, list):
        yield from ((f"{path}, item {number}", row) for number, row in enumerate(whole, 1))
        return
    yield from ((f"{path}, test {number}", row) for number, row in whole.items())


def _table(
    path: Path, head: list[str], rest: Iterator[str], first_line: str, required: Required
) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(2**31 - 1)
    for number, line in enumerate(head, 1):
        for delimiter in DELIMITERS:
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if _is_header(header, required):
                body = csv.reader(chain(head[number:], rest), delimiter=delimiter, skipinitialspace=True, strict=True)
                return _records(path, header, required, body, number + 1)
    raise InputError(
        f"{path} is neither JSON Lines nor a table with {_wanted(required)}. It starts with {first_line[:100]!r}."
    )


def _workbook(path: Path, required: Required) -> Iterator[tuple[str, Any]]:
    tables = {}
    for title, rows in worksheets(path).items():
        if number := next((at for at, row in enumerate(rows[:HEAD_LINES], 1) if _is_header(row, required)), None):
            tables[title] = _records(path, rows[number - 1], required, rows[number:], number + 1)
    if not tables:
        raise InputError(f"{path} has no sheet with {_wanted(required)}.")
    if len(tables) > 1:
        raise InputError(f"{path} has several sheets with {_wanted(required)}: {', '.join(tables)}. Join them in one.")
    return next(iter(tables.values()))


def _is_header(cells: list[str], required: Required) -> bool:
    names = set(map(column_name, cells))
    return not any(names.isdisjoint(choices) for choices in required)


def _wanted(required: Required) -> str:
    return "the columns " + " and ".join(f'"{names[0]}"' for names in required)


def _records(
    path: Path, headings: list[str], required: Required, body: Iterable[list[str]], first: int
) -> Iterator[tuple[str, Any]]:
    header = list(map(column_name, headings))
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f'{path}: the column "{twice[0]}" stands twice.')
    last_required = max(next(header.index(name) for name in names if name in header) for names in required)
    number = first - 1
    try:
        for number, cells in enumerate(body, first):
            if not "".join(cells).strip():
                continue
            if "".join(cells[len(header) :]).strip() or len(cells) <= last_required:
                raise InputError(
                    f"{path}, row {number}: {len(cells)} cells under {len(header)} columns. Is the text quoted?"
                )
            yield (
                f"{path}, row {number}",
                {name: cell or None for name, cell in zip_longest(header, cells[: len(header)])},
            )
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}. Is a quote left open, or not doubled?") from None


def column_name(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def label(place: str, row: Cells, name: str) -> str:
    value = row.get(name)
    if not isinstance(value, str | int | None) or isinstance(value, bool):
        raise InputError(f'{place}: "{name}" must be a string, not {value!r:.40}.')
    label = "" if value is None else str(value).strip()
    if not label.isprintable():
        raise InputError(f'{place}: "{name}" must be a name, on one line and printable, not {label!a:.60}.')
    return label
