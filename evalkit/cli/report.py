"""The text that `evalkit report` prints. It needs no verifier, but for the floor and for references."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from evalkit import checks
from evalkit.cli.report_rates import Block, rate_tables
from evalkit.errors import ToolchainError, counted, some_of
from evalkit.fences import fenced
from evalkit.files import PathLike
from evalkit.grading.grader import Grader
from evalkit.stats import SETTING, pass_rates
from evalkit.store.cautions import cautions, what_is_unfinished
from evalkit.store.rows import models_by_label
from evalkit.store.runs import Run, load_verdicts
from evalkit.store.spending import cost_of_lost_calls
from evalkit.task import Task
from evalkit.verdict import UNDECIDED, UNSETTLED, Category

MAX_LISTED = 20
REFERENCES_HINT = " `--references` says which have a proof."


def report(
    folders: Sequence[PathLike],
    by: Sequence[str],
    skip: Sequence[str] = (),
    *,
    floor: bool = False,
    references: bool = False,
    html: PathLike | None = None,
) -> str:
    """Return the report. With `html`, also write it there as a page."""
    verdicts, runs = load_verdicts(*folders), {str(Path(folder)): Run(folder) for folder in folders}
    notes = [note for run in runs.values() for note in what_is_unfinished(run)]
    if skip and len(verdicts):
        verdicts, left_out = checks.leave_out(verdicts, skip)
        notes += left_out
    if verdicts.empty:
        return "\n".join([*notes, "There are no verdicts to report."])
    floor = floor or "floor" in by
    blocks: list[Block] = ["\n".join(notes)] if notes else []
    for (suite, job, strip), part in verdicts.groupby(list(SETTING), sort=False):
        blocks.append(f"Suite {suite}, job {job}, strip {strip}: {counted(part['task'].nunique(), 'task')}")
        labelled = _with_floor(part, runs) if floor else part
        blocks += [*rate_tables(labelled, by), *_remarks(part), *(_floor_blocks(labelled) if floor else ())]
        blocks += [*_vacuous_blocks(part, runs), *_unsolved_lines(part, runs, references=references)]
        blocks += [caution for caution in cautions(part) if caution not in notes]
    blocks += [note for run in runs.values() for note in _unseen_spend(run)]
    blocks.append("Intervals are 95%. Unless a table says otherwise, they are Wilson's, over samples.")
    lines = ["\n\n".join(block if isinstance(block, str) else block.to_string(index=False) for block in blocks)]
    if html:
        _write_page(Path(html), verdicts, blocks)
        lines.append(f"The page is in {html}.")
    lines += [] if floor else ["`--floor` adds what needs no language model."]
    lines += [] if skip else ["`--skip free unsolvable` leaves out tasks that need no proof, or whose reference fails."]
    return "\n".join(lines)


def _write_page(file: Path, verdicts: pd.DataFrame, blocks: list[Block]) -> None:
    try:
        from evalkit.cli.report_page import write_page  # noqa: PLC0415  (Matplotlib is optional, and slow to load.)
    except ModuleNotFoundError as error:
        raise ToolchainError(f"--html needs {error.name}. Install evalkit with its extra `notebooks`.") from None
    write_page(file, verdicts, [one.removesuffix(REFERENCES_HINT) if isinstance(one, str) else one for one in blocks])


def _remarks(verdicts: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence on each thing in the verdicts that the rates do not show."""
    open_kinds = [str(category) for category in Category if category in UNSETTLED & {*verdicts["category"]}]
    if open_kinds := open_kinds + (["unfinished repair"] if verdicts["unfinished"].any() else []):
        yield f"A range counts the undecided ({', '.join(open_kinds)}) as failures, then as passes."
    if "outgrown" in verdicts and (outgrown := verdicts["outgrown"].sum()):
        yield f"The repair of {counted(outgrown, 'sample')} ended at the context window. The last verdict stands."
    if stopped := verdicts["backstop"].notna().sum():
        yield f"{counted(stopped, 'verdict')} met the limit on processor time or memory, and may differ elsewhere."
    if "calls_spec" in verdicts and (flagged := verdicts["calls_spec"].eq(True).sum()):
        yield f"In {counted(flagged, 'verdict')} the code and the contract only restate each other. None is strict."
    if "passes_own_tests" in verdicts and (weak := (verdicts["passes_own_tests"].eq(True) & ~verdicts["passed"]).sum()):
        yield f"Of the verdicts that fail, {weak} have code that passes the task's own tests, as VERINA scores it."
    if "axioms" in verdicts and len(calling := verdicts[verdicts["passed"] & (verdicts["axioms"] != "")]):
        counts = calling["axioms"].str.split(", ").explode().value_counts()
        names = [f"{name} ({count})" for name, count in counts.items()]
        yield f"{len(calling)} of the passes call given axioms: {some_of(names)}."
    if assuming := list(verdicts.query("task_assumes")["task"].unique()):
        yield f"These tasks hold assumptions, which a pass takes on trust: {some_of(assuming)}."


def _unseen_spend(run: Run) -> Iterator[str]:
    """Yield what a run has cost beyond its samples, which the tables of spend leave out."""
    if lost := cost_of_lost_calls(run.folder, models_by_label(run.parameters)):
        yield f"Calls of {run.folder} that brought no reply may have cost up to {lost:.4g}, which no table counts."


def _tasks_by_run(verdicts: pd.DataFrame, runs: Mapping[str, Run]) -> Iterator[tuple[Run, list[Task]]]:
    for name, rows in verdicts.groupby("run", sort=False):
        run = runs[str(name)]
        yield run, [run.tasks[task] for task in rows["task"].unique()]


def _with_floor(verdicts: pd.DataFrame, runs: Mapping[str, Run]) -> pd.DataFrame:
    labels = [
        checks.floor(tasks, Grader().for_run(run.parameters)).assign(run=str(run.folder))
        for run, tasks in _tasks_by_run(verdicts, runs)
    ]
    return verdicts.merge(pd.concat(labels), on=["run", "suite", "task"])


def _floor_blocks(verdicts: pd.DataFrame) -> Iterator[Block]:
    tasks = verdicts.drop_duplicates(["task", "task_hash"])["floor"]
    easy = tasks.isin(["none", "search"]).sum()
    yield f"The floor: {easy} of {len(tasks)} tasks ({easy / len(tasks):.1%}) need no language model."
    yield "Strict passes, by the weakest solver that passes the task:"
    rates = pass_rates(verdicts, ["floor", "model"])
    cells = rates.assign(cell=rates["strict"].astype(str) + "/" + rates["n"].astype(str))
    table = cells.pivot(index="floor", columns="model", values="cell").fillna("-").rename_axis(columns=None)
    table.insert(0, "tasks", tasks.value_counts(), allow_duplicates=True)
    yield table.reindex([name for name in (*checks.SOLVERS, "unknown") if name in table.index]).reset_index(
        allow_duplicates=True
    )


def _vacuous_blocks(verdicts: pd.DataFrame, runs: Mapping[str, Run]) -> Iterator[Block]:
    """List the passes that a bug in the verifier could explain."""
    if "vacuous" not in verdicts or (flagged := verdicts[verdicts["passed"] & verdicts["vacuous"].eq(True)]).empty:
        return
    yield f"Passes with a postcondition that follows from a contradiction ({len(flagged)}). Read these:"
    key = ["task", "model", "prompt", "sample", "turn"]
    shown = flagged.head(MAX_LISTED)
    names = [", ".join(runs[run].verdict(*rest).vacuous) for run, *rest in shown[["run", *key]].itertuples(index=False)]
    yield shown[["run", *key] if len(runs) > 1 else key].assign(declarations=names)
    if len(flagged) > len(shown):
        yield "The column `vacuous` of the verdicts marks the rest."


def _unsolved_lines(verdicts: pd.DataFrame, runs: Mapping[str, Run], *, references: bool) -> Iterator[str]:
    """List the tasks that nothing passed. Such a task is hard only if it is known to have a proof."""
    answered = verdicts[~verdicts["category"].isin(UNDECIDED)]
    is_settled = answered["passed"] | (answered["category"] == Category.DISPROVED)
    unpassed = answered[~is_settled.groupby(answered["task_hash"]).transform("any")]
    if not references:
        if names := list(unpassed["task"].unique()):
            yield f"No reply passed these ({len(names)}): {some_of(names)}.{REFERENCES_HINT}"
        return
    solvable: dict[str, bool] = {}
    for run, tasks in _tasks_by_run(unpassed, runs):
        graded = (
            Grader().for_run(run.parameters).grade_all((task, fenced(task.source, task.language)) for task in tasks)
        )
        for task, reference in zip(tasks, graded, strict=True):
            solvable[task.name] = solvable.get(task.name, False) or reference.passed
    for known, words in ((True, "Unsolved, though the reference verifies"), (False, "Not known to be solvable")):
        if names := [name for name in solvable if solvable[name] == known]:
            yield f"{words} ({len(names)}): {some_of(names)}."
