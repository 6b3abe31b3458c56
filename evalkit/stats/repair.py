"""Repair, beside its control: asking afresh as often, and stopping at the first pass.

An undecided sample stays in every denominator: as a failure for a rate and the low end of its interval, and as a pass
for the high end. The intervals speak of these very tasks.
"""

from collections.abc import Iterator, Sequence
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from evalkit.stats.rates import wilson
from evalkit.stats.samples import (
    CELL,
    SAMPLE,
    SETTING,
    VERSION,
    columns_in,
    distinct_draws,
    group_by,
    group_columns,
    is_unsettled,
    require_columns,
    turn_limits,
)
from evalkit.verdict import UNDECIDED, UNSETTLED, Category

ARM = ("model", "prompt")
KINDS = {
    **dict.fromkeys(("PARSE_ERROR", "RESOLUTION_ERROR", "NOT_COMPILABLE"), "fluency"),
    **dict.fromkeys(("EMPTY_OR_NO_CODE", "TRUNCATED", "UNSOUND", "BODY_CHANGED"), "other"),
}
"""Any other first error is of the kind `reasoning`."""


def repair_samples(verdicts: pd.DataFrame, by: Sequence[str] = ARM, *, score: str = "passed") -> pd.DataFrame:
    """Return a row for each sample, which says how its repair went.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        by: The columns that name an arm of the study.
        score: What counts as solved: "passed" or "strict".

    Returns:
        A table with `first`, the category of its first turn, and the `kind` of that error; `solved`; `calls`, the turns
        that it took, and their `limit`; `doubt`, the first call whose outcome is not known; and `undecided`.
    """
    turns = _scored(verdicts, score).sort_values("turn", kind="stable")
    has_ended = turns.reindex(columns=["outgrown"])["outgrown"].eq(True) | (turns["category"] == Category.DISPROVED)
    turns = turns.assign(
        first=turns["category"],
        ended=has_ended,
        calls=~turns["category"].isin(UNDECIDED),
        doubt=(turns["turn"] + 1).where(turns["undecided"]),
    )
    ways = {"first": "first", "solved": "any", "ended": "any", "calls": "sum", "limit": "first", "doubt": "min"}
    samples = group_by(turns, [*group_columns(turns, by), *columns_in(turns, *SAMPLE)]).agg(ways)
    is_cut_short = ~samples["solved"] & ~samples.pop("ended") & (samples["calls"] < samples["limit"])
    samples["doubt"] = samples["doubt"].fillna((samples["calls"] + 1).where(is_cut_short))
    has_failed = ~samples["first"].isin({Category.FULL_SUCCESS, *UNSETTLED})
    return samples.assign(
        undecided=~samples["solved"] & samples["doubt"].notna(),
        kind=samples["first"].map(KINDS).fillna("reasoning").where(has_failed),
    ).reset_index()


def _scored(verdicts: pd.DataFrame, score: str) -> pd.DataFrame:
    require_columns(verdicts, "turn", "category", "passed", score)
    rows = verdicts.reset_index(drop=True)
    solved = rows[score].astype(bool)
    category = rows["category"].astype(str).mask(rows["passed"].astype(bool) & ~solved, "BODY_CHANGED")
    return rows.assign(solved=solved, undecided=is_unsettled(rows), category=category, limit=turn_limits(rows))


def repair_curves(verdicts: pd.DataFrame, by: Sequence[str] = ARM, *, score: str = "passed") -> pd.DataFrame:
    """Return the share solved within each number of `calls`, for the `strategy` "repair" and for "resampling".

    Each task has the same weight. The control costs no call: first turns are independent tries, and the share of their
    subsets that hold a pass is unbiased. It ends where a task has fewer tries than calls. Its interval counts only
    disjoint sets of tries as `trials`, which errs on the wide side. `mean_calls` is what a strategy really spends.

    Args:
        verdicts: As for `repair_samples`. Those of a one-turn run add to the tries of the same task, model and prompt,
            unless they had other settings, or `distinct_draws` finds them to be the same draws. An agent's loop is no
            try of a plain model.
        by: As for `repair_samples`.
        score: As for `repair_samples`.
    """
    turns = _scored(verdicts, score)
    repaired, cell = turns[turns["limit"] > 1], columns_in(turns, *SETTING, *CELL, *VERSION)
    names, points = group_columns(turns, by), []
    for labels, rows in group_by(repaired, names):
        more = turns[turns["limit"] == 1].merge(rows[cell].drop_duplicates())
        tries = distinct_draws(pd.concat([rows[rows["turn"] == 0], more]))
        arm = dict(zip(names, labels, strict=True))
        points += [arm | point for point in _points(repair_samples(rows, by, score=score), tries)]
    return pd.DataFrame(points, columns=[*names, "calls", "strategy", "rate", "low", "high", "trials", "mean_calls"])


def _points(samples: pd.DataFrame, tries: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for calls in range(1, int(samples["limit"].max()) + 1):
        yield {"calls": calls, "strategy": "repair"} | _by_repair(samples, calls)
        if calls <= tries.groupby("task").size().min():
            yield {"calls": calls, "strategy": "resampling"} | _by_resampling(tries, calls)


def _by_repair(samples: pd.DataFrame, calls: int) -> dict[str, float]:
    solved = samples["solved"] & (samples["calls"] <= calls)
    best = solved | (samples["doubt"] <= calls)
    tasks = samples.assign(solved=solved, best=best, spent=samples["calls"].clip(upper=calls)).groupby("task")
    rates = _mean_over_tasks(tasks["solved"].mean(), tasks["best"].mean(), tasks.size())
    return rates | {"mean_calls": tasks["spent"].mean().mean()}


def _by_resampling(tries: pd.DataFrame, calls: int) -> dict[str, float]:
    tasks = tries.assign(best=tries["solved"] | tries["undecided"]).groupby("task")

    def within(count: int, column: str) -> pd.Series:
        counts = zip(tasks.size(), tasks[column].sum(), strict=True)
        return pd.Series([1 - comb(tried - passed, count) / comb(tried, count) for tried, passed in counts])

    rates = _mean_over_tasks(within(calls, "solved"), within(calls, "best"), tasks.size() // calls)
    return rates | {"mean_calls": sum(1 - within(made, "solved").mean() for made in range(calls))}


def _mean_over_tasks(rate: pd.Series, best: pd.Series, trials: pd.Series) -> dict[str, float]:
    """Each argument has a value for each task. `best` counts the undecided as passes."""
    n = len(trials) ** 2 / (1 / trials).sum()
    bounds = wilson(pd.Series([rate.mean(), best.mean()]) * n, pd.Series([n, n]))
    return {"rate": rate.mean(), "low": bounds["low"][0], "high": bounds["high"][1], "trials": n}


def repair_gain(curves: pd.DataFrame) -> pd.DataFrame:
    """Return, for each arm, the `gain` of repair over resampling at the most `calls` that both reach.

    The interval is Newcombe's. The two share first turns, and it takes them for independent, so it errs wide.

    Args:
        curves: What `repair_curves` returns.
    """
    require_columns(curves, "calls", "strategy")
    names = list(curves.columns[: list(curves.columns).index("calls")])
    ours, control = (curves[curves["strategy"] == one].set_index([*names, "calls"]) for one in ("repair", "resampling"))
    control = group_by(control, names).tail(1)
    ours = ours.loc[control.index]
    gain = ours["rate"] - control["rate"]
    columns = {
        "repair": ours["rate"],
        "resampling": control["rate"],
        "gain": gain,
        "low": gain - np.hypot(ours["rate"] - ours["low"], control["high"] - control["rate"]),
        "high": gain + np.hypot(ours["high"] - ours["rate"], control["rate"] - control["low"]),
        "repair_mean_calls": ours["mean_calls"],
        "resampling_mean_calls": control["mean_calls"],
    }
    return pd.DataFrame(columns).reset_index()


def rescue_rates(samples: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Return how many of the `n` samples that failed their first turn were `rescued` by a later one.

    Args:
        samples: What `repair_samples` returns.
        by: Its columns to group by, such as "model" with "kind" or "first".
    """
    require_columns(samples, "kind", "solved")
    groups = group_by(samples.dropna(subset="kind"), group_columns(samples, by))
    table = groups.agg(n=("solved", "size"), rescued=("solved", "sum"), undecided=("undecided", "sum")).sort_index()
    best = wilson(table["rescued"] + table["undecided"], table["n"])
    return table.join(wilson(table["rescued"], table["n"]).assign(high=best["high"])).reset_index()


def transitions(verdicts: pd.DataFrame, by: Sequence[str] = ARM, *, score: str = "passed") -> pd.DataFrame:
    """Return how many of the `n` steps from each `category` `then` got each other.

    A sample can give several steps, and the intervals take steps for independent, so they are too narrow if anything.

    Args:
        verdicts: As for `repair_samples`.
        by: As for `repair_samples`.
        score: As for `repair_samples`.
    """
    turns = _scored(verdicts, score).sort_values("turn", kind="stable")
    names = group_columns(turns, by)
    steps = turns.assign(then=group_by(turns, columns_in(turns, *SAMPLE))["category"].shift(-1)).dropna(subset="then")
    table = group_by(steps, [*names, "category", "then"]).size().to_frame("steps").sort_index()
    table["n"] = group_by(table, [*names, "category"])["steps"].transform("sum")
    return table.join(wilson(table["steps"], table["n"])).reset_index()
