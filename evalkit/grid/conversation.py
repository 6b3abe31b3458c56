"""One sample, turn by turn. Each stage has its own exchange of messages, so none sees what another was shown."""

from collections.abc import Callable
from typing import NamedTuple, cast

from evalkit import jobs
from evalkit.grid.plan import Plan
from evalkit.grid.prompts import feedback_message
from evalkit.models.reply import add_refusal_note
from evalkit.store.contents import Contents
from evalkit.store.rows import Call, Key, ReplyRow, hash_of
from evalkit.task import Task
from evalkit.verdict import RELATIONS, Category, Verdict, is_truncated, new_failure


class OutgrownError(Exception):
    """A call of a turn of repair does not fit in the model's context window."""


class Exchange(NamedTuple):
    posed: Task
    reply: ReplyRow
    verdict: Verdict


class Turn(NamedTuple):
    verdict: Verdict
    replies: list[ReplyRow]
    is_new: bool
    """The folder does not hold this verdict."""


class Conversation:
    """Takes its replies from the folder as far as that has them, and then from `ask`."""

    def __init__(self, plan: Plan, stored: Contents, ask: Callable[[Call, Task], ReplyRow]) -> None:
        self.plan, self.stored, self.ask = plan, stored, ask
        self.latest: dict[str, Exchange] = {}
        """By stage."""
        self.is_outgrown = False

    def take_turn(self, key: Key, known: Verdict | None) -> Turn:
        """Take one turn. With a `known` verdict, nothing is graded again unless a reply has to be asked for."""
        replies: list[ReplyRow] = []

        def verdict_on(posed: Task) -> Verdict:
            nonlocal known
            before, stage = self.latest.get(posed.stage), key._replace(stage=posed.stage)
            if before and before.posed.hash != posed.hash:
                before = None
            if before and (posed.stage in RELATIONS or self.plan.is_final(before.verdict)):
                return before.verdict
            if (reply := self.stored.replies.get(stage)) is None:
                try:
                    reply, known = self.ask(self._call(stage, posed, before), posed), None
                except OutgrownError as error:
                    self.is_outgrown = True
                    return before.verdict if before else new_failure(Category.TRUNCATED, str(error))
            elif "opening" in reply and reply["opening"] not in self.stored.history.openings:
                self.stored.history.openings[reply["opening"]] = self.plan.opening(posed, stage)  # Its line is gone.
            replies.append(reply)
            # A stored verdict on a contract does not say which of its relations a prover was asked for.
            if known and not (self.plan.prover and jobs.part_of(posed) in ("spec", "relation")):
                verdict = known.stages.get(posed.stage, known)
            else:
                verdict = self.plan.grader.grade(posed, reply["text"], truncated=is_truncated(reply["stop_reason"]))
            self.latest[posed.stage] = Exchange(posed, reply, verdict)
            return verdict

        task = self.plan.tasks[key.task]
        verdict = self.plan.grader.run_stages(task, verdict_on, has_prover=lambda _: self.plan.prover is not None)
        # A prover, or a later stage that could not be posed, may have changed what a stage is told next.
        for name, final in (verdict.stages or {"": verdict}).items():
            if name in self.latest and final.category is not Category.NOT_REACHED:
                self.latest[name] = self.latest[name]._replace(verdict=final)
        return Turn(verdict, replies, is_new=known is None)

    def _call(self, key: Key, posed: Task, before: Exchange | None) -> Call:
        call = cast(Call, key.fields())
        if before:
            call["follows"] = hash_of(before.reply)
            call["added"] = [feedback_message(self.plan.feedback, add_refusal_note(before.verdict, before.reply))]
        else:
            call["opening"] = self.stored.history.add_opening(self.plan.opening(posed, key))
        if key.stage in RELATIONS:
            call["prover"] = self.plan.caller(key).label
        return call
