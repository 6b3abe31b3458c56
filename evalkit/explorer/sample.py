"""One sample as a page: for each turn and stage, what was asked, what came back, and what became of it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from evalkit import fences, jobs
from evalkit.display import render
from evalkit.display.listing import Listing, listing, listing_of_additions
from evalkit.errors import InputError
from evalkit.grading.languages import language_named
from evalkit.models.prices import cost
from evalkit.models.reply import Message, Messages
from evalkit.store.history import History
from evalkit.store.index import index_of
from evalkit.store.reading import read_openings, steps_by_call
from evalkit.store.rows import Key, ReplyRow, key_of
from evalkit.store.runs import Run
from evalkit.task import Task
from evalkit.verdict import Category, Diagnostic, Verdict, from_record

WHOLE = ""
"""The only stage of a job that has one."""


class Difference(NamedTuple):
    title: str
    shown: Listing
    is_open: bool = True


class Step(NamedTuple):
    """One stage of one turn."""

    verdict: Verdict | None
    """None for a reply with no verdict of its own: a prover's, or one of a turn that a failed call cut short."""
    reply: ReplyRow | None
    is_repeat: bool
    """The stage was not asked again."""
    messages: Messages
    is_repair: bool
    """`messages` holds only what was added since the stage was last asked."""
    text: Listing
    unplaced: list[Diagnostic]
    differences: list[Difference]
    transcript: list[tuple[str, str]]
    """What an agent said and was told, each under a heading."""


class Turn(NamedTuple):
    number: int
    verdict: Verdict
    steps: dict[str, Step]


class SamplePages:
    """Renders the page of any sample of one run."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._verdicts = index_of(run.folder.absolute() / "verdicts.jsonl")
        self._replies = index_of(run.folder.absolute() / "replies.jsonl")
        self._steps = index_of(run.folder.absolute() / "steps.jsonl")
        self._openings = read_openings(run.folder)
        for index in (self._verdicts, self._replies):
            index.refresh()  # A damaged file is named now, and the first click is as quick as any.

    def turns(self, key: Key) -> list[Turn]:
        """Return all the turns of the key's sample."""
        verdicts = {row["turn"]: from_record(row) for row in self._verdicts.rows(key)}
        if key.turn not in verdicts:
            raise InputError(f"{self.run.folder} no longer has a verdict for {key.fields()}. Run the cell again.")
        return list(_build_turns(self.run.tasks[key.task], verdicts, self._replies_with_messages(key)))

    def html(self, key: Key) -> str:
        """Return the page of the key's sample, with its turn unfolded."""
        task, turns = self.run.tasks[key.task], self.turns(key)
        verdict_rows = {row["turn"]: row for row in self._verdicts.rows(key)}
        about = {"model": key.model, "prompt": key.prompt, "sample": str(key.sample), "run": self.run.folder}
        prices = self.run.parameters.get("models", {}).get(key.model, {})
        if spent := sum(cost(prices, row) or 0 for row in verdict_rows.values()):
            about["cost"] = f"{spent:.4g}"
        return render("sample_page", about, task, turns, key.turn)

    def _replies_with_messages(self, key: Key) -> list[ReplyRow]:
        rows = self._replies.rows(key)
        if any("opening" in row and row["opening"] not in self._openings for row in rows):
            self._openings = read_openings(self.run.folder)
        history = History(self._openings)
        steps = steps_by_call(self._steps.rows(key))
        return [history.spelt_out(history.add(row), steps.get(key_of(row), ())) for row in rows]


def _build_turns(task: Task, verdicts: dict[int, Verdict], rows: list[ReplyRow]) -> Iterator[Turn]:
    asked: dict[str, Step] = {}
    for number, verdict in sorted(verdicts.items()):
        replies = {row.get("stage", WHOLE): row for row in rows if row["turn"] == number}
        steps = {}
        for name, stage in (verdict.stages or {WHOLE: verdict}).items():
            reply = None if stage.category is Category.NOT_REACHED else replies.get(name, replies.get(WHOLE))
            steps[name] = _build_step(task, stage, reply, asked.get(name))
        steps |= {
            name: _build_step(task, None, row, None) for name, row in replies.items() if name not in (WHOLE, *steps)
        }
        asked |= {name: step for name, step in steps.items() if step.reply}
        yield Turn(number, verdict, steps)


def _build_step(task: Task, verdict: Verdict | None, reply: ReplyRow | None, before: Step | None) -> Step:
    """Return what to show of one stage. `before` is the step in which that stage was last asked, if it was."""
    text = reply["text"] if reply else ""
    messages = _messages_sent(reply)
    earlier = _messages_sent(before.reply) if before else []
    is_repair = bool(earlier) and len(messages) > len(earlier) + 1 and messages[: len(earlier)] == earlier
    checked, diagnostics = (verdict.program, verdict.diagnostics) if verdict else ("", ())
    program, differences = _diff_task(task, verdict, text, messages) if verdict else (listing(""), [])
    if reply and checked and before and before.verdict and before.verdict.program:
        since = listing(checked, against=before.verdict.program)
        differences.append(Difference("What was checked, against the attempt before", since, is_open=False))
    return Step(
        verdict=verdict,
        reply=reply,
        is_repeat=reply is None and before is not None and before.verdict == verdict,
        messages=messages[len(earlier) + 1 :] if is_repair else messages,
        is_repair=is_repair,
        text=listing(text, diagnostics, at="reply_line"),
        unplaced=program.unplaced,
        differences=differences,
        transcript=[part for message in (reply.get("transcript", []) if reply else []) for part in _parts_of(message)],
    )


def _parts_of(message: Message) -> Iterator[tuple[str, str]]:
    if message.get("reasoning"):
        yield "reasoning", str(message["reasoning"])
    if message.get("content"):
        yield "verifier" if message.get("role") == "tool" else str(message.get("role", "")), str(message["content"])
    for call in message.get("tool_calls") or ():
        shown = str(call)
        with suppress(ValueError, KeyError, TypeError):
            shown = str(json.loads(call["arguments"])["program"])
        yield "sent to the verifier", shown


def _messages_sent(reply: ReplyRow | None) -> Messages:
    return (reply.get("messages") or []) if reply else []


def _diff_task(task: Task, verdict: Verdict, reply: str, messages: Messages) -> tuple[Listing, list[Difference]]:
    """Return the listing of what was checked, and those that show how it and the reply depart from the task."""
    checked = verdict.program
    code = _code_in_reply(reply, task)
    if language_named(task.language).checks_whole_task and not jobs.is_combined(task.job):
        program = listing(checked, verdict.diagnostics, against=task.text if checked else None)
        shown = [Difference("What was checked, against the task", program)] if checked else []
        # The task's own contract is put back before checking, so only the reply shows what was done to it.
        if code and (verdict.spec_changed or not checked):
            shown.append(Difference("The reply's code, against the task", listing(code, against=task.text)))
        return program, shown
    # Here the reply is checked apart from the rest of the task, which it has not thereby removed.
    program = listing(checked, verdict.diagnostics)
    # Only its prompt records how a stage was posed.
    opening = [str(message["content"]) for message in takewhile(lambda one: one["role"] != "assistant", messages)]
    posed = "\n".join([task.text, *(opening if jobs.is_combined(task.job) else ())])
    shown = [Difference("What the reply's code adds to the task", listing_of_additions(code, posed))] if code else []
    if checked:
        shown.append(Difference("What was checked", program, any(line.notes for line in program.lines)))
    return program, shown


def _code_in_reply(reply: str, task: Task) -> str:
    """Return the last of the blocks that share the most lines with the task.

    A reply with no fence is all code if it has a line of the task, and otherwise has none.
    """
    wanted = set(map(str.strip, task.text.split("\n"))) - {""}

    def shared_lines(text: str) -> int:
        return len(wanted.intersection(map(str.strip, text.split("\n"))))

    blocks = fences.blocks(reply)
    if blocks:
        return max((block.text for block in reversed(blocks)), key=shared_lines)
    bare = fences.answer(reply).text
    return bare if shared_lines(bare) else ""
