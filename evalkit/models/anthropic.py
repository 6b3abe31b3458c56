"""Anthropic's Messages API, as a stream or in a batch."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import anthropic
import httpx2

from evalkit.models import tool_calls
from evalkit.models.agent import TOOL
from evalkit.models.claude import claude_named
from evalkit.models.drafts import Draft, Json, add_anthropic
from evalkit.models.endpoint import NO_KEY, Endpoint, origin
from evalkit.models.failures import FailureReader
from evalkit.models.model import Model, request_body
from evalkit.models.receiving import Reception
from evalkit.models.reply import Messages, Reply, Request
from evalkit.models.settings import MIN_THINKING_TOKENS


class Client:
    def __init__(self, model: Model, endpoint: Endpoint) -> None:
        self.model, self.endpoint = model, endpoint
        self.failures = FailureReader(model.label, endpoint)
        bearer = endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN"
        self.sdk = anthropic.Anthropic(
            api_key=None if bearer else endpoint.key or NO_KEY,
            auth_token=endpoint.key if bearer else None,
            base_url=endpoint.base,
            default_headers=_headers(endpoint),
            default_query=endpoint.query,
            max_retries=0,
            timeout=anthropic.Timeout(model._seconds, connect=10),
            http_client=anthropic.DefaultHttpxClient(follow_redirects=False),
        )

    def __call__(self, request: Request) -> Reply:
        body = self._body(request.messages)
        # The SDK has no argument for some settings that older models still take.
        named: Json = {name: body.pop(name) for name in ("model", "max_tokens", "messages")} | {
            "stream": self.model.stream
        }
        api = self.sdk.messages.with_streaming_response
        reception = Reception(
            lambda: api.create(**named, extra_body=body), add_anthropic, self.failures, self.model.agent
        )
        reply = reception.reply_within(self.model._seconds)
        return (
            replace(reply, transcript=[tool_calls.read_anthropic(reception.draft.events)])
            if self.model.agent
            else reply
        )

    def submit(self, requests: Mapping[str, Messages]) -> str:
        """Start a batch, and return its id."""
        entries: Any = [{"custom_id": name, "params": self._body(messages)} for name, messages in requests.items()]
        with self.failures.translate_errors():
            return self.sdk.messages.batches.create(requests=entries).id

    def batches_since(self, moment: float, size: int) -> list[str]:
        """Return the ids of the batches of `size` requests that were made at or after the Unix time `moment`."""
        found = []
        with self.failures.translate_errors():
            for batch in self.sdk.messages.batches.list(limit=100):
                if batch.created_at.timestamp() < moment:
                    break
                if sum(batch.request_counts.model_dump().values()) == size:
                    found.append(batch.id)
        return found

    def results(self, batch_id: str) -> dict[str, Reply | Exception] | None:
        """Return the reply or the error of each request, or None until the batch has ended."""
        with self.failures.translate_errors():
            batch = self.sdk.messages.batches.retrieve(batch_id)
            if batch.processing_status != "ended":
                return None
            # The SDK's own method would take the key to whatever address the server names.
            url = batch.results_url or ""
            if origin(url) != origin(self.endpoint.address):
                url = f"/v1/messages/batches/{batch_id}/results"
            lines = self.sdk.get(url, cast_to=httpx2.Response).content.splitlines()
            rows = (json.loads(line) for line in lines if line)
            return {row["custom_id"]: self._reply_or_error(row["result"]) for row in rows}

    def _reply_or_error(self, result: dict[str, Any]) -> Reply | Exception:
        if result["type"] != "succeeded":
            return self.failures.error_for(result.get("error") or f"the request {result['type']} in its batch")
        draft = Draft()
        add_anthropic(draft, result["message"])
        return draft.reply()

    def _body(self, messages: Messages) -> Json:
        """Return the body of a request for these messages, with only the settings that the model has."""
        model = self.model
        body: Json = {
            "model": model._name,
            "max_tokens": model.max_tokens,
            "system": "\n\n".join(one["content"] for one in messages if one["role"] == "system") or None,
            "messages": [one for one in messages if one["role"] != "system"],
            "thinking": _thinking(model),
            "output_config": model.effort and {"effort": model.effort},
            "temperature": model.temperature,
            "top_p": model.top_p,
        }
        if model.agent:
            tool = {"name": TOOL["name"], "description": TOOL["description"], "input_schema": TOOL["parameters"]}
            body |= {"tools": [tool], "messages": tool_calls.write_anthropic(body["messages"])}
        return request_body(model, body)


def _thinking(model: Model) -> Json | None:
    """Return the setting for thinking. Newer models leave their reasoning out unless it is asked for."""
    claude = claude_named(model._name)
    if model.thinking is None and not claude.thinks_by_default:
        return None
    if model.thinking is False:
        return {"type": "disabled"}
    if model.thinking in (None, True) and claude.thinks_adaptively:
        return {"type": "adaptive", "display": "summarized"}
    half = max((model.max_tokens or 0) // 2, MIN_THINKING_TOKENS)
    return {"type": "enabled", "budget_tokens": half if model.thinking is True else model.thinking}


def _headers(endpoint: Endpoint) -> dict[str, Any]:
    """The SDK sends ANTHROPIC_CUSTOM_HEADERS to any address, and they may hold a secret."""
    lines = [] if endpoint.is_own else os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    return {line.partition(":")[0].strip(): anthropic.Omit() for line in lines if ":" in line} | endpoint.headers
