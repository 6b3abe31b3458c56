"""The user's own function as a model. Beside the messages, it is given `task` and `verify` if it names them."""

import ast
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from textwrap import dedent
from typing import Any

from evalkit.errors import InputError
from evalkit.models.endpoint import scrub
from evalkit.models.failures import GenerationError
from evalkit.models.feedback import as_posed, without_texts
from evalkit.models.reply import Messages, Reply, Request, verify_messages
from evalkit.task import digest
from evalkit.verdict import UNDECIDED, Verdict


def import_function(name: str) -> Callable[..., Any]:
    """Return the function that `module:function` names. The module may be in the working folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function = resolve_name(name)
    except Exception as error:  # noqa: BLE001
        raise InputError(scrub(f"python:{name} cannot be loaded: {type(error).__name__}: {error}")) from None
    if not callable(function):
        raise InputError(f"python:{name} is not a function. Write python:MODULE:FUNCTION.")
    return function  # type: ignore[no-any-return]


def code_of(function: Callable[..., Any]) -> str | None:
    """Return a hash of a function's own code, whatever its layout and comments. None means that it has no source."""
    return _hash_source(function) if inspect.isfunction(function) else None


@cache  # Its file may be edited later, while the function that was loaded runs on.
def _hash_source(function: Callable[..., Any]) -> str | None:
    with suppress(OSError, TypeError, SyntaxError):
        return digest(ast.unparse(ast.parse(dedent(inspect.getsource(function)))))[:12]
    return None


def ask_function(function: Callable[..., Any], request: Request) -> Reply:
    transcript: Messages = []

    def verify(text: str) -> Verdict:
        verdict = request.verifier.grade(text)
        if verdict.category in UNDECIDED:
            raise GenerationError(
                f"the verifier failed while the function was at work: {verdict.diagnostics[0].message}"
            )
        transcript.extend(verify_messages(len(transcript), text, request.verifier.report(verdict)))
        return without_texts(verdict)

    offered = {"task": as_posed(request.task), "verify": verify}
    wanted = {name: offered[name] for name in _later_parameters(function) if name in offered}
    try:
        answer = function([dict(message) for message in request.messages], **wanted)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        raise GenerationError(scrub(f"{type(error).__name__}: {error}"), may_be_billed=True) from None
    reply = answer if isinstance(answer, Reply) else Reply(answer)
    if not isinstance(reply.text, str):
        raise GenerationError(f"the function returned {type(reply.text).__name__}, not text", may_be_billed=True)
    return replace(reply, steps=reply.steps or len(transcript) // 2 or None, transcript=reply.transcript or transcript)


def _later_parameters(function: Callable[..., Any]) -> list[str]:
    """Return the names of its parameters after the first, but for any with a default of its own."""
    with suppress(ValueError, TypeError):
        _, *later = inspect.signature(function).parameters.values()
        return [one.name for one in later if one.default is one.empty or one.default is None]
    return []
