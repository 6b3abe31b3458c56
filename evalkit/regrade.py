"""Grade replies that already exist."""

from contextlib import closing
from pathlib import Path

from tqdm.auto import tqdm

from evalkit import recorded, resume, store
from evalkit.errors import InputError
from evalkit.files import PathLike
from evalkit.grader import Grader, settings, threads
from evalkit.models.reply import is_truncated
from evalkit.parallel import as_finished
from evalkit.runs import Run
from evalkit.store import Key, Row, Writer, key_of
from evalkit.suites import find_suite
from evalkit.task import Task
from evalkit.verdict import UNDECIDED, Category, Verdict, from_record


def rescore(
    replies: PathLike,
    *,
    out: PathLike,
    suite: PathLike | None = None,
    job: str | None = None,
    strip: str | None = None,
    grader: Grader | None = None,
    progress: bool = True,
) -> Run:
    """Grade a run folder or a file of replies into the run folder `out`, resuming it if it is there.

    A run folder brings its own tasks, so it needs no `suite`.
    """
    source, folder, grader = Path(replies), Path(out), grader or Grader()
    if source.resolve() == folder.resolve():
        raise InputError(f"{folder} is where the replies come from. Choose another folder for the new verdicts.")
    unanswered: list[Row] = []
    tasks: dict[str, Task] = {}
    if source.is_dir():
        before = Run(source)
        placed = [(str(source), row) for row in store.read_replies(source)]
        latest = {
            key_of(row): row for row in store.read_verdicts(source) if row["category"] == Category.GENERATION_ERROR
        }
        unanswered = [latest[key] for key in sorted(latest.keys() - {key_of(row) for _, row in placed})]
        tasks = before.tasks
        if suite is None and any(
            given not in (None, before.parameters[name]) for name, given in (("job", job), ("strip", strip))
        ):
            raise InputError("posing the tasks another way needs their files: name the suite.")
        job, strip = job or before.parameters["job"], strip or before.parameters["strip"]
    else:
        placed = recorded.read(source)
        if suite is None:
            raise InputError(f"{source} holds no tasks: name the suite that its replies answer.")
    named = {row["task"]: place for place, row in reversed([*placed, *((str(source), row) for row in unanswered)])}
    if suite is not None:
        found = find_suite(suite)
        if unknown := [name for name in reversed(named) if name not in found.files]:
            raise InputError(f"{named[unknown[0]]}: {found.no_such_task(unknown[0])}")
        names = [name for name in found.files if name in named]
        tasks = found.pose(names, grader, job=job or "proof", strip=strip, comments=False)
    if not named or not named.keys() <= tasks.keys():
        raise InputError(f"{source} holds {'replies to tasks that its tasks.jsonl lacks' if named else 'no replies'}.")
    first = next(iter(tasks.values()))
    parameters = {
        "command": "rescore",
        "suite": first.suite,
        "job": first.job,
        "strip": first.strip,
        **settings(grader),
    }
    with store.writing(folder) as writer:
        rows = {key_of(row): row for _, row in placed}
        new = _new_replies(folder, rows)
        resume.join(writer, parameters, tasks)
        for row in new:
            writer.append("replies.jsonl", row)
        _grade(writer, grader, tasks, rows, unanswered, progress=progress)
    return Run(folder)


def _new_replies(folder: Path, rows: dict[Key, Row]) -> list[Row]:
    new = dict(rows)
    for stored in store.read_replies(folder):
        key = key_of(stored)
        if key in new and new.pop(key)["text"] != stored["text"]:
            raise InputError(f"{folder} holds another reply for {key._asdict()}. Choose another folder.")
    return list(new.values())


def _grade(
    writer: Writer,
    grader: Grader,
    tasks: dict[str, Task],
    rows: dict[Key, Row],
    unanswered: list[Row],
    *,
    progress: bool,
) -> None:
    categories = {key_of(row): row["category"] for row in store.read_verdicts(writer.folder)}
    for row in unanswered:
        if key_of(row) not in categories:
            writer.add_verdict(key_of(row), tasks[row["task"]], from_record(row))
    alike: dict[tuple[str, str, bool], list[Key]] = {}
    for key, row in rows.items():
        if categories.get(key, Category.VERIFIER_ERROR) in UNDECIDED:
            alike.setdefault((key.task, row["text"], is_truncated(row.get("stop_reason"))), []).append(key)

    def grade(group: tuple[str, str, bool]) -> Verdict:
        task, text, truncated = group
        return grader.grade(tasks[task], text, truncated=truncated)

    done = len(rows) - sum(map(len, alike.values()))
    with (
        tqdm(total=len(rows), initial=done, unit="reply", disable=not progress) as bar,
        closing(as_finished(grade, alike, threads(grader))) as verdicts,
    ):
        for group, verdict in verdicts:
            for key in alike[group]:
                writer.add_verdict(key, tasks[key.task], verdict, rows[key])
            bar.update(len(alike[group]))
    if categories:
        writer.drop_superseded()
