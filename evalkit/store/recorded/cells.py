"""Make a reply of one row of a user's file, or say what is wrong with the row."""

import ast
import json
import math
import re
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from evalkit.errors import InputError
from evalkit.models.drafts import Draft
from evalkit.store.rows import ReplyRow
from evalkit.suites.rows import Cells, label

# The names that a column may go by. Of two for a label, the first stands.
TASK = ("task", "problem", "task_id")
MODEL = ("model", "model_name", "model_id")
TEXT = (
    "text",
    "completion",
    "completion_raw",
    "llm_output",
    "model_output",
    "response",
    "reply",
    "generation",
    "generated_text",
)
COLUMNS = (*TASK, *MODEL, *TEXT, "prompt", "sample", "turn", "stage", "stop_reason", "finish_reason", "error")
MAX_COUNT = 10**15
"""Below this, a float holds a whole number exactly."""
UNNUMBERED = -1
"""The sample of a reply whose file gives none, until it is given one."""
WRITTEN_OUT = re.compile(r"""\s*\[?\s*\{\s*(['"])(?:role|content|type|text)\1\s*:|\[['"].*\\n.*['"]\]\Z""")
"""Messages, or a list of texts, that were put in one cell as JSON or as Python prints them."""
NO_ERROR = ("", "none", "false", "0")


class PlacedReply(NamedTuple):
    place: str
    """Where it stands in its file, for messages."""
    row: ReplyRow
    """Its `model` and `prompt` are empty until the whole file has been seen, if it names none."""
    failure: str = ""
    """Why no reply came, if none did."""


def reply_in(place: str, cells: Cells) -> PlacedReply:
    # That is how pandas gives a cell that is empty.
    row = {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in cells.items()}
    if not (task := _first_label(place, row, TASK)):
        raise InputError(f'{place}: "task" is missing.')
    text = _text_in(place, row)
    # vLLM gives a token's number as the stop reason, and other servers a table as the reason for finishing.
    stops = [str(row[name]).strip() for name in ("stop_reason", "finish_reason") if isinstance(row.get(name), str)]
    reply = ReplyRow(
        task=task,
        model=_first_label(place, row, MODEL),
        prompt=label(place, row, "prompt"),
        sample=UNNUMBERED if (sample := _count(place, row, "sample")) is None else sample,
        turn=_count(place, row, "turn") or 0,
        text=sys.intern(text or ""),
        stop_reason=next((stop for stop in stops if stop and not stop.isdecimal()), None),
    )
    if stage := label(place, row, "stage"):
        reply["stage"] = stage
    if not text and (str(row.get("error") or "").lower() not in NO_ERROR or reply["stop_reason"] == "error"):
        return PlacedReply(place, reply, f"the call failed: {row.get('error') or 'no reason given'!s:.500}")
    # Only a stop reason shows that an empty cell is the model's answer.
    return PlacedReply(place, reply, "the file has no reply here" if text is None and not reply["stop_reason"] else "")


def _first_label(place: str, row: Cells, names: tuple[str, ...]) -> str:
    return next(filter(None, (label(place, row, name) for name in names)), "")


def _text_in(place: str, row: Cells) -> str | None:
    if not (names := [name for name in TEXT if name in row]):
        raise InputError(f'{place}: "text" is missing.')
    # A server's whole response may stand beside its text.
    if others := [name for name in names[1:] if row[name] != row[names[0]] and not isinstance(row[name], dict)]:
        raise InputError(f'{place}: either "{names[0]}" or "{others[0]}" may be the reply. Rename the one that is not.')
    value = row[names[0]]
    if isinstance(value, str) and WRITTEN_OUT.match(value):
        value = _parsed_messages(place, value)
    return value if isinstance(value, str | None) else _answer_in(place, value)


def _parsed_messages(place: str, cell: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell.strip())
    raise InputError(f'{place}: "text" starts like a list, and cannot be read as one. Save the table as JSON Lines.')


def _answer_in(place: str, value: object) -> str | None:
    """Return the text of the last of some messages, or of the parts of one message's content."""
    items: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, dict) and ("role" in item or "type" in item) for item in items):
        raise InputError(f'{place}: "text" must be a string or a list of messages, not {value!r:.40}.')
    if not items:
        return None
    if (role := items[-1].get("role", "assistant")) not in ("assistant", "model"):
        raise InputError(f'{place}: the last message of "text" has the role {role!r:.40}, so it is no reply.')
    draft = Draft()
    draft.add_content(items[-1].get("content") if "role" in items[-1] else items)
    return "".join(draft.text) if draft.text else None


def _count(place: str, row: Cells, name: str) -> int | None:
    """A spreadsheet may have written it as 3.0 or 3E+00."""
    if not (text := "" if row.get(name) is None else str(row[name]).strip()):
        return None
    with suppress(ValueError):
        if (number := float(text)).is_integer() and 0 <= number < MAX_COUNT:
            return int(number)
    raise InputError(f'{place}: "{name}" must be a whole number from 0, not {row[name]!r:.40}.')
