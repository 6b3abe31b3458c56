"""The conversations of a run, with each message held once.

A call names either its opening messages or the reply that it follows, so a conversation takes room in proportion to
its length. Rows of format 1, which each repeat the whole conversation, are brought into that form as they are read.
"""

from collections.abc import Mapping, Sequence
from typing import cast

from evalkit.models.prices import most_tokens
from evalkit.models.reply import Messages
from evalkit.store.rows import Call, Key, ReplyRow, StepRow, hash_of, key_of
from evalkit.task import digest


class History:
    def __init__(self, openings: Mapping[str, Messages]) -> None:
        self.openings = dict(openings)
        self.replies: dict[str, ReplyRow] = {}
        """By hash."""
        self._most_tokens: dict[str, int] = {}
        self._latest: dict[Key, ReplyRow] = {}

    def add_opening(self, messages: Messages) -> str:
        """Return the id of the messages that start a conversation."""
        name = digest(messages)[:16]
        self.openings.setdefault(name, messages)
        return name

    def add(self, row: ReplyRow) -> ReplyRow:
        """Take in a reply, after the one that it follows, and return it in format 2."""
        conversation = key_of(row)._replace(turn=0)
        if "messages" in row:
            row = self._linked(row, self._latest.get(conversation))
        name = hash_of(row)
        self.replies[name] = self._latest[conversation] = row
        self._most_tokens[name] = self.most_tokens(row) + most_tokens([_as_message(row)])
        return row

    def messages(self, call: Call) -> Messages:
        """Return the messages of a call. If a line was removed from the folder, they start after the gap."""
        backwards = []
        while (before := self.replies.get(call.get("follows", ""))) and before["turn"] < call["turn"]:
            backwards.append([_as_message(before), *call["added"]])
            call = before
        return [*self._own_messages(call), *(message for some in reversed(backwards) for message in some)]

    def most_tokens(self, call: Call) -> int:
        """Return a bound on the tokens of a call's messages, without spelling them out."""
        return self._most_tokens.get(call.get("follows", ""), 0) + most_tokens(self._own_messages(call))

    def spelt_out(self, row: ReplyRow, steps: Sequence[StepRow] = ()) -> ReplyRow:
        """Return a reply with its `messages` and its whole `transcript`, and without the fields that only link rows."""
        plain = {name: value for name, value in row.items() if name not in ("opening", "follows", "added", "call")}
        if steps:
            said = [one for step in steps for one in (*step["added"], step["message"])] + row.get("transcript", [])
            plain["transcript"] = [{name: one[name] for name in one if name != "native"} for one in said]
        return cast(ReplyRow, plain | ({"messages": self.messages(row)} if was_asked_here(row) else {}))

    def _own_messages(self, call: Call) -> Messages:
        return call.get("added") or call.get("messages") or self.openings.get(call.get("opening", ""), [])

    def _linked(self, row: ReplyRow, before: ReplyRow | None) -> ReplyRow:
        linked = row.copy()
        messages = linked.pop("messages")
        so_far = [*self.messages(before), _as_message(before)] if before and before["turn"] < row["turn"] else []
        if before and so_far and messages[: len(so_far)] == so_far:
            linked["follows"], linked["added"] = hash_of(before), messages[len(so_far) :]
        elif messages:
            linked["opening"] = self.add_opening(messages)
        return linked


def was_asked_here(reply: ReplyRow) -> bool:
    """Return whether evalkit sent the messages that got this reply."""
    return "opening" in reply or "follows" in reply


def _as_message(reply: ReplyRow) -> dict[str, str]:
    # Providers refuse an empty turn.
    return {"role": "assistant", "content": reply["text"] if reply["text"].strip() else "(no answer)"}
