"""What passes between the grid and a model."""

from dataclasses import dataclass
from typing import NamedTuple

from evalkit.prompts import Messages
from evalkit.task import Task

# How providers say that a reply was cut off.
TOKEN_LIMIT = frozenset({"max_tokens", "length", "model_context_window_exceeded"})


class Request(NamedTuple):
    task: Task
    messages: Messages


@dataclass(frozen=True)
class Reply:
    text: str
    """The answer, without reasoning."""
    stop_reason: str | None = None
    """`max_tokens` for a reply that was cut off, `refusal` for one that was declined."""
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None


class GenerationError(Exception):
    """No reply came this time. The sample is a GENERATION_ERROR, and is tried again on resume."""


def is_truncated(stop_reason: str | None) -> bool:
    return (stop_reason or "").lower() in TOKEN_LIMIT
