"""What a solved task costs, and what is solved within a budget.

`resampled` and `within_budget` turn verdicts into other verdicts, so every rate and test applies to them as it is.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import t

from evalkit.errors import InputError, require_list, require_positive
from evalkit.stats.rates import suite_rates
from evalkit.stats.samples import (
    CELL,
    SETTING,
    TOTALS,
    column_list,
    columns_in,
    flag_undecided,
    group_by,
    group_columns,
    is_unsettled,
    require_columns,
    score_counts,
    unit_ids,
)
from evalkit.verdict import Category

AXES = {"calls": ["steps"], "tokens": ["input_tokens", "output_tokens"], "cost": ["cost"]}
"""What can be spent, and the columns that count it."""


def resampled(verdicts: pd.DataFrame, *, score: str = "passed") -> pd.DataFrame:
    """Return what asking again until a pass would have done, with no further call.

    Each sample becomes a sequence: itself, then the other samples of its task, model and prompt in turn, up to the
    first pass. Its tokens, `steps` and `cost` are the sequence's. Samples are independent, so each is a fair draw.
    One that runs out of samples, or meets one that is undecided, is `unfinished` there.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns. For first tries alone, pass `within_turns(..., 1)`.
        score: What ends a sequence: "passed", or "strict".
    """
    samples = score_counts(verdicts, score)
    totals, parts = columns_in(samples, *TOTALS), []
    for _, cell in group_by(samples, columns_in(samples, "run", *SETTING, *CELL)):
        size = len(cell)
        stops = np.flatnonzero(np.tile(cell["most"].to_numpy(bool), 2))
        starts = np.arange(size)
        ends = stops[np.searchsorted(stops, starts)] if len(stops) else starts + size - 1
        is_free = cell["category"] == Category.GENERATION_ERROR
        spent = pd.concat([cell[totals].where(~is_free, cell[totals].fillna(0), axis=0)] * 2, ignore_index=True)
        known = spent.fillna(0).cumsum().reset_index(drop=True)
        unknown = spent.isna().cumsum()
        sums = _between(known, starts, ends).mask(_between(unknown, starts, ends) > 0)
        rows = cell.iloc[ends % size].reset_index(drop=True)
        parts.append(rows.assign(**sums, sample=starts, turn=0, turns=1, unfinished=rows["least"] == 0))
    table = pd.concat(parts, ignore_index=True) if parts else samples.assign(unfinished=False)
    return table[list(dict.fromkeys([*verdicts.columns, "unfinished"]))]


def _between(running: pd.DataFrame, starts: np.ndarray, ends: np.ndarray) -> pd.DataFrame:
    """Return the sums of the rows from each start to each end, both included, given their running totals."""
    before = running.shift(fill_value=0)
    return running.iloc[ends].reset_index(drop=True) - before.iloc[starts].reset_index(drop=True)


def within_budget(verdicts: pd.DataFrame, budget: float, axis: str = "cost") -> pd.DataFrame:
    """Return a row for each sample, which has failed unless it was done within a budget.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` or `resampled` returns.
        budget: The most that one sample may spend.
        axis: What is spent: "calls", "tokens" or "cost".
    """
    require_positive(float, budget=budget)
    samples = flag_undecided(verdicts)
    spent = _spend(samples, axis)
    # One that is undecided with nothing left to spend could not have passed either.
    over = (spent.round(12) > budget) | ((spent.round(12) >= budget) & _would_spend_more(samples))
    failed = {
        name: samples[name] & ~over
        for name in columns_in(samples, "passed", "strict", "unfinished", "library_unstated")
    }
    category = samples["category"].mask(over, "OVER_BUDGET")
    return samples.assign(**failed, category=category, turn=0)[list(dict.fromkeys([*verdicts.columns, "turn"]))]


def _would_spend_more(samples: pd.DataFrame) -> pd.Series:
    is_cut_short = samples.reindex(columns=["unfinished"])["unfinished"].eq(True) & ~is_unsettled(samples)
    return (is_cut_short | (samples["category"] == Category.GENERATION_ERROR)) & ~samples["passed"]


def solved_by_budget(
    verdicts: pd.DataFrame,
    budgets: Sequence[float],
    by: Sequence[str] = ("model",),
    *,
    axis: str = "cost",
    unit: str = "task",
) -> pd.DataFrame:
    """Return the share of tasks that is solved within each budget, with the intervals of `suite_rates`.

    To test two methods at one budget, give `paired` what `within_budget` returns.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` or `resampled` returns.
        budgets: Each is the most that may be spent on one task.
        by: The columns whose values make a method. The suite, job and strip level are added where they vary.
        axis: What is spent: "calls", "tokens" or "cost".
        unit: The column whose values are independent observations, such as "task" or "family".

    Returns:
        A row for each method and `budget`, with the columns of `suite_rates`.
    """
    rates = [
        suite_rates(within_budget(verdicts, budget, axis), by, unit=unit).assign(budget=budget)
        for budget in require_list("budgets", budgets)
    ]
    table = pd.concat(rates).sort_index(kind="stable").reset_index(drop=True)
    table.insert(len(group_columns(verdicts, by)), "budget", table.pop("budget"))
    return table


def cost_per_solved(
    verdicts: pd.DataFrame,
    by: Sequence[str] = ("model",),
    *,
    axis: str = "cost",
    unit: str = "task",
    score: str = "passed",
) -> pd.DataFrame:
    """Return what each method spends for each task that it solves, failures included, with a 95% interval over tasks.

    It is the mean spend on a task over the mean share solved. The interval is Student's, for the logarithm of that
    ratio, by the delta method. It is NaN with one task, with none solved, or if all tasks have the same ratio.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` or `resampled` returns.
        by: The columns whose values make a method. The suite, job and strip level are added where they vary.
        axis: What is spent: "calls", "tokens" or "cost".
        unit: The column whose values are independent observations, such as "task" or "family".
        score: What counts as solved: "passed", or "strict".

    Returns:
        A row for each method, with these columns after its labels.

        units: The number of tasks, or of units.
        spend, solved: Their mean spend and mean share solved. An undecided sample counts as a failure.
        per_solved: The ratio of those two, which is infinite if nothing is solved.
        low, high: Its interval. For `low`, the undecided count as solved.
    """
    groups = group_columns(verdicts, by)
    rows = []
    for labels, units in group_by(_by_unit(verdicts, groups, axis, unit, score), groups):
        worst, best = _log_ratio(units, "least"), _log_ratio(units, "most")
        means = [len(units), units["spend"].mean(), units["least"].mean(), np.exp(worst.mean())]
        rows.append([*labels, *means, _interval(best)[0], _interval(worst)[1]])
    return pd.DataFrame(rows, columns=[*groups, "units", "spend", "solved", "per_solved", "low", "high"])


def paired_cost(
    verdicts: pd.DataFrame,
    between: str = "model",
    by: Sequence[str] = (),
    *,
    axis: str = "cost",
    unit: str = "task",
    score: str = "passed",
) -> pd.DataFrame:
    """Compare the cost of a solved task between every two methods, on the tasks that both had.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` or `resampled` returns.
        between: The column whose labels are compared.
        by: Further columns to keep apart. The suite, job and strip level are added where they vary.
        axis: What is spent: "calls", "tokens" or "cost".
        unit: The column whose values are independent observations, such as "task" or "family".
        score: What counts as solved: "passed", or "strict".

    Returns:
        A row for each group and pair, with these columns after the group's labels.

        cheaper, dearer: The two labels.
        units: The number of tasks, or of units, that both had.
        ratio: How many times as much `dearer` spends for a solved task.
        low, high: Its 95% interval, as in `cost_per_solved` and paired by task, with the undecided counted both ways.
            The two are told apart if `low` is above 1. There is no correction for the number of pairs.
    """
    labels = group_columns(verdicts, [*column_list(by), between])
    groups = [name for name in labels if name != between]
    table, rows = _by_unit(verdicts, labels, axis, unit, score).assign(_all=0), []
    for (*group, _), some in group_by(table, [*groups, "_all"]):
        sides = {label: units.set_index("_unit") for (label,), units in group_by(some, [between])}
        for pair in combinations(sides, 2):
            shared = sides[pair[0]].index.intersection(sides[pair[1]].index)
            logs = {
                label: {end: _log_ratio(sides[label].loc[shared], end) for end in ("least", "most")} for label in pair
            }
            if len(shared):
                cheaper, dearer = sorted(pair, key=lambda label: logs[label]["least"].mean())
                ratio = np.exp((logs[dearer]["least"] - logs[cheaper]["least"]).mean())
                low, _ = _interval(logs[dearer]["most"] - logs[cheaper]["least"])
                _, high = _interval(logs[dearer]["least"] - logs[cheaper]["most"])
                rows.append([*group, cheaper, dearer, len(shared), ratio, low, high])
    return pd.DataFrame(rows, columns=[*groups, "cheaper", "dearer", "units", "ratio", "low", "high"])


def _spend(samples: pd.DataFrame, axis: str) -> pd.Series:
    """Return what each sample spent. One that got no reply spent nothing that is known."""
    if axis not in AXES:
        raise InputError(f'axis must be "calls", "tokens" or "cost", not {axis!r}.')
    require_columns(samples, *AXES[axis])
    spent = samples[AXES[axis]].astype("Float64").sum(axis=1, skipna=False)
    spent = spent.mask(spent.isna() & (samples["category"] == Category.GENERATION_ERROR), 0)
    if spent.isna().any():
        lack = "prices or token counts" if axis == "cost" else "such counts"
        raise InputError(f'the model "{samples.loc[spent.isna(), "model"].iloc[0]}" has no {lack}. Try axis="calls".')
    return spent.astype(float)


def _by_unit(verdicts: pd.DataFrame, groups: list[str], axis: str, unit: str, score: str) -> pd.DataFrame:
    """Return each unit's mean `spend`, and the `least` and `most` share solved. Its tasks weigh equally."""
    samples = score_counts(verdicts, score)
    samples = samples.assign(spend=_spend(samples, axis), _unit=unit_ids(samples, unit))
    tasks = group_by(samples, [*groups, "_unit", "task"])[["spend", "least", "most"]].mean()
    return group_by(tasks, [*groups, "_unit"]).mean().reset_index()


def _log_ratio(units: pd.DataFrame, solved: str) -> pd.Series:
    """Return a value for each unit, whose mean is the logarithm of spend per solved, and whose spread is its error."""
    spend, share = units["spend"].mean(), units[solved].mean()
    if not (spend > 0 and share > 0):
        return pd.Series(-np.inf if share > 0 else np.inf, units.index)
    values: pd.Series = np.log(spend / share) + units["spend"] / spend - units[solved] / share
    return values


def _interval(logs: pd.Series) -> tuple[float, float]:
    # Tasks that are all alike show nothing of how others might differ, and an interval of no width would claim to.
    if len(logs) < 2 or not np.isfinite(logs).all() or np.isclose(logs.std(), 0):
        return np.nan, np.nan
    margin = t.ppf(0.975, len(logs) - 1) * logs.std() / np.sqrt(len(logs))
    return np.exp(logs.mean() - margin), np.exp(logs.mean() + margin)
