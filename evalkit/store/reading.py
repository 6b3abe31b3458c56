"""Read the files of a run folder.

Half a last line, which a crash can leave, is passed over. Of two verdicts with one key, the later stands.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from evalkit.errors import InputError, some_of
from evalkit.files import read_text
from evalkit.models.reply import Messages
from evalkit.store.rows import FORMAT, KEY, BatchRow, Header, Key, ReplyRow, StepRow, VerdictRow, key_of
from evalkit.task import Task


def read_header(folder: Path) -> Header:
    path = folder / "run.json"
    if not path.is_file():
        cause = "it has no run.json" if folder.exists() else "it does not exist"
        runs_inside = sorted(str(found.parent) for found in folder.glob("*/run.json"))
        hint = f" It holds: {some_of(runs_inside)}." if runs_inside else ""
        raise InputError(f"{folder} is not a run folder: {cause}.{hint}")
    try:
        header: Header = json.loads(read_text(path))
        if header["format"] > FORMAT:
            raise InputError(f"{path} is in format {header['format']}, which needs a newer evalkit.")
        header["parameters"].keys()  # This fails unless they are a table.
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error!r}.") from None
    return header


def header_to_resume(folder: Path) -> Header | None:
    """Return the header of the run that writing to this folder would resume, or None if it would start one."""
    if (folder / "run.json").exists():
        return read_header(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run needs a folder.")
    if strays := [name for name in ("replies.jsonl", "verdicts.jsonl", "tasks.jsonl") if (folder / name).exists()]:
        raise InputError(f"{folder} holds {strays[0]} but no run.json. Choose another folder, so as not to harm it.")
    return None


def read_replies(folder: Path) -> Iterator[ReplyRow]:
    return read_rows(folder / "replies.jsonl", [*KEY, "text"])


def read_verdicts(folder: Path) -> Iterator[VerdictRow]:
    return read_rows(folder / "verdicts.jsonl", [*KEY, "category", "passed", "body_changed"])


def read_steps(folder: Path) -> Iterator[StepRow]:
    return read_rows(folder / "steps.jsonl", [*KEY, "step", "added", "message"])


def steps_by_call(rows: Iterable[StepRow]) -> dict[Key, list[StepRow]]:
    """Return each agent's steps, up to any whose line is gone. One taken again replaces those from it on."""
    found: dict[Key, list[StepRow]] = {}
    for row in rows:
        if row["step"] <= len(steps := found.setdefault(key_of(row), [])):
            steps[row["step"] :] = [row]
    return found


def read_openings(folder: Path) -> dict[str, Messages]:
    return {row["id"]: row["messages"] for row in read_rows(folder / "openings.jsonl", ["id", "messages"])}


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """Return what changes whenever a file is appended to or replaced, or None if it does not exist."""
    return (stat.st_ino, stat.st_size, stat.st_mtime_ns) if path.exists() and (stat := path.stat()) else None


def read_batches(folder: Path) -> list[BatchRow]:
    """Return each batch, with all that later lines say of it."""
    batches: dict[str, Any] = {}
    for row in read_rows(folder / "batches.jsonl", ["token"]):
        batches.setdefault(row["token"], {}).update(row)
    return [batch for batch in batches.values() if "calls" in batch]


def read_tasks(folder: Path) -> dict[str, Task]:
    tasks = {}
    for row in read_rows(folder / "tasks.jsonl", ["name", "text", "source"]):
        fields = {name: row[name] for name in Task.__dataclass_fields__ if name in row}
        fields.update({name: tuple(value) for name, value in fields.items() if isinstance(value, list)})
        tasks[row["name"]] = Task(**fields, posed_hash=row.get("hash", ""))
    return tasks


def read_rows(path: Path, required: Iterable[str]) -> Iterator[Any]:
    if not path.exists():
        return
    needed = frozenset(required)
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                row = json.loads(line) if line.strip() else None
            except ValueError:
                if line.endswith(b"\n"):
                    raise InputError(f"{path}, line {number} is not JSON. Restore the line or remove it.") from None
                return
            if isinstance(row, dict) and row.keys() >= needed:
                yield row
            elif row is not None:
                raise InputError(f"{path}, line {number} lacks one of: {', '.join(sorted(needed))}.")
