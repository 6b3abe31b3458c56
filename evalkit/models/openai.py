"""OpenAI's Chat Completions API, which other providers also speak, and its Responses API.

A server may refuse a stream, serve a model only through Responses, or turn out to be Ollama. The call is then made
again in the way that it needs, and so are all later ones.
"""

from dataclasses import replace
from typing import NamedTuple

import openai

from evalkit import fences
from evalkit.models import tool_calls
from evalkit.models.agent import TOOL
from evalkit.models.drafts import Draft, Json, add_completion, add_response
from evalkit.models.endpoint import NO_KEY, Endpoint
from evalkit.models.failures import NEEDS_RESPONSES, REFUSES_STREAM, FailureReader, RejectedError, TooLongError
from evalkit.models.model import Model, request_body
from evalkit.models.receiving import Reception
from evalkit.models.reply import Reply, Request
from evalkit.notices import tell
from evalkit.verdict import is_truncated

OLLAMA = "fp_ollama"
"""The `system_fingerprint` of all that Ollama sends."""
IS_OLLAMA = "the server is Ollama, which spells its settings otherwise"


class Way(NamedTuple):
    """How to ask."""

    dialect: str
    """A provider, "ollama" or "responses"."""
    stream: bool


class Client:
    def __init__(self, model: Model, endpoint: Endpoint) -> None:
        self.model = model
        self.failures = FailureReader(model.label, endpoint)
        self.way = Way("responses" if endpoint.base.endswith("/responses") else str(model._provider), model.stream)
        self.sdk = openai.OpenAI(
            api_key=endpoint.key or NO_KEY,
            base_url=endpoint.base.removesuffix("/responses"),
            default_headers=endpoint.headers,
            default_query=endpoint.query,
            max_retries=0,
            timeout=openai.Timeout(model._seconds, connect=10),
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        if not (model._provider == "openai" and endpoint.is_own):
            self.sdk.organization = self.sdk.project = None

    def __call__(self, request: Request) -> Reply:
        way = self.way
        try:
            return self._ask(request, way)
        except RejectedError as error:
            if (better := _way_around(error.cause, way)) == way:
                raise
            if self.way == way:
                self.way = better
                tell(
                    f"{self.model.label}: {error.cause.rstrip('.')}. It is asked in the way that it needs from now on."
                )
        return self(request)

    def _ask(self, request: Request, way: Way) -> Reply:
        model = self.model
        seed = None if model.seed is None else model.seed + request.sample
        settings = _settings(model, way.dialect) | {"seed": seed}
        if way.dialect == "responses" or tool_calls.has_response_items(request.messages):
            return self._ask_for_response(request, _settings(model, "responses") | {"seed": seed}, way)
        reply = self._ask_for_completion(request, settings, way)
        return _without_unfinished_thought(reply) if model.thinking and way.dialect == "vllm" else reply

    def _ask_for_response(self, request: Request, settings: Json, way: Way) -> Reply:
        model, api = self.model, self.sdk.responses.with_streaming_response
        named: Json = {"model": model._name, "stream": way.stream, "input": tool_calls.write_response(request.messages)}
        if model.agent:
            # Nothing is stored at OpenAI, so the reasoning has to travel with the conversation.
            named |= {"tools": [{"type": "function", **TOOL}], "include": ["reasoning.encrypted_content"]}
        extra = request_body(model, settings | {"store": False})
        reception = Reception(lambda: api.create(**named, extra_body=extra), add_response, self.failures, model.agent)
        reply = reception.reply_within(model._seconds)
        return replace(reply, transcript=[tool_calls.read_response(reception.draft.events)]) if model.agent else reply

    def _ask_for_completion(self, request: Request, settings: Json, way: Way) -> Reply:
        model, api, is_ollama = self.model, self.sdk.chat.completions.with_streaming_response, False
        named: Json = {
            "model": model._name,
            "stream": way.stream,
            "messages": tool_calls.write_completion(request.messages),
        }
        named |= {"tools": [{"type": "function", "function": TOOL}]} if model.agent else {}
        extra = request_body(model, settings | {"stream_options": {"include_usage": True} if way.stream else None})
        as_sent, for_ollama = (request_body(model, _settings(model, dialect)) for dialect in (way.dialect, "ollama"))

        def add_chunk(draft: Draft, chunk: Json) -> None:
            nonlocal is_ollama
            is_ollama |= chunk.get("system_fingerprint") == OLLAMA
            if is_ollama and as_sent != for_ollama:
                raise RejectedError(model.label, IS_OLLAMA, "")
            add_completion(draft, chunk)

        reception = Reception(lambda: api.create(**named, extra_body=extra), add_chunk, self.failures, model.agent)
        reply = reception.reply_within(model._seconds)
        if is_ollama and reply.input_tokens and reply.input_tokens < request.tokens_so_far:
            raise TooLongError("Ollama dropped the oldest messages, which did not fit in its context window")
        if not model.agent:
            return reply
        return replace(
            reply, transcript=[tool_calls.read_completion(reception.draft.events, reply.text, len(request.messages))]
        )


def _settings(model: Model, dialect: str) -> Json:
    """Return a model's settings as one kind of server spells them. Most ignore another spelling without a word."""
    thinking, effort = model.thinking, model.effort
    if dialect == "deepseek":
        own: Json = {"thinking": None if thinking is None else {"type": "enabled" if thinking else "disabled"}}
    elif dialect == "vllm":
        # Chat templates differ in the name of the switch, and pass over a name that they do not know.
        own = {
            "chat_template_kwargs": None if thinking is None else {"enable_thinking": thinking, "thinking": thinking}
        }
    else:
        own = {}
        if effort is None and thinking is not None:
            effort = "medium" if thinking else "none"
    own |= {"reasoning": effort and {"effort": effort}} if dialect == "responses" else {"reasoning_effort": effort}
    limit = {"openai": "max_completion_tokens", "responses": "max_output_tokens"}.get(dialect, "max_tokens")
    return own | {limit: model.max_tokens, "temperature": model.temperature, "top_p": model.top_p}


def _way_around(cause: str, way: Way) -> Way:
    """Return the way to ask that a rejection calls for, which is `way` itself if there is no other."""
    if REFUSES_STREAM.search(cause):
        return way._replace(stream=False)
    if NEEDS_RESPONSES.search(cause):
        return way._replace(dialect="responses")
    return way._replace(dialect="ollama") if cause == IS_OLLAMA else way


def _without_unfinished_thought(reply: Reply) -> Reply:
    """Return the reply with its text as reasoning, if it was cut off before a mark ended that.

    With no reasoning parser the opening mark is in the prompt, so nothing else shows that the text is only thought.
    """
    if reply.reasoning or not is_truncated(reply.stop_reason) or fences.END_OF_REASONING.search(reply.text):
        return reply
    return replace(reply, text="", reasoning=reply.text)
