"""Receive a reply before a deadline. A streamed one is whole once the server has said why it stopped, and never before.

The body is read here and not by an SDK, whose stream yields nothing for a reply that a gateway sends whole, and does
not return while a server sends only comments.
"""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any

from evalkit.errors import InputError
from evalkit.models.drafts import Draft, Json
from evalkit.models.failures import FailureReader, GenerationError, TransientError
from evalkit.models.reply import Reply

# The server gave up, and the model did not.
ABANDONED = frozenset({"insufficient_system_resource", "aborted", "abort", "error"})

type Send = Callable[[], AbstractContextManager[Any]]
"""Makes a call through an SDK's `with_streaming_response`."""


@dataclass
class Reception:
    """One call. `add` adds an event of its stream, or its whole body, to the draft."""

    send: Send
    add: Callable[[Draft, Json], None]
    failures: FailureReader
    keeps_events: bool = False
    draft: Draft = field(default_factory=Draft)
    is_late: bool = False

    def reply_within(self, seconds: float) -> Reply:
        """Return the reply, or raise one of the errors of failures.py."""
        reading: Future[None] = Future()
        threading.Thread(target=self._read_into, args=[reading], daemon=True).start()
        try:
            reading.result(seconds)
        except TimeoutError:
            self.is_late = True
            if not self.draft.stop_reason:
                raise TransientError(
                    f"no whole reply came in {seconds:g} s, its deadline", may_be_billed=True
                ) from None
        except GenerationError as error:
            error.may_be_billed |= any([*self.draft.text, *self.draft.reasoning, self.draft.output_tokens])
            if self.draft.stop_reason in (None, *ABANDONED):
                raise
        if self.draft.stop_reason in (None, *ABANDONED):
            cause = self.draft.stop_reason or "no stop reason came"
            raise TransientError(f"the stream ended early: {cause}", may_be_billed=True)
        return self.draft.reply()

    def _read_into(self, reading: Future[None]) -> None:
        try:
            with self.failures.translate_errors(), self.send() as response:
                self._read(self._lines(response.iter_bytes()))
        except (GenerationError, InputError) as error:
            reading.set_exception(error)
        else:
            reading.set_result(None)

    def _read(self, lines: Iterable[bytes]) -> None:
        is_stream, whole = False, list[bytes]()
        for line in lines:
            if line.startswith(b"data:"):
                is_stream = True
                if (data := line.removeprefix(b"data:").strip()) not in (b"", b"[DONE]"):
                    self._take(json.loads(data))
            elif not (is_stream or line.startswith((b":", b"event:"))):
                whole.append(line)
        if not is_stream and (body := b"\n".join(whole).strip()):
            parsed: Any = body.decode(errors="replace")
            with suppress(ValueError):
                parsed = json.loads(parsed)
            self._take(parsed)
            if not (self.draft.text or self.draft.stop_reason):
                raise self.failures.error_for(parsed)
            self.draft.stop_reason = self.draft.stop_reason or "end_turn"

    def _take(self, event: object) -> None:
        if not isinstance(event, dict) or event.get("error") or event.get("type") == "error":
            raise self.failures.error_for(event)
        self.add(self.draft, event)
        if self.keeps_events:
            self.draft.events.append(event)
        for part in (event.get("response") or {}, *(event.get("choices") or ())):
            if part.get("error"):
                raise self.failures.error_for(part)

    def _lines(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        rest = b""
        for chunk in chunks:
            if self.is_late:
                return
            *lines, rest = (rest + chunk).split(b"\n")
            yield from lines
        yield rest
