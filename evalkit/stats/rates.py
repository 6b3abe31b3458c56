"""Pass rates and their 95% intervals.

An unsettled sample stays in the denominator: `rate` and `low` count it as a failure, `rate_max` and `high` as a pass.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import hypergeom
from statsmodels.stats.proportion import proportion_confint

from evalkit.errors import InputError, require_list, require_positive
from evalkit.stats.samples import (
    CELL,
    SCORES,
    columns_in,
    flag_undecided,
    group_by,
    group_columns,
    samples_by,
    unit_ids,
)
from evalkit.verdict import Category

BOUNDS = [f"may_be_{score}" for score in SCORES]
AGGREGATES = {"n": ("passed", "size")} | {name: (name, "sum") for name in (*SCORES, "undecided", "cut_off", *BOUNDS)}


def wilson(successes: pd.Series, n: pd.Series) -> pd.DataFrame:
    """Return each rate of success with its Wilson 95% interval.

    Args:
        successes: The number of successes in each row.
        n: The number of trials in each row, with the same index.

    Returns:
        A table with that index, and the columns `rate` (successes / n), `low` and `high`.
    """
    low, high = proportion_confint(successes, n, method="wilson") if len(n) else (n, n)
    rate = successes / n
    table = pd.DataFrame({"rate": rate, "low": low, "high": high})
    return table.assign(low=table["low"].mask(rate == 0, 0.0), high=table["high"].mask(rate == 1, 1.0))


def rate_bounds(least: pd.Series, most: pd.Series, n: pd.Series) -> pd.DataFrame:
    """Return `rate`, `rate_max`, `low` and `high`, for successes only known to lie between two counts."""
    worst, best = wilson(least, n), wilson(most, n)
    return pd.DataFrame({"rate": worst["rate"], "rate_max": best["rate"], "low": worst["low"], "high": best["high"]})


def pass_rates(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """Return the plain and the strict pass rate of each group, with Wilson 95% intervals over its samples.

    The intervals speak of these very tasks. For tasks in general, use `suite_rates`.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        by: The columns whose values make a group. The suite, job and strip level are added where they vary.

    Returns:
        A row for each group, with these columns after its labels.

        n: The number of samples. Each counts once, with its best turn. With "turn" in `by`, each counts at
            every turn that it was allowed, with its best so far.
        passed, strict: The samples that passed, and those that passed with the task's code unchanged.
        undecided: The samples that are unsettled. See docs/scoring.md, "Neither a pass nor a failure".
        cut_off: The samples that did not pass, and of which a reply met the limit on tokens.
        rate, rate_max: The share that passed, with the unsettled counted as failures, then as passes.
        low, high: The lower end of the interval of `rate`, and the upper end of that of `rate_max`.
        strict_rate, strict_rate_max, strict_low, strict_high: The same for strict passes.
    """
    table = group_by(flag_undecided(verdicts, by), _groups(verdicts, by)).agg(**AGGREGATES)
    rates = [
        rate_bounds(table[score], table[f"may_be_{score}"], table["n"]).add_prefix(prefix)
        for score, prefix in SCORES.items()
    ]
    return pd.concat([table.drop(columns=BOUNDS), *rates], axis=1).reset_index()


def suite_rates(verdicts: pd.DataFrame, by: Sequence[str] = ("model",), *, unit: str = "task") -> pd.DataFrame:
    """Return pass rates that speak of tasks in general: each task, or each `unit`, is one observation.

    The rate is the mean of the units' own rates, and the interval is Wilson's at 95% with n the number of units. No
    score between 0 and 1 varies more than a coin of the same mean, so it holds however alike the samples of a unit are.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        by: The columns whose values make a group. The suite, job and strip level are added where they vary.
        unit: The column whose values are independent observations, such as "task" or "family". A task with no value
            in it is a unit by itself.

    Returns:
        A row for each group, with the columns of `pass_at_k` but for `k` and `fewest`.
    """
    return pass_at_k(verdicts, [1], by, unit=unit).drop(columns=["k", "fewest"])


def pass_at_k(
    verdicts: pd.DataFrame, ks: Sequence[int] = (1,), by: Sequence[str] = ("model",), *, unit: str = "task"
) -> pd.DataFrame:
    """Return the chance that at least one of k samples passes, with the intervals of `suite_rates`.

    The k samples share a task, model and prompt. If c of the n such samples passed, the unbiased estimate is
    1 - C(n - c, k) / C(n, k). These estimates are averaged within each task, then each unit, then each group.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        ks: The values of k.
        by: The columns whose values make a group. The suite, job and strip level are added where they vary.
        unit: The column whose values are independent observations, such as "task" or "family". A task with no value
            in it is a unit by itself.

    Returns:
        A row for each group and `k`, with these columns after its labels.

        units, n: The number of units, and of samples.
        fewest: The fewest samples that any task, model and prompt has. If that is below k, the rates are withheld as
            NaN: leaving that task out would change the question.
        undecided: The samples that are unsettled. See docs/scoring.md, "Neither a pass nor a failure".
        cut_off: As in `pass_rates`.
        rate, rate_max: The estimate, with the unsettled counted as failures, then as passes.
        low, high: The lower end of the 95% interval of `rate`, and the upper end of that of `rate_max`.
        strict_rate, strict_rate_max, strict_low, strict_high: The same for strict passes.
    """
    sizes = list(dict.fromkeys(require_list("ks", ks)))
    for k in sizes:
        require_positive(k=k)
    samples, groups = flag_undecided(verdicts, by), _groups(verdicts, by)
    samples = samples.assign(_unit=unit_ids(samples, unit))
    cells = group_by(samples, [*groups, "_unit", *columns_in(samples, *CELL)]).agg(**AGGREGATES)
    table = group_by(cells.reset_index(), groups).agg(
        units=("_unit", "nunique"),
        n=("n", "sum"),
        fewest=("n", "min"),
        undecided=("undecided", "sum"),
        cut_off=("cut_off", "sum"),
    )
    parts = []
    for k in sizes:
        rates = pd.concat([_pass_at_k_bounds(k, cells, score, table["units"]) for score in SCORES], axis=1)
        rates.loc[table["fewest"] < k] = np.nan
        parts.append(pd.concat([table.assign(k=k)[["k", *table]], rates], axis=1).reset_index())
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def _groups(verdicts: pd.DataFrame, by: Sequence[str]) -> list[str]:
    groups = group_columns(verdicts, by)
    if counted := [name for name in groups if name in AGGREGATES]:
        raise InputError(f'rates cannot be grouped by "{counted[0]}", which is one of the things that they count.')
    return groups


def _pass_at_k_bounds(k: int, cells: pd.DataFrame, score: str, units: pd.Series) -> pd.DataFrame:
    """Return each group's pass@k. Cells weigh equally in their task, tasks in their unit, and units in their group."""
    passes = pd.DataFrame({"least": cells[score], "most": cells[f"may_be_{score}"]})
    n = cells[["n"]].to_numpy(int)
    chance = pd.DataFrame(
        1 - hypergeom.pmf(0, n, passes.to_numpy(int), n.clip(max=min(k, n.max(initial=1)))),
        passes.index,
        passes.columns,
    )
    groups = list(map(str, units.index.names))
    per_task = group_by(chance, [*groups, "_unit", "task"]).mean()
    per_unit = group_by(per_task, [*groups, "_unit"]).mean()
    total = group_by(per_unit, groups).sum().round(12)
    return rate_bounds(total["least"], total["most"], units).add_prefix(SCORES[score])


def category_counts(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """Count how many samples of each group ended in each category.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        by: The columns whose values make a group. The suite, job and strip level are added where they vary.

    Returns:
        A row for each group, and a column for each category that occurs, in the order of `Category`. A sample counts
        once, in the category of the turn that `outcomes` picks.
    """
    categories = group_by(samples_by(verdicts, by), group_columns(verdicts, by))["category"]
    counts = categories.value_counts().unstack(fill_value=0)
    order = [str(category) for category in Category if category in counts]
    return counts[order + [name for name in counts if name not in order]].rename_axis(columns=None).reset_index()
