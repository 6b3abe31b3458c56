"""Read the lines of OpenAI's and Anthropic's batch results. A request's `custom_id` names its task."""

import re
from collections.abc import Callable, Container
from typing import cast

from evalkit.errors import InputError
from evalkit.models.drafts import Draft, Json, add_anthropic, add_completion, add_response
from evalkit.models.reply import fields_of
from evalkit.store.recorded.cells import UNNUMBERED, PlacedReply
from evalkit.store.rows import Key, ReplyRow
from evalkit.suites.rows import Cells, label

NUMBERED = re.compile(r"(?P<task>.+?)[-_:#/]+(?:sample[-_]?)?(?P<sample>[0-9]{1,9})")
"""Ids must be unique, so those of a task's samples end in a number."""


def is_batch_result(row: Cells) -> bool:
    return "custom_id" in row and any(isinstance(row.get(name), dict) for name in ("result", "response", "error"))


def replies_in(place: str, row: Cells) -> list[PlacedReply]:
    """Return the reply of a line, or one for each choice if several were asked for."""
    key = Key(label(place, row, "custom_id"), "", "", UNNUMBERED).fields()
    try:
        replies = [fields_of(draft.reply()) for draft in _drafts(row)]
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{place}: this is not a batch result as OpenAI or Anthropic writes it.") from None
    if not replies:
        cause = row.get("error") or row.get("result") or row.get("response")
        return [
            PlacedReply(
                place, cast(ReplyRow, {**key, "text": "", "stop_reason": None}), f"the request failed: {cause!s:.500}"
            )
        ]
    rows = ({**key, **reply, "model": label(place, reply, "answered_by")} for reply in replies)
    return [PlacedReply(place, cast(ReplyRow, one)) for one in rows]


def name_task(row: ReplyRow, tasks: Container[str]) -> None:
    """Split an id such as "p2_max-3" into a task and a sample, unless it is itself the name of a task."""
    if row["task"] not in tasks and (found := NUMBERED.fullmatch(row["task"])) and found["task"] in tasks:
        row["task"], row["sample"] = found["task"], int(found["sample"])


def _drafts(row: Cells) -> list[Draft]:
    add: Callable[[Draft, Json], None]
    if result := row.get("result"):
        add, bodies = add_anthropic, [result["message"]] if result["type"] == "succeeded" else []
    else:
        body: Json = (row.get("response") or {}).get("body") or {}
        if "output" in body and not body.get("error"):
            add, bodies = add_response, [body]
        else:
            choices = body.get("choices") or []
            # The tokens are counted for all choices together.
            shared = body if len(choices) == 1 else body | {"usage": None}
            add, bodies = add_completion, [shared | {"choices": [choice]} for choice in choices]
    drafts = [Draft() for _ in bodies]
    for draft, one in zip(drafts, bodies, strict=True):
        add(draft, one)
    return drafts
