"""What there is to rescore, and the tasks that it answers."""

import os
from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import Path

from evalkit import jobs
from evalkit.errors import InputError, some_of, suggest
from evalkit.files import PathLike
from evalkit.grading.grader import Grader
from evalkit.grading.languages import LANGUAGES, language_named
from evalkit.notices import tell
from evalkit.store import reading, recorded
from evalkit.store.history import History
from evalkit.store.recorded.cells import PlacedReply
from evalkit.store.rows import Key, Parameters, key_of, turn_of
from evalkit.store.runs import Run
from evalkit.suites import posed
from evalkit.suites.finding import find_suite
from evalkit.suites.posed import PosedTasks
from evalkit.task import Task
from evalkit.verdict import Category, Verdict, from_record, new_failure

type Suite = PathLike | PosedTasks | None

# A task with the same of these shows a model the same, and has the same reference.
AS_WRITTEN = ("text", "source", "description", "libraries", "options")


@dataclass(frozen=True)
class Source:
    path: Path
    replies: list[PlacedReply]
    run: Run | None = None
    """The run that they are from, unless they are from a file."""
    history: History = field(default_factory=lambda: History({}))
    failed_turns: dict[Key, Verdict] = field(default_factory=dict)
    """The turns in which a call got no reply."""
    outgrown: set[Key] = field(default_factory=set)
    """The turns after which the conversation did not fit in the context window."""
    doubts: list[str] = field(default_factory=list)
    guesses: list[PlacedReply] = field(default_factory=list)
    """These two are as in `Recorded`."""
    language: str | None = None

    @property
    def parameters(self) -> Parameters:
        return self.run.parameters if self.run else {}

    def places_of_tasks(self) -> dict[str, str]:
        """Return the name of each task, and the first place that names it."""
        places: dict[str, str] = {}
        for reply in self.replies:
            places.setdefault(reply.row["task"], reply.place)
        return places | {key.task: str(self.path) for key in self.failed_turns if key.task not in places}


def read_source(path: Path, suite: Suite, language: str | None, *, defective: bool) -> Source:
    """Read a file of replies, a run, or else a folder of programs in one language."""
    if not path.is_dir():
        return _read_file(path, suite, language)
    if (path / "run.json").exists():
        return _read_run(path)
    languages = [language_named(language)] if language else LANGUAGES.values()
    found = {
        one.name: replies for one in languages if (replies := recorded.read_folder(path, one.name, one.layout.SUFFIX))
    }
    if not found:
        return _read_run(path)  # This says what is wrong.
    first, *others = found
    doubts = [f"These are the {first} programs of {path}. For the others, use --language {one}." for one in others]
    source = Source(path, found[first], doubts=doubts, language=first)
    return _without_defective(source, suite) if not defective and isinstance(suite, str | os.PathLike) else source


def _read_file(path: Path, suite: Suite, language: str | None) -> Source:
    def task_names() -> Container[str]:
        if isinstance(suite, str | os.PathLike):
            return find_suite(suite, language).tasks
        return () if suite is None else posed.by_name(suite, job=None, strip=None)

    rows, doubts, guesses = recorded.read(path, task_names)
    failed = {turn_of(row): new_failure(Category.GENERATION_ERROR, failure) for _, row, failure in rows if failure}
    replies = [reply for reply in rows if not reply.failure]
    return Source(path, replies, failed_turns=failed, doubts=doubts, guesses=guesses, language=language)


def _without_defective(source: Source, suite: PathLike) -> Source:
    listed = find_suite(suite, source.language, source.places_of_tasks()).tasks
    kept = [one for one in source.replies if one.row["task"] not in listed or not listed[one.row["task"]].flaw]
    if left_out := len(source.replies) - len(kept):
        tell(f"{left_out} of the programs are for tasks that are marked as defective. Only --defective takes them in.")
    return replace(source, replies=kept)


def _read_run(path: Path) -> Source:
    run, history = Run(path), History(reading.read_openings(path))
    replies = [PlacedReply(str(path), history.add(row)) for row in reading.read_replies(path)]
    steps = reading.steps_by_call(reading.read_steps(path))
    for _, row, _ in replies:
        if key_of(row) in steps:  # A rescored folder has no steps to go on from, so its replies hold them.
            row["transcript"] = history.spelt_out(row, steps[key_of(row)])["transcript"]
    latest = {key_of(row): row for row in reading.read_verdicts(path)}
    failed = sorted(key for key, row in latest.items() if row["category"] == Category.GENERATION_ERROR)
    # A turn that takes several calls can fail though it has replies. In any other, a reply came later.
    takes_several_calls = jobs.is_combined(run.parameters["job"]) or "prover" in run.parameters
    answered = {turn_of(reply.row) for reply in replies}
    failed_turns = {key: from_record(latest[key]) for key in failed if takes_several_calls or key not in answered}
    if "prover" in run.parameters and run.parameters["command"] == "run":
        unproved = new_failure(Category.GENERATION_ERROR, "the run stopped before its prover had been heard")
        failed_turns |= dict.fromkeys(sorted(answered - latest.keys()), unproved)
    return Source(
        path,
        replies,
        run,
        history,
        failed_turns=failed_turns,
        outgrown={key for key, row in latest.items() if row.get("outgrown")},
        language=next((task.language for task in run.tasks.values()), None),
    )


def tasks_for(
    source: Source, suite: Suite, job: str | None, strip: str | None, grader: Grader, *, progress: bool
) -> dict[str, Task]:
    """Return the tasks that the replies answer, and say which of them are not as a run's replies saw them."""
    tasks = _find_tasks(source, suite, job, strip, grader, progress=progress)
    as_run = source.run.tasks if source.run else {}
    if changed := [name for name, task in tasks.items() if name in as_run and _has_changed(as_run[name], task)]:
        tell(f"These tasks have changed since the run, so their replies answered another text: {some_of(changed)}.")
    return tasks


def _has_changed(before: Task, now: Task) -> bool:
    is_posed_alike = (before.job, before.strip) == (now.job, now.strip)
    return any(getattr(before, name) != getattr(now, name) for name in AS_WRITTEN if is_posed_alike or name != "text")


def _find_tasks(
    source: Source,
    suite: Suite,
    job: str | None,
    strip: str | None,
    grader: Grader,
    *,
    progress: bool,
) -> dict[str, Task]:
    if not (places := source.places_of_tasks()):
        raise InputError(f"{source.path} holds no replies.")
    if suite is None:
        return _own_tasks(source, job, strip)
    if not isinstance(suite, str | os.PathLike):
        tasks = posed.by_name(suite, job=job, strip=strip)
        if unknown := [name for name in places if name not in tasks]:
            hint = suggest(unknown[0], tasks)
            raise InputError(f'{places[unknown[0]]}: no task "{unknown[0]}" among those that were given. {hint}')
        return {name: task for name, task in tasks.items() if name in places}
    found, as_run = find_suite(suite, source.language, places), source.parameters
    if unknown := [name for name in places if name not in found.tasks]:
        raise InputError(f"{places[unknown[0]]}: {found.no_such_task(unknown[0])}")
    names = [name for name in found.tasks if name in places]
    job, strip = job or as_run.get("job") or "proof", strip or as_run.get("strip")
    tasks = found.pose(names, grader, job=job, strip=strip, comments=as_run.get("comments", False), progress=progress)
    unasked = [name for name, task in tasks.items() if task.defect == jobs.NOTHING_TO_ASK]
    if 0 < len(unasked) < len(tasks):
        raise InputError(f'{places[unasked[0]]}: the job has nothing to ask for in the task "{unasked[0]}".')
    # Replies to a task that cannot be posed are kept, and are undecided.
    return replace(
        found, keeps_rejected=found.keeps_rejected or not all(task.defect for task in tasks.values())
    ).without_rejected(tasks)


def _own_tasks(source: Source, job: str | None, strip: str | None) -> dict[str, Task]:
    if source.run is None:
        raise InputError(f"{source.path} holds no tasks: name the suite that its replies answer.")
    if job not in (None, source.run.parameters["job"]) or strip not in (None, source.run.parameters["strip"]):
        raise InputError("posing the tasks another way needs their files: name the suite.")
    if not source.places_of_tasks().keys() <= source.run.tasks.keys():
        raise InputError(f"{source.path} holds replies to tasks that its tasks.jsonl lacks.")
    return source.run.tasks
