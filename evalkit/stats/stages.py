"""Rates for the parts of a verdict: each stage of a job, and each relation of a written contract."""

from collections.abc import Sequence

import pandas as pd

from evalkit.stats.rates import rate_bounds
from evalkit.stats.samples import flag_undecided, group_by, group_columns, require_columns
from evalkit.verdict import RELATIONS, UNSETTLED, Category

STAGES = ("code", "spec", "proof")
# From worst to best. A conjunction is as good as its worst part. `missing` is a reply with no usable contract.
STATUSES = ("refuted", "missing", "unknown", "might_hold", "holds")
CONJUNCTIONS = {name: (name,) for name in RELATIONS} | {
    "precondition": ("pre_sound", "pre_complete"),
    "postcondition": ("post_sound", "post_complete"),
    "both": RELATIONS,
}


def stage_rates(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """Return the pass rate of each stage of a job, and of the whole job, with Wilson 95% intervals over samples.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        by: The columns whose values make a group. The suite, job and strip level are added where they vary.

    Returns:
        A row for each group and stage of its job, with these columns after its labels.

        stage: "code", "spec" or "proof", or "all" for the whole job.
        n, passed: The number of samples, and of those that passed the stage.
        undecided: The samples that are unsettled. See docs/scoring.md, "Neither a pass nor a failure".
        not_reached: The samples in which an earlier stage gave nothing to build on. Each counts as a failure, or as
            undecided if its whole sample is.
        rate, rate_max, low, high: As in `pass_rates`.
    """
    samples = flag_undecided(verdicts, by)
    parts = []
    for stage in (*STAGES, "all"):
        rows = _stage_samples(samples, stage)
        flags = {"passed": rows["category"] == Category.FULL_SUCCESS, "undecided": rows["undecided"]}
        parts.append(rows.assign(stage=stage, **flags, not_reached=rows["category"] == Category.NOT_REACHED))
    table = _count_flags(parts, group_columns(verdicts, by), "stage", ["passed", "undecided", "not_reached"])
    return table.join(rate_bounds(table["passed"], table["passed"] + table["undecided"], table["n"]))


def relation_rates(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """Return how often a written contract stands in each relation to the reference's (docs/jobs.md, "Relations").

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns. Jobs that write no contract give no rows.
        by: The columns whose values make a group. The suite, job and strip level are added where they vary.

    Returns:
        A row for each group and relation, with these columns after its labels.

        relation: "pre_sound", "pre_complete", "post_sound" and "post_complete", then their conjunctions "precondition",
            "postcondition" and "both". A conjunction has the status of its worst part.
        n: The number of samples.
        holds, refuted: The samples in which the relation was proved, and those in which it was shown false.
        might_hold: Those in which it was not proved, but agreed with the cases that were tried.
        unknown: Those in which nothing could be told. A sample that got no reply is one.
        missing: Those whose reply had no usable contract.
        proved: The share that holds.
        rate, rate_max: That share with what might hold, then with the unknown too.
        low, high: The lower end of the Wilson 95% interval of `rate`, and the upper end of that of `rate_max`.
    """
    rows = _stage_samples(flag_undecided(verdicts, by), "spec")
    ranks = rows.reindex(columns=list(RELATIONS)).astype(object)
    for name in RELATIONS:
        ranks[name] = ranks[name].mask(ranks[name].isna() & rows["undecided"], "unknown").fillna("missing")
    ranks = ranks.map(STATUSES.index)
    parts = []
    for relation, names in CONJUNCTIONS.items():
        worst = ranks[list(names)].min(axis=1)
        flags = {status: worst == rank for rank, status in enumerate(STATUSES)}
        parts.append(rows.assign(relation=relation, **flags))
    table = _count_flags(parts, group_columns(verdicts, by), "relation", STATUSES[::-1])
    passed = table["holds"] + table["might_hold"]
    table["proved"] = table["holds"] / table["n"]
    return table.join(rate_bounds(passed, passed + table["unknown"], table["n"]))


def _stage_samples(samples: pd.DataFrame, stage: str) -> pd.DataFrame:
    """Return the samples whose job has the stage, with that stage's own `category` and `undecided`."""
    require_columns(samples, "job")
    rows = samples if stage == "all" else samples[samples["job"].astype(str).str.contains(stage)]
    if (column := f"{stage}_category") not in rows:
        return rows
    category = rows[column].astype(object).fillna(rows["category"])
    # An undecided sample leaves open the stage that decided its category, and those that were not reached.
    waiting = ((category == Category.NOT_REACHED) | (category == rows["category"])) & rows["undecided"]
    if "unfinished" in rows:
        waiting |= rows["unfinished"] & rows["undecided"] & (category != Category.FULL_SUCCESS)
    return rows.assign(category=category, undecided=category.isin(UNSETTLED) | waiting)


def _count_flags(parts: list[pd.DataFrame], groups: list[str], part: str, flags: Sequence[str]) -> pd.DataFrame:
    """Sum the flags for each group and value of the column `part`. A group's rows stay together, in the order given."""
    counts = {"n": (part, "size")} | {flag: (flag, "sum") for flag in flags}
    table = group_by(pd.concat(parts).sort_index(kind="stable"), [*groups, part]).agg(**counts).reset_index()
    return table.iloc[group_by(table, groups).ngroup().argsort(kind="stable")].reset_index(drop=True)
