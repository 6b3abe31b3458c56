"""Bring every sample of a plan to its last turn.

A reply that is on the disk, or in a batch, is never asked for again. A round takes each sample as far as it can go
without waiting for a batch. Then the batches are sent and collected, and the next round starts from what the folder
holds.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import cast

from evalkit.errors import counted
from evalkit.grid.bar import ProgressBar
from evalkit.grid.batches import BatchClient, Batches
from evalkit.grid.budget import OverBudgetError
from evalkit.grid.caller import Caller
from evalkit.grid.conversation import Conversation, OutgrownError
from evalkit.grid.progress import Progress
from evalkit.models.failures import RejectedError
from evalkit.store.contents import Contents
from evalkit.store.reading import read_batches
from evalkit.store.rows import Call, Key, ReplyRow, VerdictRow, key_of
from evalkit.task import Task
from evalkit.verdict import UNDECIDED, from_record
from evalkit.workers.threads import as_finished


class NoReplyError(Exception):
    """The call with this key failed, or waits for a batch, for money or for a model that was stopped."""


class Sampler:
    def __init__(self, progress: Progress, caller: Caller) -> None:
        self.progress, self.plan, self.caller, self.writer = progress, progress.plan, caller, caller.writer
        self.queued: list[Call] = []
        self.ungraded: list[Key] = []
        """The turns whose reply met a fault of the machine."""

    def fill(self, *, show: bool) -> str | None:
        """Take every sample, with a progress bar if `show` is set. Return the reasons for stopping short, if any."""
        samples: Iterable[Key] = self.progress.samples()
        try:
            with closing(ProgressBar(len(self.plan), is_shown=show)) as bar:
                while True:
                    samples = waiting = self._round(samples, bar)
                    if not self._exchange_batches():
                        break
                    self.progress = Progress(self.plan, Contents(self.writer.folder))
                    self.caller.start_from(self.progress.stored)
        except RejectedError as error:
            self.writer.drop_if_never_answered(error.label)
            raise
        self.writer.drop_superseded()
        return " ".join(self._shortfalls(len(waiting))) or None

    def _shortfalls(self, waiting: int) -> Iterator[str]:
        budget, of_all = self.caller.budget, f"of {counted(len(self.plan), 'sample')}"
        stopped = {label: breaker for label, breaker in self.caller.breakers.items() if breaker.is_tripped}
        for label, breaker in stopped.items():
            cause = breaker.last_cause.rstrip(".: ")
            yield f'The model "{label}" was stopped after {breaker.failures} failed calls in a row: {cause}.'
        if waiting and budget.exhausted:
            yield (
                f"Stopped by the budget of {budget.limit:g}, with {budget.spent:.4g} spent and {waiting} {of_all} "
                "unfinished: the next call could cost more than is left. Run again with a larger budget to go on."
            )
        elif waiting:
            yield f"That leaves {waiting} {of_all} unfinished."
        if failed := self.caller.failed:
            yield f"No reply came for {len(failed)} {of_all}" + (
                "." if stopped else f": {next(iter(failed.values()))}."
            )
        if self.ungraded:
            yield f"The verifier failed on {len(self.ungraded)} {of_all}, which is not the model's doing."
        if stopped or failed or self.ungraded:
            yield "Run again to retry."

    def _round(self, samples: Iterable[Key], bar: ProgressBar) -> list[Key]:
        """Advance each sample, and return those that wait."""
        self.queued, waiting = [], []
        try:
            advanced = as_finished(self._advance, samples, lambda: self.plan.concurrency + self.plan.grader.threads)
            with closing(advanced):
                for sample, finished in advanced:
                    if finished:
                        bar.update(self.caller.budget)
                    else:
                        waiting.append(sample)
        except BaseException:
            self.caller.drain()
            raise
        return waiting

    def _advance(self, sample: Key) -> bool:
        """Take a sample's turns, and return whether this run is finished with it."""
        if not any(self.progress.turns_left(sample)):
            return True
        conversation, task = Conversation(self.plan, self.progress.stored, self._ask), self.plan.tasks[sample.task]
        last: VerdictRow | None = None
        for key in self.plan.turns_of(sample):
            stored = self.progress.verdicts.get(key)
            try:
                turn = conversation.take_turn(key, from_record(stored) if stored else None)
            except NoReplyError as missing:
                return missing.args[0] in self.caller.failed
            if last and conversation.is_outgrown and not turn.replies:
                self.writer.mark_outgrown(last)
                break
            last = stored
            if turn.is_new:
                last = self.writer.add_verdict(key, task, turn.verdict, turn.replies, outgrown=conversation.is_outgrown)
            if turn.verdict.category in UNDECIDED and not task.defect:
                self.ungraded.append(key)
            if self.plan.is_final(turn.verdict) or conversation.is_outgrown:
                break
        return True

    def _ask(self, call: Call, posed: Task) -> ReplyRow:
        key, reply = key_of(call), None
        if not any(key in settled for settled in (self.caller.failed, self.caller.outgrown, self.progress.awaited)):
            if self.plan.caller(key).batch:
                self.queued.append(call | {"batch": True})
            else:
                reply = self.caller.ask(call, posed)
        if key in self.caller.outgrown:
            raise OutgrownError("the conversation has outgrown the context window")
        if reply is None or self.caller.stopping.is_set():
            raise NoReplyError(key)
        return reply

    def _exchange_batches(self) -> bool:
        """Send what the round queued, and wait for all that is out. Return whether another round could get further."""
        affordable: dict[str, list[Call]] = {}
        with suppress(OverBudgetError):
            for call in sorted(self.queued, key=lambda call: call["sample"]):
                self.caller.budget.reserve(worst := self.caller.most_cost(call))
                self.caller.budget.settle(worst, worst)
                affordable.setdefault(call["model"], []).append(call)
        for label, calls in affordable.items():
            self._batches(label).send(calls)
        batches = read_batches(self.writer.folder) if affordable else self.progress.stored.batches
        out = [batch for batch in batches if not batch.get("closed") and batch["model"] in self.plan.models]
        for batch in out:
            self._batches(batch["model"]).collect(batch)
        return bool(affordable or out)

    def _batches(self, label: str) -> Batches:
        return Batches(cast(BatchClient, self.caller.client_of(label)), self.caller, self.plan.models[label]._seconds)
