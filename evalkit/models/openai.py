"""OpenAI's Chat Completions API, which other providers also speak, and its Responses API.

A server may refuse a stream, serve a model only through Responses, or turn out to be Ollama. The call is then made
again in the way that it needs, and so are all later ones.
"""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import openai

from evalkit import fences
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
        model, is_ollama = self.model, False
        body = _settings(model, way.dialect) | {"seed": None if model.seed is None else model.seed + request.sample}

        def add_chunk(draft: Draft, chunk: Json) -> None:
            nonlocal is_ollama
            is_ollama |= chunk.get("system_fingerprint") == OLLAMA
            if is_ollama and request_body(model, _settings(model, "ollama")) != request_body(
                model, _settings(model, way.dialect)
            ):
                raise RejectedError(model.label, "the server is Ollama, which spells its settings otherwise", "")
            add_completion(draft, chunk)

        def send() -> Any:
            shared: Json = {"model": model._name, "stream": way.stream}
            if way.dialect == "responses":
                extra = request_body(model, body | {"store": False})
                return self.sdk.responses.with_streaming_response.create(**shared, input=messages, extra_body=extra)
            extra = request_body(model, body | {"stream_options": {"include_usage": True} if way.stream else None})
            return self.sdk.chat.completions.with_streaming_response.create(
                **shared, messages=messages, extra_body=extra
            )

        messages: Any = request.messages
        add = add_response if way.dialect == "responses" else add_chunk
        reply = Reception(send, add, self.failures).reply_within(model._seconds)
        if is_ollama and reply.input_tokens and reply.input_tokens < request.tokens_so_far:
            raise TooLongError("Ollama dropped the oldest messages, which did not fit in its context window")
        return _without_unfinished_thought(reply) if model.thinking and way.dialect == "vllm" else reply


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
    return way._replace(dialect="ollama") if re.match("the server is Ollama", cause) else way


def _without_unfinished_thought(reply: Reply) -> Reply:
    """Return the reply with its text as reasoning, if it was cut off before a mark ended that.

    With no reasoning parser the opening mark is in the prompt, so nothing else shows that the text is only thought.
    """
    if reply.reasoning or not is_truncated(reply.stop_reason) or fences.END_OF_REASONING.search(reply.text):
        return reply
    return replace(reply, text="", reasoning=reply.text)
