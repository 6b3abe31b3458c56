"""Grade replies that already exist. The folder holds what its source holds, and nothing else."""

from contextlib import closing
from pathlib import Path

from tqdm.auto import tqdm

from evalkit import jobs
from evalkit.errors import InputError, counted, suggest
from evalkit.files import PathLike
from evalkit.grading.grader import Answer, Grader
from evalkit.grid.plan import definition_of
from evalkit.grid.source import Source, read_source, tasks_for
from evalkit.notices import tell
from evalkit.store import resume
from evalkit.store.contents import Contents
from evalkit.store.interrupts import saying_what_is_stored
from evalkit.store.recorded.cells import PlacedReply
from evalkit.store.recorded.numbering import ADVICE
from evalkit.store.rows import Key, ReplyRow, hash_of, key_of, sample_of, turn_of
from evalkit.store.runs import Run
from evalkit.store.writer import Writer, writing
from evalkit.suites.posed import PosedTasks
from evalkit.task import Task, digest
from evalkit.verdict import RELATIONS, Category, is_truncated
from evalkit.workers.threads import as_finished

# What a run says of how its replies were got. Costs, and whether a sample is finished, follow from these.
CARRIED = ("k", "turns", "strict", "models", "prover", "prompts", "comments")

type Turns = dict[Key, list[ReplyRow]]


def rescore(
    replies: PathLike,
    *,
    out: PathLike,
    suite: PathLike | PosedTasks | None = None,
    job: str | None = None,
    strip: str | None = None,
    language: str | None = None,
    defective: bool = False,
    grader: Grader | None = None,
    progress: bool = True,
) -> Run:
    """Grade replies that already exist into a run folder. No model is called.

    Args:
        replies: A run folder, a file of replies (docs/replies.md lists the kinds), or a folder of programs that
            are named for their tasks, such as vericoding's `vericoded/`.
        out: The folder for the new verdicts. If it holds a rescoring of the same file, this resumes it, and replaces
            the replies that have been corrected.
        suite: The suite that the replies answer, or what `load_suite` returned. A run folder brings its own tasks.
        job: The job to pose the suite for. The default is the run's, or `proof`.
        strip: How much of a proof to remove. The default is the run's level, or the suite's.
        language: `dafny` or `lean`, for a suite or a folder of programs that has both.
        defective: Whether to take, from a folder of programs, those for tasks that their benchmark marks as defective.
        grader: The grader, which sets the verifier's limits. Those that it was not given are the run's.
        progress: Whether to show a progress bar.
    """
    path, folder = Path(replies), Path(out)
    if path.resolve() == folder.resolve():
        raise InputError(f"{folder} is where the replies come from. Choose another folder for the new verdicts.")
    source, stored = read_source(path, suite, language, defective=defective), Contents(folder)
    grader = (grader or Grader()).for_run(source.parameters | stored.parameters)
    tasks = tasks_for(source, suite, job, strip, grader, progress=progress)
    _check_stages(source.replies, next(iter(tasks.values())).job)
    rows = {key_of(reply.row): reply.row for reply in source.replies}
    turns: Turns = {}
    for row in rows.values():
        turns.setdefault(turn_of(row), []).append(row)
    _check_guesses(source, turns, tasks, grader)
    origin = {"source": digest(str(path.resolve()))[:16]}
    if stored.parameters.get("command") == "rescore":
        _set_aside_corrected(stored, source, rows, is_same_source=origin.items() <= stored.parameters.items())
    merged = resume.check_and_merge(stored, definition_of("rescore", tasks, grader, origin))
    merged.parameters.update({name: source.parameters[name] for name in CARRIED if name in source.parameters})
    with saying_what_is_stored(stored.folder), writing(stored) as writer:
        resume.record(writer, merged)
        for doubt in source.doubts:
            tell(doubt)
        for key, row in rows.items():
            if key not in stored.replies:
                writer.add_reply(row, source.history)
        for key, failure in source.failed_turns.items():
            if key not in stored.verdicts:
                writer.add_verdict(key, tasks[key.task], failure)
        ungraded = _grade(writer, grader, tasks, source, turns, progress=progress)
        writer.drop_superseded()
    done = Run(folder)
    if ungraded:
        done.stopped = f"The verifier failed on {counted(ungraded, 'turn')}, which is not the model's doing. Run again."
        tell(done.stopped)
    return done


def _check_stages(replies: list[PlacedReply], job: str) -> None:
    """Refuse a stage that the job does not have. One that only repeats the job's name is dropped."""
    parts = jobs.parts(job)
    stages = [*(parts if jobs.is_combined(job) else ()), *(RELATIONS if "spec" in parts else ())]
    for place, row, _ in replies:
        if row.get("stage") == job:
            del row["stage"]
        elif row.get("stage", "") not in ("", *stages):
            raise InputError(f'{place}: the job {job} has no stage "{row["stage"]}". {suggest(row["stage"], parts)}')


def _check_guesses(source: Source, turns: Turns, tasks: dict[str, Task], grader: Grader) -> None:
    """Nobody repairs a pass, so a turn that was given to a reply which passes belongs to another."""
    for place, row, _ in source.guesses:
        before = turn_of(row)._replace(turn=row["turn"] - 1)
        if before in turns and grader.grade_answers(tasks[before.task], _answers(before, turns)).strict:
            raise InputError(f"{place}: the reply before this turn passes, so it must repair another. {ADVICE}")


def _set_aside_corrected(stored: Contents, source: Source, rows: dict[Key, ReplyRow], *, is_same_source: bool) -> None:
    """Take out the samples that the source no longer has as they are stored. Another source may only add to them."""
    gone = [key for key, row in stored.replies.items() if key not in rows or hash_of(rows[key]) != hash_of(row)]
    if gone and not is_same_source:
        raise InputError(
            f"{stored.folder} holds the replies of another file: {source.path} has another reply, or none, for "
            f"{gone[0].fields()}. Give each file its own folder. `evalkit report` takes several."
        )
    # A verdict is out of date too if its call no longer counts as failed, or its turn has gained a stage.
    answered = {turn_of(row) for row in stored.replies.values()}
    gone += [key for key in stored.verdicts if key not in answered and key not in source.failed_turns]
    gone += [key for key, row in rows.items() if key not in stored.replies and turn_of(row) in stored.verdicts]
    samples = set(map(sample_of, gone))
    stored.set_aside(lambda key: sample_of(key) in samples)


def _grade(
    writer: Writer, grader: Grader, tasks: dict[str, Task], source: Source, turns: Turns, *, progress: bool
) -> int:
    """Grade every turn that has no verdict, and return how many the verifier failed on. Like turns are graded once."""
    done = {*writer.stored.standing_verdicts(grader.engine.wall), *source.failed_turns}
    alike: dict[tuple[str, tuple[Answer, ...]], list[Key]] = {}
    for key in turns:
        if key not in done:
            alike.setdefault((key.task, _answers(key, turns)), []).append(key)
    graded = as_finished(lambda group: grader.grade_answers(tasks[group[0]], group[1]), alike, lambda: grader.threads)
    already, ungraded = len(turns.keys() & done), 0
    with tqdm(total=len(turns), initial=already, unit="reply", disable=not progress) as bar, closing(graded):
        for group, verdict in graded:
            for key in alike[group]:
                writer.add_verdict(key, tasks[key.task], verdict, turns[key], outgrown=key in source.outgrown)
                ungraded += verdict.category is Category.VERIFIER_ERROR and not tasks[key.task].defect
            bar.update(len(alike[group]))
    return ungraded


def _answers(key: Key, turns: Turns) -> tuple[Answer, ...]:
    """Return the replies that a turn's verdict rests on. A stage that it did not ask again keeps its latest reply."""
    replies = turns[key]
    is_staged = any("stage" in reply for reply in replies)
    while key.turn and (key := key._replace(turn=key.turn - 1)) in turns:
        replies = [*(one for one in turns[key] if is_staged or one.get("stage") in RELATIONS), *replies]
    return tuple(Answer(one.get("stage", ""), one["text"], is_truncated(one.get("stop_reason"))) for one in replies)
