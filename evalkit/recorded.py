"""Read replies that were made elsewhere: a table of them, dafny-eval's results, or DafnyBench's outputs."""

import csv
import io
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit.errors import InputError
from evalkit.files import read_text
from evalkit.store import Key, Row

# The names that dafny-eval and DafnyBench give to our columns.
ALIASES = {"problem": "task", "completion_raw": "text", "llm_output": "text"}
DELIMITERS = ",;\t|"

type Placed = tuple[str, Row]
"""Where a row stands in its file, for messages, and the row."""


def read(path: Path) -> list[Placed]:
    """Every reply, with a key of its own. Any malformed row is an error, so that none is silently left out."""
    rows = [(place, _checked(place, row, path)) for place, row in _rows(path, read_text(path))]
    if not rows:
        raise InputError(f"{path} holds no replies.")
    taken: dict[Key, str] = {}
    counts: Counter[Key] = Counter()
    for place, row in sorted(rows, key=lambda placed: placed[1]["sample"] is None):
        cell = Key(row["task"], row["model"], row["prompt"], 0, row["turn"])
        if row["sample"] is None:
            while cell._replace(sample=counts[cell]) in taken:
                counts[cell] += 1
            row["sample"] = counts[cell]
        if (first := taken.setdefault(cell._replace(sample=row["sample"]), place)) != place:
            raise InputError(
                f"{place}: the same task, model, prompt and sample as {first}. Give each reply its own sample."
            )
    return rows


def _rows(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() in (".csv", ".tsv") or not text.lstrip().startswith(("{", "[")):
        yield from _table(path, text)
        return
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        whole = None
    if isinstance(whole, list):
        yield from ((f"{path}, item {number}", row) for number, row in enumerate(whole, 1))
    elif isinstance(whole, dict) and all(isinstance(row, dict) and "test_file" in row for row in whole.values()):
        model = path.stem.removesuffix("_outputs")
        for number, row in whole.items():
            task = str(row["test_file"]).removesuffix(".dfy").removesuffix("_no_hints")
            yield f"{path}, test {number}", row | {"task": task, "model": model}
    else:
        yield from _json_lines(path, text)


def _json_lines(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield f"{path}, line {number}", json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: not JSON ({getattr(error, 'msg', 'nested too deeply')})."
            ) from None


def _table(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(2**31 - 1)
    lines = text.split("\n", 50)
    for skipped, line in enumerate(lines[:50]):
        for delimiter in DELIMITERS:
            header = [
                _column(name) for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if {"task", "text"} <= {*header}:
                yield from _records(path, header, "\n".join(lines[skipped + 1 :]), delimiter, skipped + 2)
                return
    if text.strip():
        raise InputError(f'{path} is neither JSON Lines nor a table with the columns "task" and "text".')


def _records(path: Path, header: list[str], body: str, delimiter: str, first: int) -> Iterator[tuple[str, Any]]:
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f'{path}: the column "{twice[0]}" stands twice.')
    number = first - 1
    try:
        for number, cells in enumerate(
            csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True, strict=True), first
        ):
            if not "".join(cells).strip():
                continue
            if "".join(cells[len(header) :]).strip() or len(cells) <= max(header.index("task"), header.index("text")):
                raise InputError(
                    f"{path}, row {number}: {len(cells)} cells under {len(header)} columns. Is the text quoted?"
                )
            yield f"{path}, row {number}", dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}. Is a quote left open, or not doubled?") from None


def _column(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def _checked(place: str, given: object, path: Path) -> Row:
    if not isinstance(given, dict):
        raise InputError(f'{place}: expected an object with "task" and "text".')
    row = {_column(name): value for name, value in given.items()}
    row = {ALIASES[name]: value for name, value in row.items() if name in ALIASES} | row
    if not isinstance(row.get("text"), str):
        raise InputError(f'{place}: "text" {"must be a string" if "text" in row else "is missing"}.')
    if not (task := _label(place, row, "task")):
        raise InputError(f'{place}: "task" is missing.')
    return {
        "task": task,
        "model": _label(place, row, "model") or path.stem,
        "prompt": _label(place, row, "prompt") or "recorded",
        "sample": _count(place, row, "sample"),
        "turn": _count(place, row, "turn") or 0,
        "text": sys.intern(row["text"]),
        "stop_reason": _label(place, row, "stop_reason") or None,
    }


def _label(place: str, row: Row, name: str) -> str:
    value = row.get(name)
    if not isinstance(value, str | int | None) or isinstance(value, bool):
        raise InputError(f'{place}: "{name}" must be a string, not {value!r:.40}.')
    label = "" if value is None else str(value).strip()
    if not label.isprintable():
        raise InputError(f'{place}: "{name}" holds a character that cannot be printed: {label!a:.60}.')
    return label


def _count(place: str, row: Row, name: str) -> int | None:
    text = "" if row.get(name) is None else str(row[name]).strip()
    digits = text.removesuffix(".0")
    if text and not (digits.isascii() and digits.isdigit() and len(digits) < 16):
        raise InputError(f'{place}: "{name}" must be a whole number from 0, not {row[name]!r:.40}.')
    return int(digits) if text else None
