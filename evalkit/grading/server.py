"""Serve verdicts and rewards over HTTP. One bad item fails alone, and what is past a limit is refused at once."""

import asyncio
import hmac
import ipaddress
import json
import os
import socket
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from evalkit.errors import InputError, ToolchainError, suggest
from evalkit.grading.grader import Grader
from evalkit.grading.protocol import MAX_BYTES, MAX_ITEMS, TOKEN_VARIABLE, Result, result_of
from evalkit.task import Task
from evalkit.verdict import Category, new_failure

MAX_QUEUED_ITEMS = 4096
MAX_QUEUED_BYTES = 512 << 20
MIN_TOKEN_LENGTH = 16


class Service:
    """Grades replies to these tasks, and to any task that is sent as text.

    Args:
        grader: The grader, which may stand in front of a cluster.
        tasks: By name.
        listing: What `GET /tasks` answers.
        token: What every request must bear. With none, only requests that name a loopback host are taken.
    """

    def __init__(self, grader: Grader, tasks: Mapping[str, Task], listing: Sequence[object], token: str) -> None:
        self.grader, self.tasks, self.token = grader, tasks, token
        self.listing = json.dumps(listing)
        self._threads = ThreadPoolExecutor(MAX_QUEUED_ITEMS if grader.is_on_a_cluster else grader.threads, "evalkit")
        self._queued_items = self._queued_bytes = 0
        routes = [Route("/grade", self._grade, methods=["POST"]), Route("/tasks", self._list)]
        self.app = Starlette(routes=routes, exception_handlers={HTTPException: _refusal})

    async def _list(self, request: Request) -> Response:
        self._admit(request)
        return Response(self.listing, media_type="application/json")

    async def _grade(self, request: Request) -> Response:
        self._admit(request)
        items, size = await _read_items(request)
        if self._queued_items + len(items) > MAX_QUEUED_ITEMS or self._queued_bytes + size > MAX_QUEUED_BYTES:
            raise HTTPException(
                429, f"the queue is full, with {self._queued_items} items. Try again.", {"retry-after": "1"}
            )
        self._queued_items, self._queued_bytes = self._queued_items + len(items), self._queued_bytes + size
        try:
            loop = asyncio.get_running_loop()
            results = await asyncio.gather(*(loop.run_in_executor(self._threads, self._result, item) for item in items))
        finally:
            self._queued_items, self._queued_bytes = self._queued_items - len(items), self._queued_bytes - size
        return Response(json.dumps(results), media_type="application/json")

    def _admit(self, request: Request) -> None:
        if self.token:
            if not hmac.compare_digest(
                request.headers.get("authorization", "").encode(), f"Bearer {self.token}".encode()
            ):
                raise HTTPException(401, f"send the server's {TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`.")
        elif "origin" in request.headers or not _is_loopback(request.url.hostname or ""):
            # A web page could otherwise reach this server through the user's browser.
            raise HTTPException(403, "with no token, this server answers only programs that call it as localhost.")

    def _result(self, item: object) -> Result:
        try:
            if not isinstance(item, dict):
                raise InputError('an item must be an object with "task" and "reply".')
            task = self._task_of(item)
            verdict = self.grader.grade(task, item.get("reply"), truncated=item.get("truncated") is True)  # type: ignore[arg-type]
            return result_of(verdict, self.grader.reward_of(task, verdict, partial=item.get("partial") is True))
        except (InputError, ToolchainError) as error:
            return result_of(new_failure(Category.VERIFIER_ERROR, str(error)), None) | {"error": str(error)}

    def _task_of(self, item: dict[str, Any]) -> Task | str:
        if not isinstance(task := item.get("task"), str):
            raise InputError('"task" must be the name of a task, or its text.')
        if task in self.tasks:
            if item.get("task_hash", self.tasks[task].hash) != self.tasks[task].hash:
                raise InputError(
                    f'the server poses the task "{task}" otherwise: with another text, job or strip level.'
                )
            return self.tasks[task]
        if "task_hash" in item or len(task.split()) < 2:
            hint = suggest(task[:200], self.tasks) if self.tasks else "It was given no suite."
            raise InputError(f'the server has no task "{task[:200]}". {hint}')
        return task


async def _read_items(request: Request) -> tuple[list[object], int]:
    too_large = HTTPException(413, f"a request holds at most {MAX_ITEMS} items and {MAX_BYTES >> 20} MB. Split it.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise too_large
    items = None
    with suppress(ValueError, RecursionError):
        items = json.loads(body)
    if not isinstance(items, list):
        raise HTTPException(400, 'the body must be a JSON list of {"task": name or text, "reply": text}.')
    if len(items) > MAX_ITEMS:
        raise too_large
    return items, len(body)


async def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return Response(json.dumps({"error": error.detail}), error.status_code, error.headers, "application/json")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def token_for(host: str) -> str:
    """Return the token that a server on this host is to demand, or raise InputError if it needs one and has none."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not _is_loopback(host) and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(
            f"to listen on {host or 'every address'}, set {TOKEN_VARIABLE} to a secret of {MIN_TOKEN_LENGTH} "
            "characters or more, here and for each client."
        )
    return token


def serve(service: Service, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Listen until interrupted. `announce` is given the URL, which says the port if that was 0."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}.") from None
    with listener:
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        config = uvicorn.Config(service.app, log_level="warning", timeout_graceful_shutdown=5, timeout_keep_alive=75)
        uvicorn.Server(config).run([listener])
