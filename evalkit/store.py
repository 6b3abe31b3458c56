"""The run folder, in format 1 (docs/run-format.md).

Rows are appended whole, by one writer at a time. A crash can leave half a last line, which readers
pass over and the next writer removes. Of two verdicts with one key, the later stands.
"""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from evalkit import jobs
from evalkit.errors import InputError
from evalkit.files import read_text
from evalkit.models.reply import explained
from evalkit.task import Task
from evalkit.verdict import RELATIONS, Verdict, to_record

FORMAT = 1

type Row = dict[str, Any]


class Key(NamedTuple):
    task: str
    model: str
    prompt: str
    sample: int
    turn: int = 0
    stage: str = ""
    """Of a reply that answers one stage of its job. A verdict is for the whole turn, and has none."""

    def fields(self) -> Row:
        return {name: value for name, value in self._asdict().items() if name in KEY or value}


KEY = ("task", "model", "prompt", "sample", "turn")


def key_of(row: Mapping[str, Any]) -> Key:
    return Key(row["task"], row["model"], row["prompt"], row["sample"], row["turn"], row.get("stage", ""))


def turn_of(row: Mapping[str, Any]) -> Key:
    """The key of the verdict that a reply counts towards."""
    return Key(row["task"], row["model"], row["prompt"], row["sample"], row["turn"])


def read_header(folder: Path) -> Row:
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(
            f"{folder} is not a run folder: {'it has no run.json' if folder.exists() else 'it does not exist'}."
        )
    try:
        header: Row = json.loads(read_text(path))
        if header["format"] > FORMAT:
            raise InputError(f"{path} is in format {header['format']}, which needs a newer evalkit.")
        header["parameters"].keys()
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error!r}.") from None
    return header


def read_rows(path: Path, required: Iterable[str] = KEY) -> Iterator[Row]:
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


def read_replies(folder: Path) -> Iterator[Row]:
    return read_rows(folder / "replies.jsonl", [*KEY, "text"])


def read_verdicts(folder: Path) -> Iterator[Row]:
    return read_rows(folder / "verdicts.jsonl", [*KEY, "category", "passed", "body_changed"])


def read_batches(folder: Path) -> list[Row]:
    """Each batch, with all that later lines say of it."""
    batches: dict[str, Row] = {}
    for row in read_rows(folder / "batches.jsonl", ["token"]):
        batches.setdefault(row["token"], {}).update(row)
    return [batch for batch in batches.values() if "calls" in batch]


def open_batches(folder: Path) -> list[Row]:
    return [batch for batch in read_batches(folder) if not batch.get("closed")]


def read_tasks(folder: Path) -> dict[str, Task]:
    tasks = {}
    for row in read_rows(folder / "tasks.jsonl", ["name", "text", "source"]):
        fields = {name: row[name] for name in Task.__dataclass_fields__ if name in row}
        fields.update({name: tuple(value) for name, value in fields.items() if isinstance(value, list)})
        tasks[row["name"]] = Task(**fields)
    return tasks


def stored_header(folder: Path) -> Row | None:
    """The header of the run that writing to this folder would resume."""
    if (folder / "run.json").exists():
        return read_header(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run needs a folder.")
    if strays := [name for name in ("replies.jsonl", "verdicts.jsonl", "tasks.jsonl") if (folder / name).exists()]:
        raise InputError(f"{folder} holds {strays[0]} but no run.json. Choose another folder, so as not to harm it.")
    return None


@contextmanager
def writing(folder: Path) -> Iterator["Writer"]:
    """Hold the folder against any other writer. The operating system lets go if this process dies."""
    try:
        stored_header(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=0), ExitStack() as stack:
            yield Writer(folder, stack)
    except Timeout:
        raise InputError(f"{folder} is being written by another run. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. What was stored is safe; run again to resume."
        ) from None


def _usage(replies: Sequence[Row]) -> Row:
    """The tokens of all, and the first stop that was out of the ordinary."""
    stops = sorted((reply.get("stop_reason") for reply in replies), key=lambda stop: stop in (None, "end_turn"))
    usage: Row = {"stop_reason": stops[0] if stops else None}
    for name in ("input_tokens", "output_tokens"):
        counts = [reply[name] for reply in replies if reply.get(name) is not None]
        usage[name] = sum(counts) if replies and len(counts) == len(replies) else None
    return usage | ({"batch": True} if any(reply.get("batch") for reply in replies) else {})


class Writer:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self._descriptors: dict[str, int] = {}
        self._lock = threading.Lock()
        self._closed = False
        stack.callback(self._close)

    def write_header(self, parameters: Row, toolchain: Mapping[str, str]) -> None:
        header = {"format": FORMAT, "evalkit": version("evalkit"), "toolchain": toolchain, "parameters": parameters}
        self._replace("run.json", [json.dumps(header, indent=2) + "\n"])

    def write_tasks(self, tasks: Iterable[Task]) -> None:
        self._replace("tasks.jsonl", (json.dumps(asdict(task) | {"hash": task.hash}) + "\n" for task in tasks))

    def add_verdict(self, key: Key, task: Task, verdict: Verdict, replies: Sequence[Row] = ()) -> Row:
        """`replies` are those that the turn took."""
        usage, parts = _usage([reply for reply in replies if "prover" not in reply]), jobs.parts(task.job)
        row = {"suite": task.suite, "job": task.job, "strip": task.strip, **key._replace(stage="").fields()}
        row |= {"task_hash": task.hash, **usage, "passed": verdict.passed}
        row |= dict.fromkeys(RELATIONS) if "spec" in parts else {}
        row |= to_record(explained(verdict, usage))
        row |= {"body_changed": None} if "code" in parts else {}
        self.append("verdicts.jsonl", row)
        return row

    def append(self, name: str, row: Mapping[str, Any], *, durable: bool = False) -> None:
        """With `durable`, return only once the row is on the disk."""
        data = json.dumps(row).encode() + b"\n"
        with self._lock:
            if self._closed:
                raise InputError(f"the run in {self.folder} has been stopped.")
            descriptor = self._descriptors.get(name) or self._open(name)
            end = os.lseek(descriptor, 0, os.SEEK_END)
            try:
                while data:
                    data = data[os.write(descriptor, data) :]
            except OSError:
                os.ftruncate(descriptor, end)
                raise
            if durable:
                os.fsync(descriptor)

    def drop_superseded(self, *, unless_answered: str | None = None) -> None:
        """Leave one verdict for each key, and none for the model `unless_answered` if it has never replied."""
        with self._lock:
            if unless_answered and any(row["model"] == unless_answered for row in read_replies(self.folder)):
                unless_answered = None
            latest = {key_of(row): at for at, row in enumerate(read_verdicts(self.folder))}
            kept = {at for key, at in latest.items() if key.model != unless_answered}
            self._replace(
                "verdicts.jsonl",
                (json.dumps(row) + "\n" for at, row in enumerate(read_verdicts(self.folder)) if at in kept),
            )
            if descriptor := self._descriptors.pop("verdicts.jsonl", None):
                os.close(descriptor)

    def _open(self, name: str) -> int:
        path = self.folder / name
        descriptor = self._descriptors[name] = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        last = b""
        with path.open("rb") as file:
            for last in file:  # noqa: B007
                pass
        if last and not last.endswith(b"\n"):
            try:
                json.loads(last)
                os.write(descriptor, b"\n")
            except ValueError:
                os.ftruncate(descriptor, path.stat().st_size - len(last))
        return descriptor

    def _replace(self, name: str, lines: Iterable[str]) -> None:
        draft = self.folder / f".{name}.new"
        try:
            with draft.open("w") as file:
                file.writelines(lines)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.folder / name)
        finally:
            with suppress(FileNotFoundError):
                draft.unlink()

    def _close(self) -> None:
        with self._lock:
            self._closed = True
            for descriptor in self._descriptors.values():
                os.close(descriptor)
