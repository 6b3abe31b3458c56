"""An agent's messages in each protocol: read from what came, and written for what is sent.

A message keeps under `native` what its provider must get back unchanged, such as thinking blocks with their
signatures. Arguments that are not JSON go back as an empty object, since servers refuse them.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from typing import Any

from evalkit.models.drafts import Json
from evalkit.models.reply import Message, Messages

# Servers send reasoning under one of these, and some refuse a call to a tool that comes back without it.
REASONING_FIELDS = ("reasoning_content", "reasoning")


def read_anthropic(events: Iterable[Json]) -> Message:
    blocks: dict[int, Json] = {}
    for event in events:
        if event.get("type") == "message":
            blocks = dict(enumerate(event["content"]))
        elif event.get("type") == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif event.get("type") == "content_block_delta":
            _join(
                blocks.setdefault(event["index"], {}), event["delta"], ("text", "thinking", "signature", "partial_json")
            )
    calls = []
    for block in blocks.values():
        if block.get("type") == "tool_use":
            arguments = block.pop("partial_json", "") or json.dumps(block.get("input", {}))
            block["input"] = _as_object(arguments)
            calls.append({"id": block["id"], "name": block["name"], "arguments": arguments})
    # Anthropic sends blocks of white space alone, and refuses them.
    return {"tool_calls": calls, "native": [block for block in blocks.values() if block.get("text", "…").strip()]}


def write_anthropic(messages: Messages) -> Messages:
    """Return the conversation, with a mark at its end up to which the next step may read it from the cache."""
    written: Messages = []
    for is_result, some in groupby(messages, key=lambda message: message["role"] == "tool"):
        if is_result:
            written.append({"role": "user", "content": [_anthropic_result(one) for one in some]})
        else:
            written += [
                {"role": one["role"], "content": one.get("native") or [{"type": "text", "text": one["content"]}]}
                for one in some
            ]
    *earlier, last = written[-1]["content"]
    written[-1]["content"] = [*earlier, last | {"cache_control": {"type": "ephemeral"}}]
    # Arguments may hold half of a surrogate pair, which cannot be sent.
    return list(json.loads(json.dumps(written, ensure_ascii=False).encode(errors="replace")))


def _anthropic_result(message: Message) -> Json:
    result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}
    return result | ({"is_error": True} if message.get("is_error") else {})


def read_completion(events: Iterable[Json], text: str, step: int) -> Message:
    native: Json = {"role": "assistant", "content": text or None}
    calls: list[Json] = []
    for choice in (choice for event in events for choice in event.get("choices") or ()):
        said = choice.get("delta") or choice.get("message") or {}
        _join(native, said, REASONING_FIELDS)
        for detail in said.get("reasoning_details") or ():
            _add_detail(native.setdefault("reasoning_details", []), detail)
        for piece in said.get("tool_calls") or ():
            call = _call_for(calls, piece)
            call |= {name: piece[name] for name in ("id", "extra_content") if piece.get(name)}
            function = piece.get("function") or {}
            call["function"]["name"] = function.get("name") or call["function"]["name"]
            arguments = function.get("arguments") or ""
            call["function"]["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
    for number, call in enumerate(calls):
        call.pop("index")
        call.setdefault("id", f"call_{step}_{number}")
    plain = [{"id": call["id"], **call["function"]} for call in calls]
    for call in calls:
        call["function"]["arguments"] = _valid(call["function"]["arguments"])
    return {"tool_calls": plain, "native": [native | ({"tool_calls": calls} if calls else {})]}


def _call_for(calls: list[Json], piece: Json) -> Json:
    """Return the call that a piece belongs to. Gemini gives every call the same index, so a new id starts one too."""
    for call in reversed(calls):
        is_whole = piece.get("index") is None and (piece.get("function") or {}).get("name")
        if (
            call["index"] == piece.get("index")
            and (piece.get("id") or call.get("id")) == call.get("id")
            and not is_whole
        ):
            return call
    calls.append({"index": piece.get("index"), "type": "function", "function": {"name": "", "arguments": ""}})
    return calls[-1]


def _add_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams the text of one piece of reasoning in parts, and its signature last."""
    last = details[-1] if details else {}
    if piece.get("type") == last.get("type") == "reasoning.text" and piece.get("index") == last.get("index"):
        _join(last, piece, ("text", "signature"))
    else:
        details.append(dict(piece))


def write_completion(messages: Messages) -> Messages:
    plain = [{name: one[name] for name in one if name != "is_error"} for one in messages]
    return [item for message in plain for item in message.get("native", [message])]


def read_response(events: Iterable[Json]) -> Message:
    *_, items = (
        [],
        *(response["output"] for event in events if (response := event.get("response", event)).get("output")),
    )
    calls = [item for item in items if item.get("type") == "function_call"]
    plain = [{"id": call["call_id"], "name": call["name"], "arguments": call["arguments"]} for call in calls]
    return {"tool_calls": plain, "native": items}


def write_response(messages: Messages) -> Messages:
    written: Messages = []
    for message in messages:
        if message["role"] == "tool":
            written.append(
                {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
            )
        else:
            written += message.get("native", [message])
    return written


def has_response_items(messages: Messages) -> bool:
    """Return whether earlier steps were taken through the Responses API."""
    return any(item.get("type") == "function_call" for message in messages for item in message.get("native", ()))


def _join(whole: Json, piece: Json, names: Iterable[str]) -> None:
    for name in names:
        if isinstance(piece.get(name), str):
            whole[name] = (whole.get(name) or "") + piece[name]


def _as_object(arguments: str) -> Any:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(arguments), dict):
            return parsed
    return {}


def _valid(arguments: str) -> str:
    return arguments if _as_object(arguments) else "{}"
