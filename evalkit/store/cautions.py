"""Say what a reader must know of the runs behind a rate, for reports and notebooks alike."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from evalkit import jobs
from evalkit.errors import InputError, counted, some_of
from evalkit.models.settings import ASKING
from evalkit.stats.samples import SETTING, flag_undecided, require_columns
from evalkit.store.reading import read_header, read_replies
from evalkit.store.rows import KEY, turn_of
from evalkit.store.runs import Run, short_names
from evalkit.verdict import Category


def cautions(verdicts: pd.DataFrame) -> list[str]:
    """Return a sentence for each thing that limits these verdicts or a comparison within them.

    Args:
        verdicts: A table of one suite, job and strip level, loaded from run folders.
    """
    require_columns(verdicts, "run", *SETTING, "task", "task_hash", "model", "turn", "category", "passed")
    if len(verdicts.drop_duplicates(list(SETTING))) != 1:
        raise InputError("cautions are about one suite, job and strip level. Group the verdicts by those first.")
    return [
        *(note for run in verdicts["run"].unique() for note in what_is_unfinished(Run(str(run)))),
        *_about_cut_off(verdicts),
        *_about_versions(verdicts),
        *_about_job(verdicts["job"].iloc[0]),
        *_about_limits(verdicts),
        *_about_models(verdicts),
        *_about_prompts(verdicts),
        *_about_tasks(verdicts),
        *_about_holes(verdicts),
    ]


def what_is_unfinished(run: Run) -> Iterator[str]:
    """Yield a sentence on each way in which a run is short of what it was asked to do."""
    verdicts, given = run.verdicts(), run.parameters
    if given["command"] == "rescore":
        graded = set(verdicts[list(KEY)].itertuples(index=False, name=None))
        if waiting := sum(turn_of(row)[: len(KEY)] not in graded for row in read_replies(run.folder)):
            yield f"{run.folder}: grading is unfinished, with {waiting} of its replies to go. Rescore again."
    if {"k", "models", "prompts"} <= given.keys():
        planned = given["k"] * len(run.tasks) * len(given["models"]) * len(given["prompts"])
        if (missing := planned - len(verdicts.drop_duplicates(["task", "model", "prompt", "sample"]))) > 0:
            absent = [label for label in given["models"] if label not in {*verdicts["model"]}]
            whole_models = f" It has none at all of {some_of(absent)}." if absent else ""
            yield (
                f"{run.folder} is unfinished: there is no verdict yet for {missing} of the whole grid's {planned} "
                f"samples, and the rates leave them out.{whole_models}"
            )
    if cut_short := int(verdicts["unfinished"].sum()):
        yield (
            f"{run.folder} is unfinished: the repair of {counted(cut_short, 'sample')} stopped short of its "
            f"{given['turns']} turns. Those that have not passed are undecided."
        )


def _about_cut_off(verdicts: pd.DataFrame) -> Iterator[str]:
    counts = flag_undecided(verdicts).groupby("model", sort=False)["cut_off"].agg(["sum", "size"])
    if shares := [f"{model} {cut} of {n} ({cut / n:.0%})" for model, cut, n in counts.itertuples() if cut]:
        yield (
            f"These samples failed with a reply cut off at the limit on tokens, which may itself make a gap: "
            f"{some_of(shares)}. A higher max_tokens asks again for all of a model's samples."
        )


def _about_versions(verdicts: pd.DataFrame) -> Iterator[str]:
    versions = defaultdict[str, set[str]](set)
    versions["evalkit"] = {*verdicts["evalkit"].dropna()} if "evalkit" in verdicts else set()
    for run in verdicts["run"].unique():
        for tool, version in read_header(Run(str(run)).folder).get("toolchain", {}).items():
            versions[tool].add(version)
    if mixed := [f"{tool} {' and '.join(sorted(found))}" for tool, found in versions.items() if len(found) > 1]:
        yield f"The verdicts were made by {'; '.join(mixed)}. To have all graded alike, rescore them."


def _about_job(job: str) -> Iterator[str]:
    if "code" in jobs.parts(job) and "proof" not in jobs.parts(job):
        yield "Code passes on its tests, and need not be proved."


def _about_limits(verdicts: pd.DataFrame) -> Iterator[str]:
    turns_taken = verdicts.groupby("run", sort=False)["turn"].max() + 1
    runs = {str(run): Run(str(run)).parameters for run in turns_taken.index}
    # An agent takes one turn whatever is allowed, and has limits of its own.
    of_agents = verdicts.reindex(columns=["is_agent"])["is_agent"].eq(True).groupby(verdicts["run"]).all()
    turns_allowed = {run: given["turns"] for run, given in runs.items() if "turns" in given and not of_agents[run]}
    # A rescored file states no turns, and may have been allowed more than it took.
    took_more = {
        str(run): turns for run, turns in turns_taken.items() if turns > min(turns_allowed.values(), default=turns)
    }
    limits = {"turns": took_more | turns_allowed}
    limits["rlimit"] = {run: parameters["rlimit"] for run, parameters in runs.items()}
    names = short_names(runs)
    for limit, values in limits.items():
        if len({*values.values()}) > 1:
            listing = some_of([f"{value:,} in {names[run]}" for run, value in values.items()])
            yield f"The runs differ in {limit}, which may itself make a gap: {listing}."


def _about_models(verdicts: pd.DataFrame) -> Iterator[str]:
    described = {run: Run(str(run)).parameters.get("models", {}) for run in verdicts["run"].unique()}
    labels = dict.fromkeys(label for models in described.values() for label in models)
    for label in labels:
        first, *others = (models[label] for models in described.values() if label in models)
        if differing := [
            name for name in ("model", *ASKING) if any(one.get(name) != first.get(name) for one in others)
        ]:
            yield f"The runs give the model {label} other settings, so it is not one model: {', '.join(differing)}."


def _about_prompts(verdicts: pd.DataFrame) -> Iterator[str]:
    wordings = defaultdict[str, set[str]](set)
    for run in verdicts["run"].unique():
        for label, about in Run(str(run)).parameters.get("prompts", {}).items():
            wordings[label].add(about["template"])
    if reworded := [label for label, templates in wordings.items() if len(templates) > 1]:
        yield f"The runs word these prompts differently, which may itself make a gap: {some_of(reworded)}."


def _about_tasks(verdicts: pd.DataFrame) -> Iterator[str]:
    versions = verdicts.groupby("task", sort=False)["task_hash"].nunique()
    if edited := list(versions[versions > 1].index):
        yield f"These tasks differ between the runs, so tests compare only like versions: {some_of(edited)}."
    answered = verdicts.groupby("model", sort=False)["task"].nunique()
    if fewer := [f"{model} has {count}" for model, count in answered.items() if count < len(versions)]:
        yield f"Not every model has samples of all {len(versions)} tasks: {some_of(fewer)}."


def _about_holes(verdicts: pd.DataFrame) -> Iterator[str]:
    if "task_has_holes" in verdicts and (count := verdicts.loc[verdicts["task_has_holes"], "task"].nunique()):
        yield f"{count} of the {verdicts['task'].nunique()} tasks had holes to fill."
    if false := list(verdicts.loc[verdicts["category"] == Category.DISPROVED, "task"].unique()):
        yield f"A reply showed these tasks false, and `--skip false` leaves them out ({len(false)}): {some_of(false)}."
    if "library_unstated" in verdicts and len(lacking := verdicts[verdicts["library_unstated"]]):
        libraries = " or ".join(lacking["missing_library"].unique())
        yield (
            f"{len(lacking)} of the replies were made elsewhere and may have failed only for want of {libraries}. They "
            "earn 0, but are undecided: the upper bound counts them as passes. Rescore with --lake to settle them."
        )
