"""What a failed call means: try again, give up on this sample, or stop the run.

Nothing that an SDK raises gets past this module, since its text may quote a key.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

from evalkit.errors import InputError
from evalkit.models.endpoint import Endpoint
from evalkit.notices import printable

# The statuses that every other call would get too, and what to do about each.
REJECTION_ADVICE = {
    **dict.fromkeys((301, 302, 303, 307, 308), "The server redirects, and keys do not follow. Give the final address."),
    401: "Check {key}.",
    402: "Check the account's balance.",
    403: "Check what {key} is allowed to use.",
    404: "Check the model's name, and the address {address}.",
    405: "Check the address {address}.",
}
# These are worth another try, as is every status from 500 up.
TRANSIENT_STATUSES = frozenset({408, 409, 429})
# A gateway gave up waiting for a model that may have gone on to answer.
GATEWAY_TIMEOUTS = frozenset({504, 524})
# The errors of the HTTP libraries that come before a request has left.
NEVER_SENT = frozenset({"ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "LocalProtocolError"})
# These come with a 429, and no wait will end them.
OUT_OF_MONEY = frozenset({"insufficient_quota", "enforced_spend_limit_reached"})
# An error within a stream or a batch has a type and no status.
STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "invalid_prompt": 400,
    "invalid_api_key": 401,
    "model_not_found": 404,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}
# Only its wording says whether a 400 is about one prompt or about them all.
ABOUT_THE_PROMPT = re.compile(r"context|too long|flagged|policy|filter", re.IGNORECASE)
ABOUT_ITS_LENGTH = re.compile(
    r"context[ _](length|window|limit|size)|(prompt|input|message|conversation)s?\W* (is |was |are )?too long"
    r"|maximum (model|prompt|input) length|input token count.*exceeds|exceeded model token limit"
    r"|tokens \+ \W*max_new_tokens|max_tokens\W* must be at least 1, got",
    re.IGNORECASE,
)
ABOUT_THE_RATE = re.compile(r"rate.limit|per (minute|day)", re.IGNORECASE)
FLAGGED = re.compile(r"flagged|moderation|guardrail", re.IGNORECASE)
REFUSES_STREAM = re.compile(r"\(parameter stream\)|verified to stream|stream\w* is not supported", re.IGNORECASE)
NEEDS_RESPONSES = re.compile(r"v1/responses|Responses API|chatCompletion operation does not work", re.IGNORECASE)
ABOUT_THE_MODEL = re.compile(
    r"model.*not (exist|found)|(invalid|unknown|supported).{0,12}model|api.key|credit balance|usage limit"
    r"|thinking|effort|temperature|max_(completion_)?tokens|unsupported|not supported",
    re.IGNORECASE,
)


class GenerationError(Exception):
    """No reply came this time. The sample is a GENERATION_ERROR, and is tried again on resume."""

    def __init__(self, message: str, *, may_be_billed: bool = False) -> None:
        super().__init__(message)
        self.may_be_billed = may_be_billed
        """The model may have worked on the call, so it counts against the budget."""


class TransientError(GenerationError):
    """Another attempt may succeed, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float = 0.0, *, may_be_billed: bool = False) -> None:
        super().__init__(message, may_be_billed=may_be_billed)
        self.wait = wait


class TooLongError(GenerationError):
    """The messages do not fit in the model's context window."""


class RejectedError(InputError):
    """No call to this model can succeed until the user changes something."""

    def __init__(self, label: str, cause: str, advice: str) -> None:
        super().__init__(f'the model "{label}" was rejected: {cause.rstrip(".")}. {advice}')
        self.label, self.cause = label, cause


class FailureReader:
    """Turns the failures of one model's calls into this module's errors."""

    def __init__(self, label: str, endpoint: Endpoint) -> None:
        self.label, self.endpoint = label, endpoint

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raise whatever fails within as one of this module's errors.

        The two SDKs' errors have one shape and no common class, and those of their HTTP libraries get through.
        """
        try:
            yield
        except (GenerationError, RejectedError):
            raise
        except Exception as error:  # noqa: BLE001
            response, body = getattr(error, "response", None), getattr(error, "body", None)
            if response is None and body is None:
                cause = error.__cause__ or error
                kind = type(cause).__name__
                raise TransientError(
                    self._safe_summary(f"{kind}: {cause}"), may_be_billed=kind not in NEVER_SENT
                ) from None
            status, headers = getattr(response, "status_code", 200), getattr(response, "headers", {})
            raise self.error_for(body, status, headers) from None

    def error_for(self, body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Exception:
        """Return the error that a server's answer means. One within a stream or a batch comes with status 200."""
        fields, wait = _innermost(body), _retry_after(headers or {})
        cause = self._safe_summary(_cause(fields, status))
        names = {
            str(one) for one in (fields.get("type"), fields.get("code"), _table(fields, "details").get("error_code"))
        }
        if status == 200:
            status = _status_meant(fields, cause)
        if names & OUT_OF_MONEY:
            return RejectedError(self.label, cause, "Check the account's balance and its limit on spending.")
        if "anthropic-workspace-id" in cause:
            return RejectedError(self.label, cause, 'Set ANTHROPIC_CUSTOM_HEADERS to "anthropic-workspace-id: ID".')
        if status == 403 and (FLAGGED.search(cause) or "flagged_input" in _table(fields, "metadata")):
            return GenerationError(cause)
        if status in TRANSIENT_STATUSES or status >= 500 or (status == 402 and "retry-after" in (headers or {})):
            told = f"{cause} (the server asks for {wait:.0f} s)" if wait >= 1 else cause
            return TransientError(told, wait, may_be_billed=status in GATEWAY_TIMEOUTS)
        if status in REJECTION_ADVICE:
            return RejectedError(self.label, cause, self._advice(status))
        if status == 413 and ABOUT_THE_RATE.search(f"{cause} {names}"):
            return GenerationError(cause)
        if status == 413 or ABOUT_ITS_LENGTH.search(cause) or "context_length_exceeded" in names:
            return TooLongError(cause)
        is_about_the_model = any(words.search(cause) for words in (ABOUT_THE_MODEL, REFUSES_STREAM, NEEDS_RESPONSES))
        if is_about_the_model and not ABOUT_THE_PROMPT.search(cause):
            return RejectedError(self.label, cause, "Correct that, and run again.")
        return GenerationError(cause)

    def _advice(self, status: int) -> str:
        address, variable = self.endpoint.address, self.endpoint.key_variable
        if variable is None and status in (401, 403):
            return (
                f"No key was sent to {address}. Name the variable that holds its key: key_variable, or --key-variable."
            )
        return REJECTION_ADVICE[status].format(key=variable, address=address)

    def _safe_summary(self, text: str) -> str:
        """Return the text on one short line, with no secret in it."""
        return printable(" ".join(self.endpoint.scrub(text).split())[:500])


def _innermost(body: object) -> dict[str, Any]:
    """Return the fields of an error, however it is wrapped."""
    if isinstance(body, list) and body:
        return _innermost(body[0])
    if isinstance(body, dict):
        return _innermost(body["error"]) if body.get("error") else body
    return {"message": body} if body else {}


def _table(fields: dict[str, Any], name: str) -> dict[str, Any]:
    return found if isinstance(found := fields.get(name), dict) else {}


def _cause(fields: dict[str, Any], status: int) -> str:
    """OpenRouter keeps what the model's own provider said in `metadata.raw`."""
    heading = fields.get("type") or fields.get("code") or "error" if status == 200 else f"HTTP {status}"
    said = fields.get("message") or fields or "no reason given"
    parameter = f" (parameter {fields['param']})" if fields.get("param") else ""
    raw = _table(fields, "metadata").get("raw")
    return f"{heading}: {said}{parameter}" + (f": {raw}" if raw else "")


def _status_meant(fields: dict[str, Any], cause: str) -> int:
    """Return the status of an error that came with none. One that cannot be told is taken for the server's."""
    code = str(fields.get("code"))
    if re.fullmatch("[45][0-9][0-9]", code):
        return int(code)
    known = STATUS_OF_TYPE.get(code) or STATUS_OF_TYPE.get(str(fields.get("type")))
    return known or (400 if ABOUT_ITS_LENGTH.search(f"{cause} {code}") else 500)


def _retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that the server asks us to wait, or 0."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
