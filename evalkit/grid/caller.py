"""Make the calls of a run, within its budget, and store what comes of each.

A call is on the disk before it is sent, and its reply before anything else is done with it.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import cast

from evalkit.grid.breaker import Breaker
from evalkit.grid.budget import Budget, OverBudgetError
from evalkit.grid.plan import Plan
from evalkit.models import agent
from evalkit.models.connect import Generate
from evalkit.models.failures import GenerationError, RejectedError, TooLongError
from evalkit.models.model import Model, is_baseline
from evalkit.models.prices import is_users_code, most_cost, most_tokens
from evalkit.models.reply import Messages, Reply, Request, fields_of
from evalkit.models.retries import Retrier, StoppedError
from evalkit.notices import tell
from evalkit.store import spending
from evalkit.store.contents import Contents
from evalkit.store.resume import Definition
from evalkit.store.rows import Call, Key, ReplyRow, StepRow, key_of, models_by_label, sample_of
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
        self.budget = Budget(limit, spending.spent(stored, self.models))
        self._steps = defaultdict[Key, dict[Key, list[StepRow]]](dict)
        """By sample, and then by the call that they serve."""
        for key, steps in stored.steps.items():
            self._steps[sample_of(key)][key] = list(steps)
        for reply in stored.replies.values() if limit is not None else ():
            if is_users_code(self.models.get(label := spending.caller_of(reply), {})):
                self.budget.note_cost(label, self.most_cost(reply))

    def most_cost(self, call: Call) -> float:
        return most_cost(self.models[spending.caller_of(call)], call, self.history.most_tokens(call))

    def ask(self, call: Call, posed: Task) -> ReplyRow | None:
        """Return the stored reply to a call, or None if the call failed or could not be made."""
        model, request = self.plan.caller(key_of(call)), self._request(call, posed)
        try:
            if model.agent:
                return self.keep(call, self._run_agent(call, request))
            return self._send(call, request, lambda reply, name: self._store_reply(call, reply, name))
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
            return self._store_reply(call, outcome)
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
        self._leave_undecided(key, str(outcome))
        return None

    def _leave_undecided(self, key: Key, cause: str) -> None:
        """Store that a turn has no reply, with what an agent has spent on it so far."""
        steps = [step for some in self._steps.get(sample_of(key), {}).values() for step in some]
        # A batch from an earlier command may hold tasks that this one leaves out.
        task = self.whole_run.tasks[key.task]
        self.writer.add_verdict(key, task, new_failure(Category.GENERATION_ERROR, cause), steps=steps)

    def _store_reply(self, call: Call, reply: Reply, name: str | None = None) -> ReplyRow:
        row = self.history.add(
            cast(ReplyRow, {**key_of(call).fields(), **fields_of(reply), **call} | ({"call": name} if name else {}))
        )
        self.writer.add_reply(row, self.history, durable=True)
        self.answered.add(key_of(call))
        return row

    def _run_agent(self, call: Call, request: Request) -> Reply:
        key, model = key_of(call), self.plan.caller(key_of(call))
        of_sample = self._steps[sample_of(key)]
        steps = of_sample.setdefault(key, [])

        def take_step(number: int, messages: Messages, added: Messages) -> StepRow:
            def store(reply: Reply, name: str | None) -> StepRow:
                fields = fields_of(reply)
                said = {"role": "assistant", "content": fields.pop("text"), "reasoning": fields.pop("reasoning")}
                own = {"step": number, "added": added, "message": said | fields.pop("transcript")[0]}
                row = {
                    **key.fields(),
                    **call,
                    **own,
                    **fields,
                    "call": name,
                    "most_input_tokens": _most_input(model, messages),
                }
                self.writer.append("steps.jsonl", row, durable=True)
                steps.append(cast(StepRow, row))
                # A run that stops now must not show the quick passes alone.
                self._leave_undecided(key, "the run stopped while the agent was at work")
                return steps[-1]

            so_far = (cast(agent.Step, steps[-1])["input_tokens"] or 0) if steps else 0
            return self._send(
                call, request._replace(messages=messages, tokens_so_far=so_far), store, is_later=number > 0
            )

        def limit_met() -> str | None:
            own = [step for some in of_sample.values() for step in some if spending.caller_of(step) == model.label]
            return agent.limit_met(model, self.models[model.label], own)

        return agent.run_agent(request.messages, request.verifier, steps, take_step, limit_met)

    def _send[Row: Call](
        self, call: Call, request: Request, store: Callable[[Reply, str | None], Row], *, is_later: bool = False
    ) -> Row:
        """Make one call, with its retries, and return what `store` makes of its reply and its id in calls.jsonl.

        If `is_later`, an agent's earlier steps have fitted in the context window.
        """
        model = self.plan.caller(key_of(call))

        def attempt() -> Row:
            if self.stopping.is_set():
                raise StoppedError
            if is_baseline(model):
                return store(self.client_of(model.label)(request), None)
            with self.breakers[model.label].attempt(may_outgrow=is_later or call["turn"] > 0):
                return self._pay_for(call, request, store)

        with self._slots:
            try:
                return self.retry(_call_name(key_of(call)), attempt)
            except (GenerationError, StoppedError, OverBudgetError):
                raise
            except BaseException:
                self.stopping.set()  # This comes before the slot is given to another call.
                raise

    def _pay_for[Row: Call](self, call: Call, request: Request, store: Callable[[Reply, str | None], Row]) -> Row:
        key, model = key_of(call), self.plan.caller(key_of(call))
        prices, most_input = self.models[model.label], _most_input(model, request.messages)
        bound = most_cost(prices, call, most_input)
        is_only_a_guess = is_users_code(prices) and not model.max_cost
        with self.budget.holding(
            bound, model.label if is_users_code(prices) else None, alone=is_only_a_guess
        ) as charge:
            if self.stopping.is_set():
                raise StoppedError
            self._in_flight.add(key)
            try:
                name = spending.note_call(self.writer, call, most_input, model.max_tokens)
                try:
                    reply = self.client_of(model.label)(request)
                except (GenerationError, RejectedError) as error:
                    if not (isinstance(error, GenerationError) and error.may_be_billed):
                        spending.note_free(self.writer, name)
                        charge.amount = 0.0
                    raise
                row = store(reply, name)
            finally:
                self._in_flight.discard(key)
            charge.amount = most_cost(prices, row, most_input)
        return row

    def _request(self, call: Call, posed: Task) -> Request:
        so_far = 0
        if before := self.history.replies.get(call.get("follows", "")):
            # Reasoning counts as output, and is not sent back.
            so_far = (before.get("input_tokens") or 0) + (
                0 if before.get("reasoning") else before.get("output_tokens") or 0
            )
        return Request(posed, self.history.messages(call), self.plan.verifier(posed), call["sample"], so_far)


def _most_input(model: Model, messages: Messages) -> int:
    return most_tokens(messages) + (agent.TOOL_TOKENS if model.agent else 0)


def _is_outgrown(call: Call, outcome: Exception) -> bool:
    """The first turn fitted, so it is the model's own answers that do not."""
    return isinstance(outcome, TooLongError) and call["turn"] > 0


def _call_name(key: Key) -> str:
    later = "".join(f", {name} {value}" for name, value in (("turn", key.turn), ("stage", key.stage)) if value)
    return f"{key.model} on {key.task}, sample {key.sample}{later}"
