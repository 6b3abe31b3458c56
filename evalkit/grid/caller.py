"""Make the calls of a run, within its budget, and store what comes of each.

A call is on the disk before it is sent, and its reply before anything else is done with it.
"""

import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import cast

from evalkit.grid.breaker import Breaker
from evalkit.grid.budget import Budget, OverBudgetError
from evalkit.grid.plan import Plan
from evalkit.models.connect import Generate
from evalkit.models.failures import GenerationError, RejectedError, TooLongError
from evalkit.models.model import is_baseline
from evalkit.models.prices import most_cost, most_tokens
from evalkit.models.reply import Reply, Request, normalise_reply
from evalkit.models.retries import Retrier, StoppedError
from evalkit.notices import tell
from evalkit.store import spending
from evalkit.store.contents import Contents
from evalkit.store.resume import Definition
from evalkit.store.rows import Call, Key, ReplyRow, key_of, models_by_label
from evalkit.store.writer import Writer
from evalkit.task import Task
from evalkit.verdict import Category, new_failure


class Caller:
    def __init__(
        self,
        plan: Plan,
        client_of: Callable[[str], Generate],
        writer: Writer,
        whole_run: Definition,
        tell_failure: Callable[[str], None],
    ) -> None:
        """`whole_run` is that of the folder, which may hold more than this plan."""
        self.plan, self.client_of, self.writer = plan, client_of, writer
        self.whole_run, self.tell_failure = whole_run, tell_failure
        self.models = models_by_label(whole_run.parameters)
        self.stopping = threading.Event()
        self.retry = Retrier(plan.retries, self.stopping)
        self.breakers = {label: Breaker(plan.retries) for label in plan.callers}
        self.answered = set(writer.stored.replies)
        self.failed: dict[Key, str] = {}
        """The calls that got no reply, each with the cause."""
        self.outgrown: set[Key] = set()
        self._slots = threading.Semaphore(plan.concurrency)
        self._in_flight: set[Key] = set()
        self._first_failures: dict[str, Key] = {}
        self.start_from(writer.stored)

    def start_from(self, stored: Contents) -> None:
        """Take the conversations, and what has been spent, from a new reading of the folder."""
        self.history, limit = stored.history, self.whole_run.parameters.get("budget")
        self.budget = Budget(limit, 0.0 if limit is None else spending.spent(stored, self.models))

    def most_cost(self, call: Call) -> float:
        return most_cost(self.models[spending.caller_of(call)], call, self.history.most_tokens(call))

    def ask(self, call: Call, posed: Task) -> ReplyRow | None:
        """Return the stored reply to a call, or None if the call failed or could not be made."""
        with self._slots:
            try:
                return self.retry(_call_name(key_of(call)), partial(self._attempt, call, posed))
            except (StoppedError, OverBudgetError):
                return None
            except GenerationError as error:
                return self.keep(call, error)
            except BaseException:
                self.stopping.set()
                raise

    def drain(self) -> None:
        """Start no more calls, and wait until the replies to those in flight are stored, since they are paid for."""
        self.stopping.set()
        if count := len(self._in_flight):
            tell(f"Stopping once the calls in flight ({count}) are stored. Interrupt to give them up.")
        for _ in range(self.plan.concurrency):
            self._slots.acquire()
        self._slots.release(self.plan.concurrency)

    def keep(self, call: Call, outcome: Reply | Exception) -> ReplyRow | None:
        """Store a reply and return its row, or else store the failure as the verdict of the call's turn."""
        key = key_of(call)
        if isinstance(outcome, Reply):
            row = self.history.add(cast(ReplyRow, {**key.fields(), **asdict(normalise_reply(outcome)), **call}))
            self.writer.add_reply(row, self.history, durable=True)
            self.answered.add(key)
            return row
        if _is_outgrown(call, outcome):
            if not self.outgrown:
                tell(f"{_call_name(key)} does not fit: {str(outcome).rstrip('.')}. Such a conversation ends there.")
            self.outgrown.add(key)
            return None
        if not isinstance(outcome, GenerationError):
            raise outcome
        self.failed[key] = cause = str(outcome).rstrip(".: ")
        if self._first_failures.setdefault(spending.caller_of(call), key) is key:
            self.tell_failure(f"{_call_name(key)} got no reply: {cause}. Later causes are in verdicts.jsonl.")
        # A batch from an earlier command may hold tasks that this one leaves out.
        self.writer.add_verdict(
            key, self.whole_run.tasks[key.task], new_failure(Category.GENERATION_ERROR, str(outcome))
        )
        return None

    def _attempt(self, call: Call, posed: Task) -> ReplyRow | None:
        model, request = self.plan.caller(key_of(call)), self._request(call, posed)
        if is_baseline(model):
            return self.keep(call, self.client_of(model.label)(request))
        with self.breakers[model.label].attempt():
            try:
                return self._pay_for(call, request)
            except TooLongError as error:
                if not _is_outgrown(call, error):
                    raise
                return self.keep(call, error)

    def _pay_for(self, call: Call, request: Request) -> ReplyRow | None:
        key, model = key_of(call), self.plan.caller(key_of(call))
        charged = reserved = self.most_cost(call)
        self.budget.reserve(reserved)
        try:
            if self.stopping.is_set():
                raise StoppedError
            self._in_flight.add(key)
            name = spending.note_call(self.writer, call, most_tokens(request.messages), model.max_tokens)
            try:
                reply = self.client_of(model.label)(request)
            except (GenerationError, RejectedError) as error:
                if not (isinstance(error, GenerationError) and error.may_be_billed):
                    spending.note_free(self.writer, name)
                    charged = 0.0
                raise
            row = self.keep(cast(Call, {**call, "call": name}), reply)
            charged = self.most_cost(row or call)
        finally:
            self._in_flight.discard(key)
            self.budget.settle(reserved, charged)
        return row

    def _request(self, call: Call, posed: Task) -> Request:
        so_far = 0
        if before := self.history.replies.get(call.get("follows", "")):
            # Reasoning counts as output, and is not sent back.
            so_far = (before.get("input_tokens") or 0) + (
                0 if before.get("reasoning") else before.get("output_tokens") or 0
            )
        return Request(posed, self.history.messages(call), call["sample"], so_far)


def _is_outgrown(call: Call, outcome: Exception) -> bool:
    """The first turn fitted, so it is the model's own answers that do not."""
    return isinstance(outcome, TooLongError) and call["turn"] > 0


def _call_name(key: Key) -> str:
    later = "".join(f", {name} {value}" for name, value in (("turn", key.turn), ("stage", key.stage)) if value)
    return f"{key.model} on {key.task}, sample {key.sample}{later}"
