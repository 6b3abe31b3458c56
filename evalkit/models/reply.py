"""What passes between the grid and a model, in the same words for every provider."""

import json
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

from evalkit import fences
from evalkit.models.feedback import Verifier
from evalkit.task import Task
from evalkit.verdict import UNDECIDED, Category, Diagnostic, Verdict

type Message = dict[str, Any]
"""It has a `role` and its `content`. An agent's may have `tool_calls`, each with an `id`, a `name` and its `arguments`
as JSON, and then a message with the role `tool` answers each by its `tool_call_id`."""

type Messages = list[Message]

COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_tokens", "steps")
ALWAYS_STORED = ("text", "stop_reason", "reasoning", "input_tokens", "output_tokens", "answered_by")
SYNONYMS = {"stop": "end_turn", "stop_sequence": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
EXPLANATIONS = {"refusal": "the model refused to answer", "empty": "the answer is empty"}


class Request(NamedTuple):
    task: Task
    messages: Messages
    verifier: Verifier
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
        cached_input_tokens: Those of the input tokens that were read from a prompt cache.
        cache_write_tokens: Those that were written to one.
        cost: What it cost, if that is known without the model's prices.
        steps: The calls that an agent made. For a function, the default is the number of its calls to `verify`.
        transcript: The messages of an agent's work. For a function, the default is its calls to `verify`.
    """

    text: str
    stop_reason: str | None = None
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    _: KW_ONLY
    answered_by: str | None = None
    cached_input_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: float | None = None
    steps: int | None = None
    transcript: Messages = field(default_factory=list)


def verify_messages(number: int, program: str, report: str) -> Messages:
    """Return a call to the verifier and its answer, for a transcript."""
    call = {"id": f"call_{number}", "name": "verify", "arguments": json.dumps({"program": program})}
    asking = {"role": "assistant", "content": "", "tool_calls": [call]}
    return [asking, {"role": "tool", "tool_call_id": call["id"], "content": report}]


def fields_of(reply: Reply) -> dict[str, Any]:
    """Return a reply as a run folder holds it. A user's counts may be in NumPy's types, or no numbers."""
    fields = vars(normalise_reply(reply)) | {name: _plain_number(getattr(reply, name), int) for name in COUNTS}
    fields["cost"] = _plain_number(reply.cost, float)
    given = reply.transcript if isinstance(reply.transcript, list) else [reply.transcript]
    listed = json.loads(json.dumps(given, default=str, skipkeys=True))
    fields["transcript"] = [
        one if isinstance(one, dict) else {"role": "assistant", "content": str(one)} for one in listed
    ]
    return {
        name: value
        for name, value in fields.items()
        if name in ALWAYS_STORED or value or (name == "cost" and value == 0)
    }


def _plain_number(value: Any, kind: type[float]) -> float | None:
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    return kind(value) if is_number and 0 <= value < math.inf else None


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
