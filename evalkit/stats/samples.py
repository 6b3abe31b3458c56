"""What every statistic starts from: one row for each sample, in groups that never mix settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from evalkit.errors import InputError, suggest
from evalkit.verdict import UNSETTLED

if TYPE_CHECKING:
    from pandas.api.typing import DataFrameGroupBy

# Verdicts that differ in one of these answer different questions, and are never pooled.
SETTING = ("suite", "job", "strip")
# Samples that agree in these, and in their setting, are draws from one distribution.
CELL = ("task", "model", "prompt")
SAMPLE = ("run", *SETTING, *CELL, "sample")
SCORES = {"passed": "", "strict": "strict_"}
"""Each score, and the prefix of its columns."""


def outcomes(verdicts: pd.DataFrame) -> pd.DataFrame:
    """One row for each sample: its best turn, or else its last unsettled one, or else its last."""
    if "turn" not in verdicts or not verdicts["turn"].any():
        return verdicts
    turns = verdicts.reset_index(drop=True)
    ranked = turns.assign(_unsettled=turns.reindex(columns=["category"])["category"].isin(UNSETTLED))
    ranked = ranked.sort_values(present(ranked, "strict", "passed", "_unsettled", "turn"))
    return turns.loc[ranked.drop_duplicates(present(turns, *SAMPLE), keep="last").index].sort_index()


def samples_of(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The outcomes, with `undecided` for those that are neither a pass nor a failure."""
    require_columns(verdicts, "category", "passed")
    samples = outcomes(verdicts).reset_index(drop=True)
    return samples.assign(undecided=samples["category"].isin(UNSETTLED) & ~samples["passed"].astype(bool))


def tallies(verdicts: pd.DataFrame, score: str) -> pd.DataFrame:
    """The samples, each with counts to be summed: `n`, and the `least` and `most` that it scores."""
    if score not in SCORES:
        raise InputError(f'score must be "passed" or "strict", not {score!r}.')
    samples = samples_of(verdicts)
    require_columns(samples, score)
    return samples.assign(
        n=1, least=samples[score].astype(int), most=(samples[score] | samples["undecided"]).astype(int)
    )


def units_of(samples: pd.DataFrame, unit: str) -> pd.Series:
    """The independent unit of each sample. A task that has no family, say, is a unit by itself."""
    require_columns(samples, "task", unit)
    named = samples[unit].notna() & (samples[unit] != "")
    return ("unit " + samples[unit].astype(str)).where(named, "task " + samples["task"].astype(str))


def groups_of(verdicts: pd.DataFrame, by: Sequence[str]) -> list[str]:
    """The columns asked for, after any part of the setting that varies."""
    names = names_of(by)
    require_columns(verdicts, *names)
    others = [name for name in present(verdicts, *SETTING) if name not in names]
    return [name for name in others if verdicts[name].nunique(dropna=False) > 1] + names or ["suite"]


def grouped(table: pd.DataFrame, names: Sequence[str]) -> DataFrameGroupBy[Any, Any]:
    """In the table's order, and losing no row for a missing label."""
    return table.groupby(names_of(names), sort=False, dropna=False, observed=True)


def names_of(by: Sequence[str]) -> list[str]:
    return [by] if isinstance(by, str) else list(dict.fromkeys(by))


def present(table: pd.DataFrame, *names: str) -> list[str]:
    return [name for name in names if name in table]


def require_columns(table: pd.DataFrame, *names: str) -> None:
    if unknown := [name for name in names if name not in table]:
        raise InputError(f'the verdicts have no column "{unknown[0]}". {suggest(unknown[0], table.columns)}')
