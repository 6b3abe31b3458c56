"""Turn the arguments of a run into the grid that they ask for. What they leave out comes from the run being resumed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from evalkit import jobs, store
from evalkit.errors import InputError, listed, require_positive, suggest
from evalkit.files import PathLike
from evalkit.grader import Grader, grader_for, settings, stager, versions
from evalkit.models.endpoint import scrub
from evalkit.models.model import Model, ModelLike, as_model, describe, from_description, is_baseline
from evalkit.prompts import Messages, Wording, ask, find_feedback, find_prompt
from evalkit.retries import RETRIES
from evalkit.store import Key, Row
from evalkit.suites import load_suite
from evalkit.task import Task
from evalkit.verdict import RELATIONS, UNDECIDED, Category, Verdict

CONCURRENCY = 8

type PromptLike = PathLike | Callable[[Task], str | Messages]
type FeedbackLike = PathLike | Callable[[Verdict], str]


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
    concurrency: int
    retries: int
    grader: Grader
    _openings: dict[tuple[str, str, str], Messages] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        require_positive(k=self.k, turns=self.turns, concurrency=self.concurrency)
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
            self.first_opening(name, label)

    @property
    def task(self) -> Task:
        """Any one. All share a suite, a language, a job and a strip level."""
        return next(iter(self.tasks.values()))

    @property
    def callers(self) -> dict[str, Model]:
        return self.models | ({self.prover.label: self.prover} if self.prover else {})

    @property
    def tools(self) -> dict[str, str]:
        return versions(self.grader, self.task)

    def opening(self, posed: Task, prompt: str) -> Messages:
        """The messages that start a stage. A prompt that is a function is called once for each."""
        if (key := (posed.name, posed.hash, prompt)) not in self._openings:
            wording = find_prompt("base", posed) if posed.stage in RELATIONS else self.prompts[prompt]
            self._openings[key] = ask(wording, posed)
        return self._openings[key]

    def first_opening(self, name: str, prompt: str) -> Messages:
        task = self.tasks[name]
        first, *others = jobs.parts(task.job)
        return self.opening(stager(self.grader)(task, first, {}) if others and not task.defect else task, prompt)

    def __len__(self) -> int:
        return self.k * len(self.tasks) * len(self.models) * len(self.prompts)

    def samples(self) -> Iterator[Key]:
        """Every cell gets its first sample before any gets its second, so a run that stops early is balanced."""
        for sample, task, prompt, model in product(range(self.k), self.tasks, self.prompts, self.models):
            yield Key(task, model, prompt, sample)

    def turns_of(self, sample: Key) -> list[Key]:
        """A baseline reads no feedback, so it has one turn."""
        turns = 1 if is_baseline(self.models[sample.model]) else self.turns
        return [sample._replace(turn=turn) for turn in range(turns)]

    def calls_of(self, turn: Key) -> list[Key]:
        """The most that a turn can take."""
        stages = jobs.parts(self.task.job) if jobs.is_combined(self.task.job) else ("",)
        return [turn._replace(stage=stage) for stage in (*stages, *(RELATIONS if self.prover else ()))]

    def caller(self, call: Key) -> Model:
        return self.prover if self.prover and call.stage in RELATIONS else self.models[call.model]

    def is_final(self, verdict: Verdict) -> bool:
        """Whether another turn has nothing to mend."""
        solved = verdict.strict if self.strict else verdict.passed
        return solved or verdict.category in (*UNDECIDED, Category.UNTESTED)

    def parameters(self) -> Row:
        task = self.task
        return {
            "command": "run",
            "suite": task.suite,
            "job": task.job,
            "strip": task.strip,
            **settings(self.grader),
            "k": int(self.k),
            "turns": int(self.turns),
            "strict": self.strict,
            "models": {label: describe(model) for label, model in self.models.items()},
            **({"prover": {self.prover.label: describe(self.prover)}} if self.prover else {}),
            "prompts": {label: {"template": prompt.template} for label, prompt in self.prompts.items()},
            "feedback": self.feedback.template,
            **({} if self.budget is None else {"budget": float(self.budget)}),
        }


def make_plan(
    folder: Path,
    suite: PathLike | None,
    models: Iterable[ModelLike] | None,
    *,
    prompts: Iterable[PromptLike] | None = None,
    problems: Iterable[str] | None = None,
    k: int | None = None,
    job: str | None = None,
    strip: str | None = None,
    comments: bool = False,
    turns: int | None = None,
    feedback: FeedbackLike | None = None,
    strict: bool | None = None,
    prover: ModelLike | None = None,
    budget: float | None = None,
    concurrency: int = CONCURRENCY,
    retries: int = RETRIES,
    grader: Grader | None = None,
) -> Plan:
    stored = stored_parameters(folder)
    grader = grader or grader_for(stored)
    chosen = choose_models(models, stored)
    tasks = choose_tasks(folder, stored, suite, problems, grader, job=job, strip=strip, comments=comments)
    return Plan(
        tasks=tasks,
        models=chosen,
        prover=choose_prover(prover, stored, chosen),
        prompts=choose_prompts(prompts, stored, next(iter(tasks.values()))),
        feedback=choose_feedback(feedback, stored),
        k=stored.get("k", 1) if k is None else k,
        turns=stored.get("turns", 1) if turns is None else turns,
        strict=stored.get("strict", False) if strict is None else strict,
        budget=stored.get("budget") if budget is None else budget,
        concurrency=concurrency,
        retries=retries,
        grader=grader,
    )


def stored_parameters(folder: Path) -> Row:
    """The parameters of the run in a folder, or none."""
    header = store.stored_header(folder)
    if header and header["parameters"]["command"] != "run":
        raise InputError(f"{folder} holds rescored replies, which a run cannot add to. Choose another folder.")
    return header["parameters"] if header else {}


def choose_tasks(
    folder: Path, stored: Row, suite: PathLike | None, problems: Iterable[str] | None, grader: Grader, **posing: Any
) -> dict[str, Task]:
    if suite is not None:
        posing["job"] = posing["job"] or "proof"
        return load_suite(suite, problems=problems, grader=grader, **posing)
    if not (tasks := store.read_tasks(folder)):
        raise InputError(f"name a suite: {folder} holds no run to resume.")
    for name in ("job", "strip"):
        if posing[name] not in (None, stored[name]):
            raise InputError(
                f"{folder} holds a different run: {name} was {stored[name]!r} and is now {posing[name]!r}."
            )
    names = list(tasks) if problems is None else listed("problems", problems)
    if unknown := [name for name in names if name not in tasks]:
        raise InputError(f'no task "{unknown[0]}" in {folder}. {suggest(unknown[0], tasks)}')
    return {name: tasks[name] for name in names}


def choose_models(given: Iterable[ModelLike] | None, stored: Row) -> dict[str, Model]:
    try:
        named = stored_models(stored) if given is None else listed("models", given)
    except InputError as error:
        raise InputError(scrub(str(error))) from None
    return _by_label("models", [as_model(model) for model in named])


def choose_prover(given: ModelLike | None, stored: Row, models: dict[str, Model]) -> Model | None:
    if given is None and "prover" not in stored:
        return None
    (prover,) = choose_models(None if given is None else [given], {"models": stored.get("prover")}).values()
    return _by_label("models", [*models.values(), prover])[prover.label]


def stored_models(stored: Row) -> list[Row]:
    if not stored.get("models"):
        raise InputError("name at least one model.")
    _require_stored("model", {label: about["model"] for label, about in stored["models"].items()})
    return [from_description(label, about) for label, about in stored["models"].items()]


def choose_prompts(given: Iterable[PromptLike] | None, stored: Row, task: Task) -> dict[str, Wording]:
    if given is not None or not stored:
        return _by_label(
            "prompts", [find_prompt(one, task) for one in listed("prompts", ["base"] if given is None else given)]
        )
    templates = {label: about["template"] for label, about in stored["prompts"].items()}
    _require_stored("prompt", templates)
    return {label: Wording(label, template) for label, template in templates.items()}


def choose_feedback(given: FeedbackLike | None, stored: Row) -> Wording:
    if given is not None or not stored:
        return find_feedback(given or "base")
    _require_stored("feedback", {"feedback": stored["feedback"]})
    return Wording("feedback", stored["feedback"])


def _require_stored(what: str, definitions: dict[str, object]) -> None:
    if functions := [label for label, definition in definitions.items() if definition is None]:
        raise InputError(
            f'the {what} "{functions[0]}" is a Python function, which a run folder cannot hold. Pass it again.'
        )


def _by_label[T: (Model, Wording)](what: str, items: list[T]) -> dict[str, T]:
    labelled: dict[str, T] = {}
    for item in items:
        if labelled.setdefault(item.label, item) != item:
            raise InputError(f'two {what} have the label "{item.label}". Give each a name of its own.')
    return labelled
