"""Read what providers send, in pieces or whole, into a `Reply`. Nothing here needs an SDK."""

from dataclasses import dataclass, field
from typing import Any

from evalkit.models.reply import Reply

type Json = dict[str, Any]

# Anthropic counts what it read from its cache, or wrote to it, apart.
INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
RESPONSE_ENDINGS = {"completed": "end_turn", "max_output_tokens": "max_tokens", "failed": "error"}


@dataclass
class Draft:
    """The pieces of a reply that have come so far."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    stop_reason: str | None = None
    refused: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    answered_by: str | None = None
    cached_input_tokens: int | None = None
    cache_write_tokens: int | None = None
    events: list[Json] = field(default_factory=list)
    """All that came, if it is being kept. An agent's calls to tools are read from these."""

    def reply(self) -> Reply:
        stop_reason = "refusal" if self.refused else self.stop_reason
        text, reasoning = "".join(self.text), "".join(self.reasoning)
        # A server that does not count may say 0.
        written = self.output_tokens or (None if text or reasoning else self.output_tokens)
        return Reply(
            text,
            stop_reason,
            reasoning,
            self.input_tokens or None,
            written,
            answered_by=self.answered_by,
            cached_input_tokens=self.cached_input_tokens,
            cache_write_tokens=self.cache_write_tokens,
        )

    def add_content(self, content: object) -> None:
        """Add a message's content: text, a part that has a type, or a list of either."""
        if isinstance(content, str):
            self.text.append(content)
        elif isinstance(content, list):
            for part in content:
                self.add_content(part)
        elif isinstance(content, dict):
            thought = Draft()
            thought.add_content(content.get("thinking"))
            self.reasoning += thought.text
            self.add_content(content.get("text") or content.get("refusal"))
            self.refused |= bool(content.get("refusal"))


def add_anthropic(draft: Draft, event: Json) -> None:
    """Add a message of Anthropic's, or an event of its stream. Their parts all give their fields the same names."""
    for part in filter(None, (event.get("message"), event.get("content_block"), event.get("delta"), event)):
        draft.add_content(part.get("content", part))
        draft.stop_reason = part.get("stop_reason") or draft.stop_reason
        draft.answered_by = part.get("model") or draft.answered_by
        usage = _counts(part)
        # A later count is a total, but may leave out the cache's share.
        draft.input_tokens = max(sum(usage.get(name) or 0 for name in INPUT_TOKENS), draft.input_tokens or 0) or None
        draft.output_tokens = usage.get("output_tokens", draft.output_tokens)
        draft.cached_input_tokens = usage.get("cache_read_input_tokens") or draft.cached_input_tokens
        draft.cache_write_tokens = usage.get("cache_creation_input_tokens") or draft.cache_write_tokens


def add_completion(draft: Draft, chunk: Json) -> None:
    """Add a chat completion, or a chunk of one."""
    for choice in chunk.get("choices") or ():
        said = choice.get("delta") or choice.get("message") or choice
        draft.add_content(said.get("content") or {"text": said.get("text"), "refusal": said.get("refusal")})
        draft.add_content({"thinking": said.get("reasoning_content") or said.get("reasoning")})
        draft.refused |= bool(said.get("refusal"))
        draft.stop_reason = choice.get("finish_reason") or draft.stop_reason
    draft.answered_by = chunk.get("model") or draft.answered_by
    if usage := _counts(chunk):
        draft.input_tokens, draft.output_tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
        draft.cached_input_tokens = usage.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
        # Gemini bills its thinking as output, and counts it only in the total.
        if usage.get("total_tokens") and draft.input_tokens is not None:
            draft.output_tokens = max(draft.output_tokens or 0, usage["total_tokens"] - draft.input_tokens)


def add_response(draft: Draft, event: Json) -> None:
    """Add a response of OpenAI's Responses API, or an event of its stream, whose last holds the response whole."""
    response = event.get("response", event)
    if response.get("status") not in ("completed", "incomplete", "failed"):
        return
    for item in response.get("output") or ():
        if item.get("type") == "reasoning":
            draft.add_content({"thinking": item.get("content") or item.get("summary")})
        else:
            draft.add_content(item.get("content"))
    ending = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    draft.stop_reason, draft.answered_by = RESPONSE_ENDINGS.get(ending, ending), response.get("model")
    usage = _counts(response)
    draft.input_tokens, draft.output_tokens = usage.get("input_tokens"), usage.get("output_tokens")
    draft.cached_input_tokens = usage.get("cached_tokens")


def _counts(body: Json) -> dict[str, int]:
    """Return those of the token counts that are whole numbers, however they are written."""
    usage = body.get("usage") or {}
    of_input = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    counts = {name: str(count).removesuffix(".0") for name, count in (of_input | usage).items()}
    return {name: int(count) for name, count in counts.items() if count.isdecimal()}
