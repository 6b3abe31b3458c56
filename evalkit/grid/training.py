"""What a trainer needs beside a grader: prompts, a reward function, and data to learn from."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalkit import fences, jobs
from evalkit.errors import InputError, suggest
from evalkit.files import PathLike
from evalkit.grading.grader import Grader
from evalkit.grid.prompts import PromptLike, find_prompt, opening_messages
from evalkit.models.drafts import Draft
from evalkit.models.reply import Messages
from evalkit.notices import tell
from evalkit.store import reading
from evalkit.store.history import History
from evalkit.store.rows import Key, ReplyRow, VerdictRow, is_strict, key_of
from evalkit.store.runs import Run
from evalkit.task import Task, digest


def prompt_for(task: Task, prompt: PromptLike = "base") -> Messages:
    """Return the chat messages with which a run would ask for a reply to a task.

    Args:
        task: A task from `load_suite`.
        prompt: A built-in name, a template file, or a function, as `run` takes them.
    """
    if not isinstance(task, Task):
        raise InputError(f"a prompt is made for a task from load_suite, not for {type(task).__name__}.")
    if jobs.is_combined(task.job):
        raise InputError(f"the job {task.job} has a prompt for each stage, built on the last. Take one job at a time.")
    return opening_messages(find_prompt(prompt, task), task)


class RewardFunction:
    """A reward function as TRL calls one: `completions`, and the dataset's column `task`. It can be pickled.

    A completion is text, or a list of messages of which the last is the reply. The reward is None where nothing can be
    said of the reply, and TRL then leaves this function out for it.

    Args:
        tasks: What `load_suite` returned, if `task` holds names. A grader with a `url` knows its server's.
        grader: The grader. The default is `Grader()`.
        partial: As for `Grader.rewards`.
    """

    __name__ = "verified"

    def __init__(
        self, tasks: Mapping[str, Task] | None = None, *, grader: Grader | None = None, partial: bool = False
    ) -> None:
        self.tasks, self.grader, self.partial = dict(tasks or {}), grader or Grader(), partial

    def __call__(
        self, completions: Sequence[Any], task: Sequence[str | Task] | None = None, **_: Any
    ) -> list[float | None]:
        if task is None or isinstance(task, str) or len(task) != len(completions):
            raise InputError('the dataset needs a column "task", with a name or a text for each completion.')
        names = [one for one in task if isinstance(one, str) and len(one.split()) < 2]
        if self.tasks and (unknown := [name for name in names if name not in self.tasks]):
            mistake = f'no task "{unknown[0]}". {suggest(unknown[0], self.tasks)}'
            if len(unknown) == len(task):
                raise InputError(mistake)
            tell(f"A completion gets no reward: {mistake}")
        posed = [self.tasks.get(one, one) if isinstance(one, str) else one for one in task]
        pairs = list(zip(posed, map(_reply_in, completions), strict=True))
        rewards = self.grader.rewards(pairs, partial=self.partial)
        if pairs and all(reward is None for reward in rewards):
            self.grader.grade(*pairs[0])  # A mistake that leaves a whole batch with no reward must not pass in silence.
        return rewards


def _reply_in(completion: Any) -> str:
    if isinstance(completion, str):
        return completion
    if not (isinstance(completion, Sequence) and all(isinstance(one, Mapping) for one in completion)):
        raise InputError(f"a completion must be text or a list of messages, not {type(completion).__name__}.")
    draft = Draft()
    draft.add_content(next((one.get("content") for one in reversed(completion) if one.get("role") == "assistant"), ""))
    return "".join(draft.text)


def prompt_rows(tasks: Iterable[Task], prompt: PromptLike) -> list[dict[str, Any]]:
    """Return the name and the prompt of each task that can be graded."""
    return [{"task": task.name, "prompt": prompt_for(task, prompt)} for task in tasks if not task.defect]


def verified_rows(folders: Iterable[PathLike]) -> Iterator[dict[str, Any]]:
    """Yield each distinct strict pass of these runs as a chat. One that rests on a contradiction is left out.

    Two passes are alike if their checked programs differ only in white space.
    """
    seen = set()
    for run in map(Run, folders):
        if jobs.is_combined(job := run.parameters["job"]):
            raise InputError(f"{run.folder} is a run of the job {job}, whose stages are not one chat each.")
        verdicts = {key_of(row): row for row in reading.read_verdicts(run.folder)}
        history = History(reading.read_openings(run.folder))
        openings: dict[Key, Messages] = {}
        for reply in map(history.add, reading.read_replies(run.folder)):
            key = key_of(reply)
            if key.turn == 0:
                openings[key] = history.messages(reply)
            if not ((verdict := verdicts.get(key)) and _is_worth_learning(verdict)):
                continue
            if (identity := digest(verdict["task_hash"], "".join(verdict["program"].split()))) not in seen:
                seen.add(identity)
                task = run.tasks[key.task]
                asked = openings.get(key._replace(turn=0)) or prompt_for(task)
                answer = {"role": "assistant", "content": _standing_alone(reply, task)}
                yield {"task": key.task, "model": key.model, "messages": [*asked, answer]}


def _is_worth_learning(verdict: VerdictRow) -> bool:
    return is_strict(verdict) and not verdict.get("vacuous")


def _standing_alone(reply: ReplyRow, task: Task) -> str:
    """The prose of a repair speaks of feedback that the chat leaves out, so only its code is kept."""
    blocks = fences.blocks(reply["text"]) if reply["turn"] else []
    return "\n\n".join(fences.fenced(block.text, task.language) for block in blocks) or reply["text"]


def write_json_lines(rows: Iterable[Mapping[str, Any]], out: PathLike) -> int:
    """Write a new file, and return the number of its rows. Text that UTF-8 cannot hold becomes `?`."""
    lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
    if not lines:
        raise InputError("there is nothing to export: no reply is a strict pass.")
    try:
        with Path(out).open("x", encoding="utf-8", errors="replace") as file:
            file.writelines(lines)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}.") from None
    return len(lines)
