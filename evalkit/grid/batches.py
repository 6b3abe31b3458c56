"""Send requests in batches, and collect them in this run or a later one.

batches.jsonl gets a line before a batch is sent, one with its id, and one when it is closed. A
batch that has no id may have arrived all the same, so it is looked for before anything is sent again.
"""

import json
import time
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import batched
from typing import Protocol, Unpack
from uuid import uuid4

from evalkit.errors import InputError, counted
from evalkit.grid.caller import Caller
from evalkit.models.failures import GenerationError, RejectedError, TransientError
from evalkit.models.reply import Messages, Reply
from evalkit.notices import tell
from evalkit.store.reading import read_batches
from evalkit.store.rows import BatchNews, BatchRow, Call, key_of

# The provider's limits are 100,000 and 256 MB. Results are held in memory.
MAX_REQUESTS = 10_000
MAX_BYTES = 200_000_000
FIRST_POLL, LAST_POLL = 1.0, 60.0
# How far this machine's clock may be ahead of the provider's, in seconds.
CLOCK_SKEW = 600


class BatchClient(Protocol):
    def submit(self, requests: Mapping[str, Messages]) -> str: ...

    def batches_since(self, moment: float, size: int) -> list[str]: ...

    def results(self, batch_id: str) -> dict[str, Reply | Exception] | None: ...


class Batches:
    """Submit and collect one model's message batches. It waits out an outage of up to `patience` seconds."""

    def __init__(self, client: BatchClient, caller: Caller, patience: float) -> None:
        self.client, self.caller, self.patience = client, caller, patience
        self.writer, self.retry, self.keep = caller.writer, caller.retry, caller.keep
        self._in_doubt: set[str] = set()
        """The tokens of the batches that may have arrived, though sending them failed."""

    def send(self, calls: list[Call]) -> None:
        size = min(
            MAX_REQUESTS, MAX_BYTES // max(len(json.dumps(self.caller.history.messages(call))) for call in calls)
        )
        for call in calls:
            self.writer.add_opening(call, self.caller.history)
        for some in batched(calls, max(size, 1)):
            batch = BatchRow(token=uuid4().hex, model=some[0]["model"], time=time.time(), calls=list(some))
            self.writer.append("batches.jsonl", batch, durable=True)
            try:
                self.retry(f"{batch['model']}, sending a batch", partial(self._submit, batch))
            except (GenerationError, RejectedError) as error:
                if batch["token"] not in self._in_doubt:
                    self._record(batch, closed=True)
                for call in some:
                    self.keep(call, error)

    def collect(self, batch: BatchRow) -> None:
        """Wait for a batch to end, and keep the outcome of each call that is not yet answered.

        If the batch was never sent, its calls are free to go in the next round.
        """
        calls, rejection = _calls_by_request_id(batch), None
        for name, outcome in self._outcomes(batch):
            if name in calls and key_of(calls[name]) not in self.caller.answered:
                if isinstance(outcome, RejectedError):
                    rejection = outcome
                else:
                    self.keep(calls[name], outcome)
            calls.pop(name, None)
        self._record(batch, closed=True)
        if rejection:
            raise rejection
        if "id" in batch or "arrived" in batch:
            for call in calls.values():
                self.keep(call, GenerationError("its batch has no result for this request"))

    def _submit(self, batch: BatchRow) -> None:
        if batch["token"] in self._in_doubt and self._candidates(batch):
            self._record(batch, arrived=True)
            return
        try:
            batch_id = self.client.submit(
                {name: self.caller.history.messages(call) for name, call in _calls_by_request_id(batch).items()}
            )
        except TransientError:
            self._in_doubt.add(batch["token"])
            raise
        tell(f"{batch['model']}: sent {counted(len(batch['calls']), 'request')} as the batch {batch_id}.")
        self._record(batch, id=batch_id)

    def _outcomes(self, batch: BatchRow) -> Iterator[tuple[str, Reply | Exception]]:
        what = f"{batch['model']}, reading a batch"
        try:
            for batch_id in [batch["id"]] if "id" in batch else self.retry(what, partial(self._candidates, batch)):
                tell(f"{batch['model']}: waiting for the batch {batch_id}. It is safe to stop and run again later.")
                yield from self._poll(batch_id).items()
        except TransientError as error:
            raise InputError(
                f'a batch of the model "{batch["model"]}" cannot be read for now: {str(error).rstrip(".")}. It is not '
                "lost: run again to collect it."
            ) from None
        except (GenerationError, RejectedError) as error:
            cause = error.cause if isinstance(error, RejectedError) else str(error)
            raise InputError(
                f'a batch of the model "{batch["model"]}" cannot be read: {cause.rstrip(".")}. Run again with the key '
                f"that sent it, or give it up by removing the lines with {batch['token']} from batches.jsonl."
            ) from None

    def _poll(self, batch_id: str) -> dict[str, Reply | Exception]:
        pause, down_since = FIRST_POLL, None
        while True:
            try:
                if (results := self.client.results(batch_id)) is not None:
                    return results
                down_since = None
            except TransientError as error:
                if down_since is None:
                    down_since = time.monotonic()
                    tell(f"The batch {batch_id} cannot be read for now: {str(error).rstrip('.')}. Still waiting.")
                if time.monotonic() - down_since + error.wait > self.patience:
                    raise
                time.sleep(error.wait)
            time.sleep(pause)
            pause = min(1.5 * pause, LAST_POLL)

    def _candidates(self, batch: BatchRow) -> list[str]:
        """Return batches that may be this one. A wrong match is safe: our request ids start with our token."""
        known = {other.get("id") for other in read_batches(self.writer.folder)}
        found = self.client.batches_since(batch["time"] - CLOCK_SKEW, len(batch["calls"]))
        return [batch_id for batch_id in found if batch_id not in known]

    def _record(self, batch: BatchRow, **news: Unpack[BatchNews]) -> None:
        self.writer.append("batches.jsonl", {"token": batch["token"], **news}, durable=True)


def _calls_by_request_id(batch: BatchRow) -> dict[str, Call]:
    return {f"{batch['token']}-{at}": call for at, call in enumerate(batch["calls"])}
