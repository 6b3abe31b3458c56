"""The grid that a run asks for: its samples, and the turns and calls that each may take."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from evalkit import jobs
from evalkit.errors import InputError, require_positive
from evalkit.grading.grader import Grader
from evalkit.grading.languages import language_named
from evalkit.grid.prompts import Wording, find_prompt, opening_messages
from evalkit.models.feedback import Verifier, without_cases
from evalkit.models.model import Model, describe, takes_one_turn
from evalkit.models.reply import Messages
from evalkit.store.resume import Definition
from evalkit.store.rows import Key, Parameters
from evalkit.task import Task
from evalkit.verdict import NOTHING_TO_MEND, RELATIONS, Verdict

MOST = {"samples": 2_000_000, "turns": 1000, "concurrency": 4096}


@dataclass(frozen=True, kw_only=True)
class Plan:
    tasks: dict[str, Task]
    models: dict[str, Model]
    prover: Model | None
    prompts: dict[str, Wording]
    feedback: Wording
    k: int
    turns: int
    strict: bool
    budget: float | None
    replace: tuple[str, ...]
    selection: dict[str, Any]
    """How the tasks were taken from their suite, for a resume that names it again."""
    suite_folders: list[Path]
    """Where the references are, if that is known."""
    concurrency: int
    retries: int
    grader: Grader
    _openings: dict[tuple[str, str, str], Messages] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        require_positive(k=self.k, turns=self.turns, concurrency=self.concurrency)
        sizes = {
            "samples": int(self.k) * len(self.tasks) * len(self.models) * len(self.prompts),
            "turns": self.turns,
            "concurrency": self.concurrency,
        }
        for name, size in sizes.items():
            if size > MOST[name]:
                what = "k x tasks x models x prompts" if name == "samples" else name
                raise InputError(f"{what} is {size:,}, and a run takes at most {MOST[name]:,}.")
        if self.budget is not None:
            require_positive(float, budget=self.budget)
        if type(self.retries) is not int or self.retries < 0:
            raise InputError(f"retries must be a whole number from 0 up, not {self.retries!r}.")
        if not isinstance(self.strict, bool):
            raise InputError(f"strict must be true or false, not {self.strict!r}.")
        if self.prover and "spec" not in jobs.parts(self.task.job):
            raise InputError(f"a prover judges written contracts, and the job {self.task.job} writes none.")
        if self.prover and self.prover.batch:
            raise InputError("a prover cannot run in batches.")
        for name, label in product(self.tasks, self.prompts):
            # A prompt that fails should do so before any call is paid for.
            self.first_opening(Key(name, next(iter(self.models)), label, 0))

    @property
    def task(self) -> Task:
        """Any one of the tasks. All share a suite, a language, a job and a strip level."""
        return next(iter(self.tasks.values()))

    @property
    def callers(self) -> dict[str, Model]:
        """Every model that may be called, the prover included."""
        return self.models | ({self.prover.label: self.prover} if self.prover else {})

    def opening(self, posed: Task, call: Key) -> Messages:
        """Return the messages that start a stage. A prompt that is a function is called once for each stage."""
        if (key := (posed.name, posed.hash, call.prompt)) not in self._openings:
            wording = find_prompt("base", posed) if posed.stage in RELATIONS else self.prompts[call.prompt]
            self._openings[key] = opening_messages(wording, posed)
        system = self.caller(call).system
        return [{"role": "system", "content": system}, *self._openings[key]] if system else self._openings[key]

    def first_opening(self, sample: Key) -> Messages:
        """Return the messages that start a sample."""
        task = self.tasks[sample.task]
        if jobs.is_combined(task.job) and not task.defect:
            task = self.grader.pose_stage(task, jobs.parts(task.job)[0])
        return self.opening(task, sample)

    def __len__(self) -> int:
        return self.k * len(self.tasks) * len(self.models) * len(self.prompts)

    def has(self, key: Key) -> bool:
        return (
            key.task in self.tasks and key.model in self.models and key.prompt in self.prompts and key.sample < self.k
        )

    def samples(self) -> Iterator[Key]:
        """Yield the first sample of every cell before any second one, so that a run that stops early is balanced."""
        for sample, task, prompt, model in product(range(self.k), self.tasks, self.prompts, self.models):
            yield Key(task, model, prompt, sample)

    def turns_of(self, sample: Key) -> Iterator[Key]:
        """Yield the turns that a sample may take."""
        model = self.models[sample.model]
        turns = 1 if takes_one_turn({"model": model.model, "agent": model.agent}) else self.turns
        return (sample._replace(turn=turn) for turn in range(turns))

    def calls_of(self, turn: Key) -> list[Key]:
        """Return every call that a turn may make."""
        stages = jobs.parts(self.task.job) if jobs.is_combined(self.task.job) else ("",)
        return [turn._replace(stage=stage) for stage in (*stages, *(RELATIONS if self.prover else ()))]

    def caller(self, call: Key) -> Model:
        return self.prover if self.prover and call.stage in RELATIONS else self.models[call.model]

    def is_final(self, verdict: Verdict) -> bool:
        """Return whether another turn would have nothing to mend."""
        solved = verdict.strict if self.strict else verdict.passed
        return solved or verdict.category in NOTHING_TO_MEND

    def verifier(self, posed: Task) -> Verifier:
        """Return the verifier as an agent at work on this task, or stage, may use it."""
        limit = language_named(posed.language).grading.resource_limit(self.grader.engine_for(posed))

        def grade(reply: str) -> Verdict:
            verdict = self.grader.grade(posed, reply)
            return without_cases(verdict) if jobs.part_of(posed) in ("code", "spec") else verdict

        return Verifier(posed, grade, partial(self.grader.revise, posed), self.is_final, limit)

    def definition(self) -> Definition:
        """Return what the run folder is to record of this plan."""
        parameters: Parameters = {"k": int(self.k), "turns": int(self.turns), "strict": self.strict, **self.selection}
        parameters["models"] = {label: describe(model) for label, model in self.models.items()}
        if self.prover:
            parameters["prover"] = {self.prover.label: describe(self.prover)}
        parameters["prompts"] = {label: {"template": prompt.template} for label, prompt in self.prompts.items()}
        parameters["feedback"] = self.feedback.template
        if self.budget is not None:
            parameters["budget"] = float(self.budget)
        return definition_of("run", self.tasks, self.grader, parameters)


def definition_of(command: str, tasks: dict[str, Task], grader: Grader, more: Parameters | None = None) -> Definition:
    """Return what a folder records of a command that grades these tasks. This is where a missing tool is refused."""
    task = next(iter(tasks.values()))
    parameters = {"command": command, "suite": task.suite, "job": task.job, "strip": task.strip, **grader.limits()}
    tools, all_tools = grader.tool_versions(task), grader.all_tool_versions(task)
    return Definition(parameters | (more or {}), tasks, tools, all_tools)
