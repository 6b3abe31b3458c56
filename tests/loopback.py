"""A scripted server on the loopback interface that speaks Anthropic's and OpenAI's protocols, with streams and batches."""

import json
import os
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest

import evalkit

BATCHES = "/v1/messages/batches"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 50
KEYS = {name: f"secret-of-{name}-0123" for name in ("anthropic", "openai", "deepseek", "vllm")}


@dataclass
class Answer:
    text: str = "No idea."
    reasoning: str = ""
    stop: str | None = None
    refusal: str = ""
    calls: tuple = ()
    """Calls to tools: each a name and its arguments, as text."""
    fault: str | None = None
    """Halfway, `cut` drops the connection, `eof` ends it cleanly and `event` sends an error. `late` cuts at the end."""


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    kind: str = "api_error"
    headers: dict = field(default_factory=dict)

    @property
    def body(self):
        return {"type": "error", "error": {"type": self.kind, "message": self.message}}


@dataclass
class Raw:
    """A body exactly as given: a stream of these events, or else this value whole."""

    body: object
    status: int = 200
    content_type: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Stall:
    """No end ever comes. If it `trickles`, comments keep the connection busy."""

    trickles: bool = False


class Call(NamedTuple):
    path: str
    headers: dict
    body: dict


class Server(ThreadingHTTPServer):
    """A call gets the next outcome in `script`, and when that is empty, what `respond` makes of its body."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.respond = deque(), lambda body: Answer()
        self.calls, self.delivered = [], []
        self.batches, self.submissions = {}, deque()
        self.batches_end, self.polled = True, threading.Event()
        self.results_at = self.url
        self.outages = deque()
        """A Failure for each of the next requests that read a batch."""
        self.lock, self.closing = threading.Lock(), False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests kill their clients."""

    def outcome(self, body):
        with self.lock:
            scripted = self.script.popleft() if self.script else None
        return scripted or self.respond(body)

    def batch(self, name):
        created, results = self.batches[name]
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": name,
            "type": "message_batch",
            "created_at": created,
            "processing_status": "ended" if self.batches_end else "in_progress",
            "request_counts": counts | {"processing": len(results)},
            "results_url": f"{self.results_at}{BATCHES}/{name}/results" if self.batches_end else None,
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.append(Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        if self.path == BATCHES:
            self.submit(body["requests"])
        elif isinstance(outcome := self.server.outcome(body), Failure):
            self.send(outcome.body, outcome.status, outcome.headers)
        elif isinstance(outcome, Raw):
            is_stream = isinstance(outcome.body, tuple)
            data = "".join(f"data: {json.dumps(one)}\r\n\r\n" for one in outcome.body) if is_stream else outcome.body
            kind = outcome.content_type or ("text/event-stream" if is_stream else "application/json")
            self.send(data, outcome.status, {"content-type": kind, **outcome.headers})
        elif isinstance(outcome, Stall):
            self.stall(outcome)
        elif body.get("stream"):
            self.stream(outcome, body)
        else:
            self.send(result(outcome)["message"] if self.path == "/v1/messages" else completion(outcome.text))

    def stall(self, outcome):
        if outcome.trickles:
            self.send_response(200)
            self.end_headers()
        while not self.server.closing:
            time.sleep(0.02)
            self.wfile.write(b": still here\n\n" * outcome.trickles)

    def do_GET(self):
        server = self.server
        server.polled.set()
        name, _, results = self.path.partition("?")[0].removeprefix(BATCHES).strip("/").partition("/")
        if server.outages:
            self.send((failure := server.outages.popleft()).body, failure.status)
        elif not name:
            self.send({"data": [server.batch(name) for name in reversed(server.batches)], "has_more": False})
        elif name not in server.batches:
            self.send(Failure(404, "no such batch", "not_found_error").body, 404)
        elif results:
            self.send("".join(json.dumps(row) + "\n" for row in reversed(server.batches[name][1])))
        else:
            self.send(server.batch(name))

    def submit(self, requests):
        """`submissions` scripts a Failure, or "lost" for a batch that is accepted and whose id never arrives."""
        server = self.server
        fault = server.submissions.popleft() if server.submissions else None
        if isinstance(fault, Failure):
            self.send(fault.body, fault.status, fault.headers)
            return
        name = f"msgbatch_{len(server.batches)}"
        results = [{"custom_id": one["custom_id"], "result": result(server.outcome(one["params"]))} for one in requests]
        server.batches[name] = datetime.now(UTC).isoformat(), results
        if fault == "lost":
            self.close_connection = True
        else:
            self.send(server.batch(name))

    def send(self, body, status=200, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def stream(self, answer, body):
        anthropic = self.path == "/v1/messages"
        opening, closing = anthropic_events(answer) if anthropic else openai_events(answer, self.path)
        endings = {None: closing, "late": closing[:-1], "event": [Failure(529, kind="overloaded_error").body]}
        if answer.fault in (None, "late"):
            self.server.delivered.append(body)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in opening + endings.get(answer.fault, []):
            name = f"event: {event['type']}\n" if anthropic else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if answer.fault in ("cut", "late"):
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


def message(content, stop, output_tokens):
    usage = {"input_tokens": INPUT_TOKENS - 30, "cache_read_input_tokens": 30, "cache_creation_input_tokens": None}
    fields = {"id": "msg", "type": "message", "role": "assistant", "model": "m", "content": content}
    return fields | {"stop_reason": stop, "usage": usage | {"output_tokens": output_tokens}}


def result(outcome):
    if outcome == "expired":
        return {"type": "expired"}
    if isinstance(outcome, Failure):
        return {"type": "errored", "error": outcome.body}
    blocks = [{"type": "thinking", "thinking": outcome.reasoning}, {"type": "text", "text": outcome.text}]
    return {"type": "succeeded", "message": message(blocks, outcome.stop or "end_turn", OUTPUT_TOKENS)}


def completion(content, stop="stop", **more):
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return {"choices": [{"message": {"content": content}, "finish_reason": stop}], "usage": usage} | more


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def anthropic_events(answer):
    events = [{"type": "message_start", "message": message([], None, 1)}]
    for index, (kind, text) in enumerate([("thinking", answer.reasoning), ("text", answer.text)]):
        events.append({"type": "content_block_start", "index": index, "content_block": {"type": kind, kind: ""}})
        for half in halves(text):
            events.append(
                {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", kind: half}}
            )
        events.append({"type": "content_block_stop", "index": index})
        if kind == "thinking" and text:
            signature = {"type": "signature_delta", "signature": f"signed {text}"}
            events.insert(-1, {"type": "content_block_delta", "index": index, "delta": signature})
    for index, (name, arguments) in enumerate(answer.calls, 2):
        block = {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": {}}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        for half in halves(arguments):
            delta = {"type": "input_json_delta", "partial_json": half}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    stop = answer.stop or ("tool_use" if answer.calls else "end_turn")
    delta = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    return events[:-2], [*events[-2:], {"type": "message_delta", **delta}, {"type": "message_stop"}]


def openai_events(answer, path):
    def chunk(delta, stop=None):
        return {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": stop}]}

    first, second = halves(answer.text)
    thought = {"reasoning" if path.startswith("/vllm") else "reasoning_content": answer.reasoning or None}
    usage = {"choices": [], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}}
    opening = [chunk({"role": "assistant", "content": None, **thought}), chunk({"content": first})]
    rest = chunk({"content": second, "refusal": answer.refusal or None})
    calls = []
    for index, (name, arguments) in enumerate(answer.calls):
        calls.append({"index": index, "id": f"call_{index}", "type": "function", "function": {"name": name}})
        calls += [{"index": index, "function": {"arguments": half}} for half in halves(arguments)]
    stop = answer.stop or ("tool_calls" if calls else "stop")
    return opening, [rest, *(chunk({"tool_calls": [call]}) for call in calls), chunk({}, stop), usage, "[DONE]"]


@pytest.fixture
def server(monkeypatch):
    """Every provider's address points here, with made-up keys and no backoff."""
    for name in list(os.environ):
        if name.upper().startswith(tuple(map(str.upper, KEYS))) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setattr("evalkit.models.retries.BACKOFF", lambda state: 0)
    monkeypatch.setattr("evalkit.grid.batches.FIRST_POLL", 0.01)
    with Server() as server:
        for name, key in KEYS.items():
            monkeypatch.setenv(f"{name.upper()}_API_KEY", key)
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url + ("" if name == "anthropic" else f"/{name}"))
        yield server


@pytest.fixture
def go(server, tmp_path):
    """Run these models on one task, into `tmp_path / "run"`."""

    def run(*models, call=evalkit.run, **settings):
        return call("core", models, **{"problems": ["p2_max"], "out": tmp_path / "run", "progress": False} | settings)

    return run


def verifying(*programs, **more):
    """An answer that sends each program to the tool."""
    return Answer("", calls=tuple(("verify", json.dumps({"program": program})) for program in programs), **more)


def rows(folder, name):
    path = Path(folder, name)
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
