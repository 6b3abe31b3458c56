"""Run a grid: ask each model for each sample, store the reply, then grade it.

A reply is on the disk before anything else is done with it, and one that is on the disk is never
asked for again. With several turns, a failed sample goes back to its model with the diagnostics.
"""

import threading
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from tqdm.auto import tqdm

from evalkit import plan as planning
from evalkit import resume, store
from evalkit.errors import require_positive
from evalkit.files import PathLike
from evalkit.grader import RLIMIT, WALL, Grader, threads
from evalkit.models.model import ModelLike, connect
from evalkit.models.reply import GenerationError, Request, is_truncated
from evalkit.parallel import as_finished
from evalkit.plan import FeedbackLike, Plan, PromptLike
from evalkit.prompts import Messages, ask, ask_again
from evalkit.runs import Run
from evalkit.store import Key, Row, Writer, key_of
from evalkit.verdict import UNDECIDED, Category, Verdict, failure, from_record


def run(
    suite: PathLike | None = None,
    models: Iterable[ModelLike] | None = None,
    *,
    out: PathLike,
    prompts: Iterable[PromptLike] | None = None,
    problems: Iterable[str] | None = None,
    k: int | None = None,
    job: str | None = None,
    strip: str | None = None,
    comments: bool = False,
    turns: int | None = None,
    feedback: FeedbackLike | None = None,
    strict: bool | None = None,
    concurrency: int = 8,
    grader: Grader | None = None,
    progress: bool = True,
) -> Run:
    """Take `k` samples for each task, model and prompt into the run folder `out`.

    If `out` holds a run, this resumes or extends it, and what is left unset is taken from it.
    Otherwise the defaults are every task, the `base` prompt, one sample and one turn.
    Repair goes on until a pass (with `strict`, a strict one) or for `turns` turns.
    """
    folder = Path(out)
    require_positive(concurrency=concurrency)
    stored = planning.stored_parameters(folder)
    grader = grader or Grader(rlimit=stored.get("rlimit", RLIMIT), wall=stored.get("wall", WALL))
    chosen = planning.choose_models(models, stored)
    tasks = planning.choose_tasks(folder, suite, problems, grader, job=job, strip=strip, comments=comments)
    plan = Plan(
        tasks=tasks,
        models=chosen,
        prompts=planning.choose_prompts(prompts, stored, next(iter(tasks.values())).language),
        feedback=planning.choose_feedback(feedback, stored),
        k=stored.get("k", 1) if k is None else k,
        turns=stored.get("turns", 1) if turns is None else turns,
        strict=stored.get("strict", False) if strict is None else strict,
        grader=grader,
    )
    sampler = Sampler(plan, concurrency)
    with store.writing(folder) as writer:
        resume.join(writer, plan.parameters(), plan.tasks)
        sampler.fill(writer, progress=progress)
    return Run(folder)


class Sampler:
    """Brings every sample of a plan to its last turn."""

    def __init__(self, plan: Plan, concurrency: int) -> None:
        self.plan, self.concurrency = plan, concurrency
        self.generators = {label: connect(model, plan.grader) for label, model in plan.models.items()}
        self.openings = {
            (name, label): ask(prompt, task)
            for name, task in plan.tasks.items()
            for label, prompt in plan.prompts.items()
        }
        self.calls = threading.Semaphore(concurrency)
        self.stopping = threading.Event()

    def fill(self, writer: Writer, *, progress: bool) -> None:
        self.writer = writer
        self.replies = {key_of(row): row for row in store.read_replies(writer.folder)}
        self.verdicts = {key_of(row): row for row in store.read_verdicts(writer.folder)}
        width = self.concurrency + threads(self.plan.grader)
        try:
            with (
                tqdm(total=len(self.plan), unit="sample", disable=not progress) as bar,
                closing(as_finished(self._complete, self.plan.samples(), width)) as finished,
            ):
                for _ in finished:
                    bar.update()
        finally:
            # Calls in flight are paid for. Wait until their replies are stored.
            self.stopping.set()
            for _ in range(self.concurrency):
                self.calls.acquire()
            for _ in range(self.concurrency):
                self.calls.release()
        if self.verdicts:
            writer.drop_superseded()

    def _complete(self, sample: Key) -> None:
        messages = self.openings[sample.task, sample.prompt]
        for turn in range(self.plan.turns):
            key = sample._replace(turn=turn)
            reply = self.replies.get(key) or self._generate(key, messages)
            if reply is None or self.stopping.is_set():
                return
            verdict = self._grade(key, reply)
            if verdict.category in UNDECIDED or (verdict.strict if self.plan.strict else verdict.passed):
                return
            if turn + 1 < self.plan.turns:
                messages = ask_again(self.plan.feedback, reply["messages"], reply["text"], verdict)

    def _generate(self, key: Key, messages: Messages) -> Row | None:
        task = self.plan.tasks[key.task]
        with self.calls:
            if self.stopping.is_set():
                return None
            try:
                reply = self.generators[key.model](Request(task, messages))
                row = key._asdict() | asdict(reply) | {"messages": messages}
                self.writer.append("replies.jsonl", row, durable=True)
            except GenerationError as error:
                self.writer.add_verdict(key, task, failure(Category.GENERATION_ERROR, str(error)))
                return None
            except BaseException:
                self.stopping.set()
                raise
        return row

    def _grade(self, key: Key, reply: Row) -> Verdict:
        if key in self.verdicts and self.verdicts[key]["category"] not in UNDECIDED:
            return from_record(self.verdicts[key])
        task = self.plan.tasks[key.task]
        verdict = self.plan.grader.grade(task, reply["text"], truncated=is_truncated(reply["stop_reason"]))
        self.writer.add_verdict(key, task, verdict, reply)
        return verdict
