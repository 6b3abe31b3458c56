"""Read replies that were made elsewhere: a table of them, a folder of programs, or a benchmark's results.

Any row that is malformed or ambiguous is an error, so that none is silently left out or misread.
"""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from evalkit import fences
from evalkit.errors import InputError, counted, some_of
from evalkit.files import read_text
from evalkit.store.recorded import batch_results
from evalkit.store.recorded.cells import COLUMNS, MODEL, TASK, TEXT, PlacedReply, reply_in
from evalkit.store.recorded.numbering import number_samples
from evalkit.store.rows import ReplyRow
from evalkit.suites.rows import Cells, column_name, read_rows

PUBLISHED = frozenset({"completion_raw", "test_file"})
"""The other columns of dafny-eval's and DafnyBench's files are known not to matter."""


class Recorded(NamedTuple):
    replies: list[PlacedReply]
    """Each has a key of its own."""
    doubts: list[str]
    """A sentence on each thing that may have been misread."""
    guesses: list[PlacedReply]
    """Repairs that were given to the reply before them. That is wrong if that reply passes."""


def read(path: Path, task_names: Callable[[], Container[str]]) -> Recorded:
    """Read a file of replies. `task_names` is asked only for batch results, whose ids hold more than the task."""
    replies: list[PlacedReply] = []
    columns: Cells = {}
    from_batches: list[PlacedReply] = []
    for place, cells in _rows(path):
        if batch_results.is_batch_result(cells):
            from_batches += batch_results.replies_in(place, cells)
        else:
            replies.append(reply_in(place, cells))
            columns |= cells
    tasks = task_names() if from_batches else ()
    for reply in from_batches:
        batch_results.name_task(reply.row, tasks)
    if not (replies := replies + from_batches):
        raise InputError(f"{path} holds no replies.")
    stem = Path(path.name.removesuffix(".gz")).stem
    _fill_labels(replies, "model", stem)
    _fill_labels(replies, "prompt", "recorded")
    with_first_tries = {reply.row["model"] for reply in replies if reply.row["turn"] == 0}
    if late := next((reply for reply in replies if reply.row["model"] not in with_first_tries), None):
        raise InputError(f'{late.place}: no reply of "{late.row["model"]}" has turn 0. Count its turns from 0.')
    return Recorded(replies, list(_doubts(path, list(columns), replies)), number_samples(replies))


def read_folder(folder: Path, language: str, suffix: str) -> list[PlacedReply]:
    """Return each program in a folder as a reply to the task that it is named for, as in vericoding's `vericoded/`."""
    replies = []
    for file in sorted(folder.rglob(f"[!.]*{suffix}")):
        task = file.relative_to(folder).with_suffix("").as_posix().removesuffix("_vericoded")
        labels = {"task": task, "model": folder.resolve().name, "prompt": "recorded", "sample": 0}
        replies.append(reply_in(str(file), labels | {"text": fences.fenced(read_text(file), language)}))
    return replies


def _rows(path: Path) -> Iterator[tuple[str, Cells]]:
    for place, given in read_rows(path, [TASK, TEXT]):
        if not isinstance(given, dict):
            raise InputError(f'{place}: expected an object with "task" and "text".')
        row = {column_name(name): value for name, value in given.items()}
        if not place.startswith(f"{path}, test "):
            yield place, row
        elif "test_file" in row:
            task = str(row["test_file"]).removesuffix(".dfy").removesuffix("_no_hints")
            yield (
                place,
                row
                | {"task": task, "model": path.name.removesuffix(".gz").removesuffix(".json").removesuffix("_outputs")},
            )
        else:
            raise InputError(f'{place}: DafnyBench\'s outputs have a "test_file", and this has none.')


def _fill_labels(replies: list[PlacedReply], name: Literal["model", "prompt"], default: str) -> None:
    """Label the replies that have no label. Where others have one, an empty cell may mean the one above, or none."""
    given = {reply.row[name] for reply in replies} - {""}
    for place, row, failure in replies:
        # A request that failed in a batch names no model.
        if not row[name] and given and not (failure and len(given) == 1):
            raise InputError(f'{place}: "{name}" is empty, and other rows have one. Fill it in on every row.')
        row[name] = row[name] or next(iter(given), default)


def _doubts(path: Path, columns: list[str], replies: list[PlacedReply]) -> Iterator[str]:
    rows: list[ReplyRow] = [reply.row for reply in replies]
    unread = [name for name in columns if name not in ("", *COLUMNS)]
    if unread and PUBLISHED.isdisjoint(columns):
        has_model = any(name in columns for name in MODEL)
        pooled = "" if has_model else f' With no "model", every reply counts as the model "{rows[0]["model"]}".'
        yield f"{path}: these columns are not read: {some_of(list(map(repr, unread)))}.{pooled}"
    if failed := [reply.place for reply in replies if reply.failure]:
        yield (
            f"{failed[0]}: there is no reply, in {counted(len(failed), 'row')} in all. Each is a failed call, "
            'and undecided. For a model that answered with nothing, give "stop_reason" as "end_turn".'
        )
    if place := next((reply.place for reply in replies if _has_no_break_space(reply.row["text"])), None):
        yield f"{place}: its code holds a no-break space, which verifiers reject outside comments and strings."


def _has_no_break_space(reply: str) -> bool:
    return "\xa0" in reply and any("\xa0" in block.text for block in fences.blocks(reply) or [fences.answer(reply)])
