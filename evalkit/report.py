"""The text that `evalkit report` prints."""

from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit import store
from evalkit.checks import task_status
from evalkit.files import PathLike
from evalkit.grader import Grader
from evalkit.runs import Run, load_verdicts
from evalkit.stats import SETTING, category_counts, pass_rates

SKIPPABLE = {"unsolvable": "not reference_verifies", "free": "not needs_proof"}


def report(folders: Sequence[PathLike], by: Sequence[str], skip: Sequence[str] = ()) -> str:
    verdicts, runs = load_verdicts(*folders), [Run(folder) for folder in folders]
    lines = [note for run in runs for note in _unfinished(run)]
    for run in runs if skip else ():
        status = task_status(run.tasks.values(), Grader(rlimit=run.parameters["rlimit"], wall=run.parameters["wall"]))
        left_out = status.query(" or ".join(SKIPPABLE[kind] for kind in skip))["task"]
        verdicts = verdicts[(verdicts["run"] != str(run.folder)) | ~verdicts["task"].isin(left_out)]
        lines.append(f"{run.folder}: {len(left_out)} of {len(status)} tasks are left out as {' or '.join(skip)}.")
    if verdicts.empty:
        return "\n".join([*lines, "There are no verdicts to report."])
    for (suite, job, strip), part in verdicts.groupby(list(SETTING), sort=False):
        lines += ["", f"Suite {suite}, job {job}, strip {strip}: {part['task'].nunique()} tasks", *_section(part, by)]
    return "\n".join([*lines, "", "Intervals are Wilson 95%, over samples."]).lstrip("\n")


def _section(verdicts: pd.DataFrame, by: Sequence[str]) -> Iterator[str]:
    # Two runs with a cell in common may hold the same replies, or differ in their limits.
    overlap = verdicts.groupby(["task", "model", "prompt"])["run"].nunique().max() > 1
    groups = ["run", *by] if overlap and "run" not in by else list(by)
    rates = pass_rates(verdicts, groups)
    shown = rates[[*groups, "n", "passed"]].assign(rate=_rate(rates, ""), strict=rates["strict"])
    shown = shown.assign(**{"strict rate": _rate(rates, "strict_")}, undecided=rates["undecided"])
    yield from ("", shown.to_string(index=False), "", category_counts(verdicts, groups).to_string(index=False))
    if rates["undecided"].any():
        yield "\nA range counts the undecided (VERIFIER_ERROR, GENERATION_ERROR) as failures, then as passes."
    if turns := verdicts["turn"].max():
        yield f"\nA sample passes if any of its turns does. The longest took {turns + 1}."
    if stopped := verdicts["backstop"].notna().sum():
        yield f"\n{stopped} verdicts met the wall clock or the memory cap, and may differ on another machine."
    if assuming := list(verdicts.query("task_assumes")["task"].unique()):
        more = f" and {len(assuming) - 10} more" if assuming[10:] else ""
        yield f"\nThese tasks hold assumptions, which a pass takes on trust: {', '.join(assuming[:10])}{more}."


def _rate(rates: pd.DataFrame, prefix: str) -> list[str]:
    columns = (rates[prefix + name] for name in ("rate", "rate_max", "low", "high"))
    return [
        f"{rate:.1%}{f' to {most:.1%}' if most > rate else ''} [{low:.1%}, {high:.1%}]"
        for rate, most, low, high in zip(*columns, strict=True)
    ]


def _unfinished(run: Run) -> Iterator[str]:
    graded = {store.key_of(row) for row in store.read_verdicts(run.folder)}
    if waiting := sum(store.key_of(row) not in graded for row in store.read_replies(run.folder)):
        yield f"{run.folder}: {waiting} replies have no verdict yet. Run the same command again to grade them."
    if (given := run.parameters)["command"] == "run":
        planned = given["k"] * len(run.tasks) * len(given["models"]) * len(given["prompts"])
        if missing := planned - len({key._replace(turn=0) for key in graded}):
            yield f"{run.folder}: {missing} of the whole grid's {planned} samples have no verdict yet."
