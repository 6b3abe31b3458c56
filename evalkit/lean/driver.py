"""Ask the driver (driver/Main.lean) to compile, run, parse and audit. This runs in a worker."""

import json
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from evalkit.errors import ToolLostError
from evalkit.lean.answers import Head, Outcome
from evalkit.lean.servers import Auditor, Forker, Parser, server_for
from evalkit.lean.toolchain import Setup
from evalkit.workers.sandbox import Finished, disk_is_full

STEPWISE = ("run", "attempt")
"""The actions that answer a test or a claim at a time. If one crashes twice after the same answers, those stand."""


class Call(NamedTuple):
    """One run of the driver."""

    libraries: tuple[str, ...]
    """What the first of its modules imports, in order. These are imported once, for all calls."""
    request: str
    """The `Request` of driver/Main.lean, as JSON."""
    oleans: tuple[tuple[str, str], ...] = ()
    """The name of each compiled module that it imports, and its file in base 64."""
    cpu_seconds: int = 0


def start(_: int) -> None:
    """Do nothing: what Lean imports depends on the task. Having this to run keeps its workers apart from Dafny's."""


def execute(setup: Setup, call: Call) -> Outcome[Any]:
    """Run one action of the driver. Raise ToolLostError if it does not start, or crashes with no answer that stands."""
    finished, olean = _run_in_copy(setup, call)
    lines = []
    for line in finished.output.split("\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(answer := json.loads(line), dict):
                lines.append(answer)
    if not lines or "ready" not in lines[0]:
        raise ToolLostError(f"Lean would not start: it {finished.ending}")
    ended = "time" if finished.out_of_time else "done"
    if finished.status and not finished.out_of_time:
        ended = "crash"
        if json.loads(call.request)["action"] not in STEPWISE or finished.killed or disk_is_full():
            raise ToolLostError(f"Lean {finished.ending}")
        again, _ = _run_in_copy(setup, call)
        if (again.status, again.output) != (finished.status, finished.output):
            raise ToolLostError(f"Lean {finished.ending}")
    traces = sorted({line for line in finished.errors.split("\n") if line.startswith("branch ")})[:1000]
    return {"lines": lines[1:], "ended": ended, "olean": b64encode(olean).decode(), "traces": traces}


def _run_in_copy(setup: Setup, call: Call) -> tuple[Finished, bytes]:
    """Return how the driver finished, and the compiled file that it left, if any."""
    files = {f"{name}.olean": b64decode(data) for name, data in call.oleans} | {"request": call.request.encode()}
    with server_for(Forker, setup, call.libraries) as server:
        return server.run(files, call.cpu_seconds, made=f"{json.loads(call.request)['module']}.olean")


@lru_cache(maxsize=32)
def execute_trusted(setup: Setup, call: Call) -> Outcome[Any]:
    """Run `execute` on one of a task's own modules, and only once, even for a grader with no cache."""
    return execute(setup, call)


def audit(setup: Setup, imports: tuple[str, ...], request: str) -> dict[str, list[str]]:
    """Ask the auditor that holds these imports. It answers with a `refusal`, or the given `axioms` that were used."""
    with server_for(Auditor, setup, imports) as auditor:
        return auditor.ask(request)


@lru_cache(maxsize=256)
def split(setup: Setup, imports: tuple[str, ...], text: str) -> list[Head]:
    """Return the commands that Lean's parser finds in a text. Raise ToolLostError if it crashes or stalls on it."""
    with server_for(Parser, setup, imports) as parser:
        heads = parser.ask(json.dumps(text, ensure_ascii=False))["commands"]
    if heads is None:
        raise ToolLostError("Lean's parser ran out of time or stack")
    return list(heads)
