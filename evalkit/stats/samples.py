"""What every statistic starts from: one row for each sample, in groups that never mix settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from evalkit.errors import InputError, require_positive, suggest
from evalkit.verdict import CUT_OFF_REASONS, UNDECIDED, UNSETTLED, Category

if TYPE_CHECKING:
    from pandas.api.typing import DataFrameGroupBy

# Verdicts that differ in one of these answer different questions, and are never pooled.
SETTING = ("suite", "job", "strip")
# Samples that agree in these, and in their setting, are draws from one distribution.
CELL = ("task", "model", "prompt")
# Runs can mean different things by the names in a cell. These tell them apart, where the verdicts have them.
VERSION = ("task_hash", "is_agent", "variant")
SAMPLE = ("run", *SETTING, *CELL, "sample")
TOTALS = ("input_tokens", "output_tokens", "cost", "steps")
SCORES = {"passed": "", "strict": "strict_"}
"""Each score, and the prefix of its columns."""


def outcomes(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each sample, however many turns of repair it took.

    The row is the sample's best turn (a strict pass before a plain one), or else its last unsettled turn, or else its
    last. The columns are those of `verdicts`. Tokens, `steps` and `cost` are the totals of all its turns, and
    `cut_off` and `unfinished` say whether any turn was so.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
    """
    if "turn" not in verdicts or not verdicts["turn"].any():
        return verdicts
    turns = verdicts.reset_index(drop=True)
    ranked = turns.assign(_unsettled=is_unsettled(turns))
    ranked = ranked.sort_values(columns_in(ranked, "strict", "passed", "_unsettled", "turn"))
    best = ranked.drop_duplicates(columns_in(turns, *SAMPLE), keep="last").index
    return turns.assign(**_over_all_turns(turns)).loc[best].sort_index()


def _over_all_turns(turns: pd.DataFrame) -> dict[str, pd.Series]:
    """Return, for each row, the totals and the flags of its whole sample."""
    sample = group_by(turns, columns_in(turns, *SAMPLE)).ngroup()
    category = turns.reindex(columns=["category"])["category"]
    is_free = (category == Category.GENERATION_ERROR) & (turns["turn"] > 0)
    columns = {
        name: turns[name].mask(is_free & turns[name].isna(), 0).groupby(sample).transform("sum", skipna=False)
        for name in columns_in(turns, *TOTALS)
    }
    flags = {name: turns[name].eq(True) for name in columns_in(turns, "cut_off", "unfinished")}
    if "unfinished" in flags:
        flags["unfinished"] |= category.isin(UNDECIDED) & (turns["turn"] > 0)
    return columns | {name: flag.groupby(sample).transform("any") for name, flag in flags.items()}


def within_turns(verdicts: pd.DataFrame, turns: int) -> pd.DataFrame:
    """Return the verdicts as they would be had repair been limited to this many turns. 1 gives the first tries.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        turns: The most turns of a sample, the first included.
    """
    require_positive(turns=turns)
    require_columns(verdicts, "turn")
    kept = verdicts[verdicts["turn"] < turns]
    return kept.assign(unfinished=kept["unfinished"] & (kept["turn"] + 1 < turns)) if "unfinished" in kept else kept


def first_tries(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return the verdicts on replies that had seen no diagnostics. An agent has none, since its one turn is its last.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
    """
    first = within_turns(verdicts, 1) if "turn" in verdicts else verdicts
    return first[~first["is_agent"]] if "is_agent" in first else first


def distinct_draws(verdicts: pd.DataFrame, *, model: str = "model") -> pd.DataFrame:
    """Return the verdicts without the samples whose first turn repeats a draw of an earlier run.

    A draw repeats if it has the same task, model, prompt and seed, or if its run is a copy. A run is taken for one
    if a model agrees there with earlier runs on every sample that they share.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        model: The column that names the model. After `keep_apart` it is "label".
    """
    require_columns(verdicts, model)
    rows = verdicts.reset_index(drop=True)
    cell = columns_in(rows, *SETTING, "task", model, "prompt", *VERSION)
    first = rows[rows["turn"] == 0] if "turn" in rows else rows
    known = first.reindex(columns=[*cell, "sample", "run", "seed", "category", "resource_count", "output_tokens"])
    has_used_seed = known["seed"].notna() & known.duplicated([*cell, "seed"])
    is_shared, agrees = known.duplicated([*cell, "sample"]), known.drop(columns=["run", "seed"]).duplicated()
    is_in_copy = group_by(known.assign(same=is_shared == agrees), ["run", model])["same"].transform("all")
    repeats = rows.assign(repeats=(has_used_seed | (is_shared & is_in_copy)).reindex(rows.index, fill_value=False))
    return verdicts[~group_by(repeats, columns_in(rows, *SAMPLE, "turns"))["repeats"].transform("any").to_numpy()]


def turn_limits(verdicts: pd.DataFrame) -> pd.Series:
    """Return the turns that each row's sample was allowed. If its run does not say, that is its model's most."""
    runs = columns_in(verdicts, "run", "model")
    last = group_by(verdicts, runs)["turn"].transform("max") if runs else verdicts["turn"].max()
    return verdicts.reindex(columns=["turns"])["turns"].fillna(last + 1).astype(int)


def is_unsettled(verdicts: pd.DataFrame) -> pd.Series:
    """Return which verdicts show their reply neither right nor wrong.

    So it is with a reply from elsewhere that lacked a library here, since its model was not told that it would.
    """
    known = verdicts.reindex(columns=["category", "library_unstated"])
    return known["category"].isin(UNSETTLED) | known["library_unstated"].eq(True)


def samples_by(verdicts: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Return one row for each sample. If `by` has "turn", it has one for each turn allowed: its outcome by then."""
    if "turn" not in column_list(by) or "turn" not in verdicts or verdicts.empty:
        return outcomes(verdicts).reset_index(drop=True)
    limits = turn_limits(verdicts)
    steps = (
        outcomes(within_turns(verdicts[limits > turn], turn + 1)).assign(turn=turn) for turn in range(limits.max())
    )
    return pd.concat(steps, ignore_index=True)


def flag_undecided(verdicts: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Return the rows of `samples_by` with these flags.

    undecided: It is neither a pass nor a failure, or its repair was cut short before a pass.
    may_be_passed, may_be_strict: It has that score, or might have come to.
    cut_off: It did not pass, and a reply of it met the limit on tokens.
    """
    require_columns(verdicts, "category", "passed")
    samples = samples_by(verdicts, by)
    known = samples.reindex(columns=["unfinished", "cut_off", "stop_reason", "strict"])
    failed, unfinished = ~samples["passed"].astype(bool), known["unfinished"].eq(True)
    undecided = (is_unsettled(samples) | unfinished) & failed
    return samples.assign(
        undecided=undecided,
        may_be_passed=~failed | undecided,
        may_be_strict=known["strict"].eq(True) | undecided | unfinished,
        cut_off=(known["cut_off"].eq(True) | known["stop_reason"].isin(CUT_OFF_REASONS)) & failed,
    )


def score_counts(verdicts: pd.DataFrame, score: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """Return one row for each sample, with counts to be summed: `n`, and the `least` and `most` that it may score."""
    if score not in SCORES:
        raise InputError(f'score must be "passed" or "strict", not {score!r}.')
    samples = flag_undecided(verdicts, by)
    require_columns(samples, score)
    return samples.assign(n=1, least=samples[score].astype(int), most=samples[f"may_be_{score}"].astype(int))


def unit_ids(samples: pd.DataFrame, unit: str) -> pd.Series:
    """Return the independent unit of each sample. A task that has no family, say, is a unit by itself."""
    require_columns(samples, "task", unit)
    named = samples[unit].notna() & (samples[unit] != "")
    return ("unit " + samples[unit].astype(str)).where(named, "task " + samples["task"].astype(str))


def group_columns(verdicts: pd.DataFrame, by: Sequence[str]) -> list[str]:
    """Return the columns to group by: any part of the setting that varies, then those of `by`, or else "suite"."""
    names = column_list(by)
    require_columns(verdicts, *names)
    others = [name for name in columns_in(verdicts, *SETTING) if name not in names]
    varying = [name for name in others if verdicts[name].nunique(dropna=False) > 1]
    return [*varying, *names] or ["suite"]


def group_by(table: pd.DataFrame, names: Sequence[str]) -> DataFrameGroupBy[Any, Any]:
    """Group the rows in the table's order, losing none for a missing label."""
    return table.groupby(column_list(names), sort=False, dropna=False, observed=True)


def column_list(by: Sequence[str]) -> list[str]:
    """Return one column name, or several, as a list with no repeats."""
    return [by] if isinstance(by, str) else list(dict.fromkeys(by))


def columns_in(table: pd.DataFrame, *names: str) -> list[str]:
    """Return those of the names that are columns of the table."""
    return [name for name in names if name in table]


def require_columns(table: pd.DataFrame, *names: str) -> None:
    if unknown := [name for name in names if name not in table]:
        raise InputError(f'the verdicts have no column "{unknown[0]}". {suggest(unknown[0], table.columns)}')
