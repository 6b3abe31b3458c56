"""Write a run folder.

Rows are appended whole, by one writer at a time, and other files are replaced whole. A crash can leave half a last
line, which the next writer removes.
"""

import json
import os
import shutil
import threading
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from evalkit import jobs
from evalkit.errors import InputError
from evalkit.models.reply import add_refusal_note
from evalkit.store.contents import Contents
from evalkit.store.history import History, was_asked_here
from evalkit.store.reading import read_replies, read_rows, read_steps, read_verdicts
from evalkit.store.rows import FORMAT, Call, Key, Parameters, ReplyRow, StepRow, VerdictRow, hash_of, key_of, sample_of
from evalkit.task import Task
from evalkit.verdict import RELATIONS, Verdict, is_truncated, to_record

REPLACED = "replaced"
"""In a run folder, this holds a numbered run folder for each time that rows were taken out of the run."""


@contextmanager
def writing(stored: Contents) -> Iterator["Writer"]:
    """Hold the folder against any other writer. The operating system lets go if this process dies."""
    folder = stored.folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=0), ExitStack() as stack:
            if not stored.is_current():
                raise InputError(f"another run wrote to {folder} while this one was starting. Run this one again.")
            yield Writer(stored, stack)
    except Timeout:
        raise InputError(f"{folder} is being written by another run. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. What was stored is safe; run again to resume."
        ) from None


class Writer:
    def __init__(self, stored: Contents, stack: ExitStack) -> None:
        self.folder = stored.folder
        self.stored = stored
        """What the folder held when this writer took it."""
        self._made_by: dict[str, Any] = {"evalkit": version("evalkit"), "toolchain": {}}
        self._openings = set(stored.stored_openings)
        self._graded = set(stored.verdicts)
        self._has_superseded = stored.has_superseded_verdicts
        self._descriptors: dict[str, int] = {}
        self._lock = threading.RLock()
        self._closed = False
        stack.callback(self._close)

    def write_header(self, parameters: Parameters, tools: dict[str, str], all_tools: dict[str, str]) -> None:
        """Write run.json, which keeps the versions that began the run. Each verdict from now on names the `tools`."""
        self._made_by["toolchain"] = tools
        begun = self.stored.header or {
            "format": FORMAT,
            "evalkit": version("evalkit"),
            "toolchain": all_tools | tools,
            "parameters": {},
        }
        header = {**begun, "format": FORMAT, "parameters": parameters}
        _replace(self.folder / "run.json", [json.dumps(header, indent=2) + "\n"])

    def write_tasks(self, tasks: Iterable[Task]) -> None:
        rows = (
            {name: value for name, value in asdict(task).items() if name != "posed_hash"} | {"hash": task.hash}
            for task in tasks
        )
        _replace(self.folder / "tasks.jsonl", _lines(rows))

    def add_opening(self, call: Call, history: History) -> None:
        """Store the opening messages that a call names, unless the folder has them."""
        if (name := call.get("opening")) in history.openings and name not in self._openings:
            with self._lock:
                if name not in self._openings:
                    self.append("openings.jsonl", {"id": name, "messages": history.openings[name]}, durable=True)
                    self._openings.add(name)

    def add_reply(self, row: ReplyRow, history: History, *, durable: bool = False) -> None:
        self.add_opening(row, history)
        self.append("replies.jsonl", row, durable=durable)

    def add_verdict(
        self,
        key: Key,
        task: Task,
        verdict: Verdict,
        replies: Sequence[ReplyRow] = (),
        *,
        steps: Sequence[StepRow] = (),
        outgrown: bool = False,
    ) -> VerdictRow:
        """Append the verdict of a turn, with the tokens of its `replies`, or of an unfinished agent's `steps`."""
        key, parts = key._replace(stage=""), jobs.parts(task.job)
        paid: list[Mapping[str, Any]] = [*replies, *({**step, "steps": 1} for step in steps)]
        usage = _usage([one for one in paid if "prover" not in one])
        row: dict[str, Any] = {"suite": task.suite, "job": task.job, "strip": task.strip, **key.fields()}
        row |= {"task_hash": task.hash, **usage, "passed": verdict.passed}
        row |= dict.fromkeys(RELATIONS) if "spec" in parts else {}
        row |= to_record(jobs.with_body_flag(task.job, add_refusal_note(verdict, usage)))
        if verdict.missing_library and not any(map(was_asked_here, replies)):
            row["library_unstated"] = True
        row |= {"reply_hashes": list(map(hash_of, replies)), **self._made_by} | ({"outgrown": True} if outgrown else {})
        self.append("verdicts.jsonl", row)
        with self._lock:
            self._has_superseded |= key in self._graded
            self._graded.add(key)
        return cast(VerdictRow, row)

    def mark_outgrown(self, verdict: VerdictRow) -> None:
        """Record that the conversation cannot go on from this verdict."""
        self.append("verdicts.jsonl", {**verdict, "outgrown": True})
        self._has_superseded = True

    def append(self, name: str, row: Mapping[str, Any], *, durable: bool = False) -> None:
        """Append a row to one of the files. With `durable`, return only once the row is on the disk."""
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

    def drop_superseded(self) -> None:
        """Leave one verdict for each key, and no failed call after the end of a conversation."""
        if self._has_superseded:
            self._keep_latest_verdicts()

    def drop_if_never_answered(self, model: str) -> None:
        """Remove the verdicts of a model that has no reply at all, such as one whose key was refused."""
        has_replied = any(row["model"] == model for row in chain(read_replies(self.folder), read_steps(self.folder)))
        self._keep_latest_verdicts(without_model=None if has_replied else model)

    def record_wall(self, wall: float) -> None:
        """Note the limit on the verdicts that met it, before the header is given a higher one."""
        with self._lock:
            self._replace_rows(
                "verdicts.jsonl",
                (
                    {**row, "wall": row.get("wall", wall)} if row.get("backstop") == "wall" else row
                    for row in read_verdicts(self.folder)
                ),
            )

    def move_aside(self, keys: Container[Key]) -> Path:
        """Move those of the rows set aside that have these keys into a run folder of their own, as the run was.

        The copy is whole before a row is removed, so a crash loses nothing. Return that folder.
        """
        files: dict[str, tuple[Callable[[Path], Iterable[Any]], set[Key]]] = {
            "verdicts.jsonl": (read_verdicts, {key for key in self.stored.verdicts_aside if key in keys}),
            "replies.jsonl": (read_replies, {key for key in self.stored.replies_aside if key in keys}),
            "steps.jsonl": (read_steps, {key for key in self.stored.steps_aside if key in keys}),
        }
        files = {name: rows for name, rows in files.items() if (self.folder / name).exists()}
        draft = self.folder / REPLACED / ".new"
        draft.mkdir(parents=True, exist_ok=True)
        for name in ("run.json", "tasks.jsonl", "openings.jsonl"):
            with suppress(FileNotFoundError):
                shutil.copyfile(self.folder / name, draft / name)
        for name, (read, aside) in files.items():
            _replace(draft / name, _lines(row for row in read(self.folder) if key_of(row) in aside))
        moved = draft.rename(next(path for number in count(1) if not (path := draft.with_name(str(number))).exists()))
        for name, (read, aside) in files.items():
            self._replace_rows(name, (row for row in read(self.folder) if key_of(row) not in aside))
        return moved

    def take_back(self, moved: Path) -> None:
        """Undo `move_aside`."""
        for name in ("steps.jsonl", "replies.jsonl", "verdicts.jsonl"):
            if (moved / name).exists():
                with self._lock:
                    self._replace_rows(name, chain(read_rows(self.folder / name, ()), read_rows(moved / name, ())))
        shutil.rmtree(moved)

    def _keep_latest_verdicts(self, without_model: str | None = None) -> None:
        with self._lock:
            latest = {key_of(row): (at, row.get("outgrown")) for at, row in enumerate(read_verdicts(self.folder))}
            ends = {sample_of(key): key.turn for key, (_, outgrown) in latest.items() if outgrown}
            kept = {
                at
                for key, (at, _) in latest.items()
                if key.model != without_model and key.turn <= ends.get(sample_of(key), key.turn)
            }
            self._replace_rows(
                "verdicts.jsonl", (row for at, row in enumerate(read_verdicts(self.folder)) if at in kept)
            )

    def _replace_rows(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        _replace(self.folder / name, _lines(rows))
        if descriptor := self._descriptors.pop(name, None):
            os.close(descriptor)

    def _open(self, name: str) -> int:
        path = self.folder / name
        descriptor = self._descriptors[name] = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":
            with path.open("rb") as file:
                (last_line,) = deque(file, maxlen=1)
            try:
                json.loads(last_line)
                os.write(descriptor, b"\n")
            except ValueError:
                os.ftruncate(descriptor, size - len(last_line))
        return descriptor

    def _close(self) -> None:
        with self._lock:
            self._closed = True
            for descriptor in self._descriptors.values():
                os.close(descriptor)


def _lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    return (json.dumps(row) + "\n" for row in rows)


def _replace(path: Path, lines: Iterable[str]) -> None:
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("w") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _usage(replies: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return the tokens of all these replies, and the most telling stop: a cut-off, or else any but the ordinary."""
    stops = sorted(
        (reply.get("stop_reason") for reply in replies),
        key=lambda stop: (not is_truncated(stop), stop in (None, "end_turn")),
    )
    usage: dict[str, Any] = {"stop_reason": stops[0] if stops else None}
    for name in ("input_tokens", "output_tokens"):
        counts = [reply[name] for reply in replies if reply.get(name) is not None]
        usage[name] = sum(counts) if replies and len(counts) == len(replies) else None
    for name in ("cached_input_tokens", "cache_write_tokens"):
        usage |= {name: total} if (total := sum(reply.get(name, 0) for reply in replies)) else {}
    usage |= (
        {"cost": sum(reply["cost"] for reply in replies)} if replies and all("cost" in one for one in replies) else {}
    )
    if (steps := sum(reply.get("steps", 1) for reply in replies)) > 1:
        usage["steps"] = steps
    usage |= {"is_agent": True} if any("steps" in reply or "transcript" in reply for reply in replies) else {}
    return usage | ({"batch": True} if any(reply.get("batch") for reply in replies) else {})
