"""Statistics on verdicts, each a function from DataFrame to DataFrame."""

from collections.abc import Sequence

import pandas as pd
from statsmodels.stats.proportion import proportion_confint

from evalkit.errors import InputError, suggest
from evalkit.verdict import UNDECIDED, Category

__all__ = ["category_counts", "outcomes", "pass_rates", "wilson"]

# Verdicts that differ in one of these answer different questions, and are never pooled.
SETTING = ("suite", "job", "strip")
SAMPLE = ("run", *SETTING, "task", "model", "prompt", "sample")


def outcomes(verdicts: pd.DataFrame) -> pd.DataFrame:
    """One row for each sample: its best turn, or its last if none passed."""
    if "turn" not in verdicts or not verdicts["turn"].any():
        return verdicts
    ranked = verdicts.reset_index(drop=True).sort_values(
        [name for name in ("strict", "passed", "turn") if name in verdicts]
    )
    return ranked.drop_duplicates([name for name in SAMPLE if name in verdicts], keep="last").sort_index()


def wilson(successes: pd.Series, n: pd.Series) -> pd.DataFrame:
    """The rate and its Wilson 95% interval, as `rate`, `low` and `high`."""
    low, high = proportion_confint(successes, n, method="wilson") if len(n) else (n, n)
    rate = successes / n
    return pd.DataFrame({"rate": rate, "low": low, "high": high}).assign(
        low=lambda table: table["low"].mask(rate == 0, 0.0), high=lambda table: table["high"].mask(rate == 1, 1.0)
    )


def pass_rates(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """The plain and the strict pass rate of each group, with Wilson 95% intervals over its samples.

    `undecided` counts the samples with a VERIFIER_ERROR or GENERATION_ERROR. They stay in `n`:
    `rate` and `low` count them as failures, `rate_max` and `high` as passes.
    """
    samples = outcomes(verdicts)
    samples = samples.assign(undecided=samples["category"].isin(UNDECIDED))
    groups = samples.groupby(groups_of(verdicts, by), sort=False, dropna=False, observed=True)
    table = groups.agg(
        n=("passed", "size"), passed=("passed", "sum"), strict=("strict", "sum"), undecided=("undecided", "sum")
    )
    for count, prefix in (("passed", ""), ("strict", "strict_")):
        worst, best = wilson(table[count], table["n"]), wilson(table[count] + table["undecided"], table["n"])
        bounds = {"rate": worst["rate"], "rate_max": best["rate"], "low": worst["low"], "high": best["high"]}
        table = table.assign(**{prefix + name: values for name, values in bounds.items()})
    return table.reset_index()


def category_counts(verdicts: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """How many samples of each group ended in each category that occurs."""
    samples = outcomes(verdicts)
    groups = samples.groupby(groups_of(verdicts, by), sort=False, dropna=False, observed=True)
    counts = groups["category"].value_counts().unstack(fill_value=0)
    order = [str(category) for category in Category if category in counts]
    return counts[order + [name for name in counts if name not in order]].rename_axis(columns=None).reset_index()


def groups_of(verdicts: pd.DataFrame, by: Sequence[str]) -> list[str]:
    """The columns asked for, after any part of the setting that varies."""
    names = [by] if isinstance(by, str) else list(by)
    if unknown := [name for name in names if name not in verdicts]:
        raise InputError(f'the verdicts have no column "{unknown[0]}". {suggest(unknown[0], verdicts.columns)}')
    varying = [name for name in SETTING if name in verdicts and name not in names and verdicts[name].nunique() > 1]
    return varying + names or ["suite"]
