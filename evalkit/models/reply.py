"""What passes between the grid and a model, in the same words for every provider."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from evalkit import fences
from evalkit.task import Task
from evalkit.verdict import UNDECIDED, Category, Diagnostic, Verdict

type Messages = list[dict[str, str]]
"""A chat: each message has a `role` and its `content`."""

SYNONYMS = {"stop": "end_turn", "stop_sequence": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
EXPLANATIONS = {"refusal": "the model refused to answer", "empty": "the answer is empty"}


class Request(NamedTuple):
    task: Task
    messages: Messages
    sample: int = 0
    tokens_so_far: int = 0
    """The tokens of the turns before this one, as the server counted them. It must read at least as many now."""


@dataclass(frozen=True)
class Reply:
    """What a model answered. A function that serves as a model may return one, to say more than text can.

    Attributes:
        text: The answer, without reasoning.
        stop_reason: Why it ended: "end_turn", "max_tokens" if it was cut off, or "refusal" if the model declined.
        reasoning: What the model thought before it answered. It is stored, but not graded.
        input_tokens: The tokens of the prompt, if known. The cost of the call is worked out from both counts.
        output_tokens: The tokens that the model wrote, if known.
        answered_by: The name that the server gave for the model that answered, if it gave one.
    """

    text: str
    stop_reason: str | None = None
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    answered_by: str | None = field(default=None, kw_only=True)


def normalise_reply(reply: Reply) -> Reply:
    """Return the reply with inline reasoning moved out of the answer, and one name for each way to stop."""
    text, reasoning = reply.text, reply.reasoning
    if not reasoning and (rest := fences.answer(text).text) != text:
        thought = text.removesuffix(rest).removesuffix("</think>")
        text, reasoning = rest.lstrip(), thought.strip().removeprefix("<think>").lstrip()
    stop_reason = SYNONYMS.get(reply.stop_reason or "", reply.stop_reason)
    if stop_reason in (None, "end_turn") and not text.strip():
        stop_reason = "empty"
    return replace(reply, text=text, reasoning=reasoning, stop_reason=stop_reason)


def add_refusal_note(verdict: Verdict, reply: Mapping[str, Any]) -> Verdict:
    """Return a failed verdict with a first diagnostic that says so, if the reply was refused or empty.

    The grader sees only text, so it cannot tell a refusal or silence from an answer with no code.
    """
    stop_reason = reply.get("stop_reason") or ""
    message = EXPLANATIONS.get(SYNONYMS.get(stop_reason, stop_reason))
    if message is None or verdict.passed or verdict.category in UNDECIDED:
        return verdict
    kept = tuple(diagnostic for diagnostic in verdict.diagnostics if diagnostic.message != message)
    others = () if verdict.category is Category.EMPTY_OR_NO_CODE else kept
    return replace(verdict, diagnostics=(Diagnostic(kind=verdict.category, message=message), *others))
