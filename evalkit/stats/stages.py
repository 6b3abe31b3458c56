"""Rates for the parts of a verdict: each stage of a job, and each relation of a written contract."""

from collections.abc import Sequence

import pandas as pd

from evalkit.stats.rates import bounds
from evalkit.stats.samples import grouped, groups_of, require_columns, samples_of
from evalkit.verdict import RELATIONS, UNSETTLED, Category

STAGES = ("code", "spec", "proof")
# From worst to best. A conjunction is as good as its worst part. `missing` is a reply with no usable contract.
ANSWERS = ("refuted", "missing", "unknown", "might_hold", "holds")
CONJUNCTIONS = {name: (name,) for name in RELATIONS} | {
    "precondition": ("pre_sound", "pre_complete"),
    "postcondition": ("post_sound", "post_complete"),
    "both": RELATIONS,
}


def stage_rates(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """A row for each group and `stage` of its job, and for "all", with the bounds of `pass_rates`.

    A stage that was `not_reached` is a failure, or undecided if its whole sample is.
    """
    samples = samples_of(verdicts)
    parts = []
    for stage in (*STAGES, "all"):
        rows = _stage(samples, stage)
        flags = {"passed": rows["category"] == Category.FULL_SUCCESS, "undecided": rows["undecided"]}
        parts.append(rows.assign(stage=stage, **flags, not_reached=rows["category"] == Category.NOT_REACHED))
    table = _counts(parts, groups_of(verdicts, by), "stage", ["passed", "undecided", "not_reached"])
    return table.join(bounds(table["passed"], table["passed"] + table["undecided"], table["n"]))


def relation_rates(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """A row for each group and `relation`: the four, then "precondition", "postcondition" and "both".

    `proved` is the share that holds. `rate` adds what might hold, and `rate_max` the unknown too. A sample that got
    no reply is unknown. Jobs that write no contract have no rows.
    """
    rows = _stage(samples_of(verdicts), "spec")
    ranks = rows.reindex(columns=list(RELATIONS)).astype(object)
    for name in RELATIONS:
        ranks[name] = ranks[name].mask(ranks[name].isna() & rows["undecided"], "unknown").fillna("missing")
    ranks = ranks.map(ANSWERS.index)
    parts = []
    for relation, names in CONJUNCTIONS.items():
        worst = ranks[list(names)].min(axis=1)
        parts.append(rows.assign(relation=relation, **{name: worst == at for at, name in enumerate(ANSWERS)}))
    table = _counts(parts, groups_of(verdicts, by), "relation", ANSWERS[::-1])
    passed = table["holds"] + table["might_hold"]
    return table.assign(proved=table["holds"] / table["n"]).join(bounds(passed, passed + table["unknown"], table["n"]))


def _stage(samples: pd.DataFrame, stage: str) -> pd.DataFrame:
    """The samples whose job has the stage, with that stage's own `category` and `undecided`."""
    require_columns(samples, "job")
    rows = samples if stage == "all" else samples[samples["job"].astype(str).str.contains(stage)]
    if (column := f"{stage}_category") not in rows:
        return rows
    category = rows[column].astype(object).fillna(rows["category"])
    waiting = (category == Category.NOT_REACHED) & rows["undecided"]
    return rows.assign(category=category, undecided=category.isin(UNSETTLED) | waiting)


def _counts(parts: list[pd.DataFrame], groups: list[str], part: str, flags: Sequence[str]) -> pd.DataFrame:
    """A group's parts stay together, in the order given."""
    counts = {"n": (part, "size")} | {flag: (flag, "sum") for flag in flags}
    table = grouped(pd.concat(parts).sort_index(kind="stable"), [*groups, part]).agg(**counts).reset_index()
    return table.iloc[grouped(table, groups).ngroup().argsort(kind="stable")].reset_index(drop=True)
