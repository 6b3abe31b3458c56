"""The tables of rates in a report."""

from collections.abc import Iterator, Sequence
from math import isinf, isnan

import pandas as pd

from evalkit import jobs
from evalkit.stats import (
    category_counts,
    cost_per_solved,
    first_tries,
    outcomes,
    pass_at_k,
    pass_rates,
    relation_rates,
    stage_rates,
)
from evalkit.stats.samples import group_by, turn_limits

type Block = str | pd.DataFrame
"""A paragraph of a report, or one of its tables."""
type Views = dict[str, pd.DataFrame]
"""The verdicts behind each column of rates, by its heading."""


def rate_tables(verdicts: pd.DataFrame, by: Sequence[str]) -> Iterator[Block]:
    """Yield each table, with any sentence that it needs. Repair is always shown beside the first try."""
    # Two runs with a cell in common may hold the same replies, or differ in their limits.
    overlap = verdicts.groupby(["task", "model", "prompt"])["run"].nunique().max() > 1
    groups = ["run", *by] if overlap and "run" not in by else list(by)
    has_agents = "is_agent" in verdicts
    if has_agents and "model" not in groups and not verdicts["is_agent"].all():
        groups.append("is_agent")
    allowed = turn_limits(verdicts)
    limits = allowed.groupby(verdicts["run"]).transform("max")
    views, within = {"rate": verdicts}, ""
    if limits.max() > 1 and "turn" not in groups:
        within = f"within {limits.max()} turns"
        if limits.nunique() > 1:
            verdicts, groups, within = verdicts.assign(turns=allowed), [*groups, "turns"], "within its turns"
        views = {"first try": first_tries(verdicts), within: verdicts}
    groups = list(dict.fromkeys(groups))
    yield _pass_table(views, groups)
    if "turn" in groups:
        but = ", but for an agent it is the final program" if has_agents else ""
        yield f"A row counts the samples that had passed by that turn. Turn 0 is the first try{but}."
    if limits.max() > 1 and verdicts["turns"].isna().any():
        yield "Replies from a file state no limit on turns, so it is taken to be the most that any took."
    yield category_counts(verdicts, groups)
    if "turn" not in groups and (verdicts["steps"].gt(1).any() or verdicts["output_tokens"].notna().any()):
        yield "Spend, as means for one sample, with any interval over tasks:"
        yield _spend_table(verdicts, groups)
    yield from _part_tables(verdicts, groups, f"Of each sample's best turn, {within}:" if within else "")
    most = int(verdicts.groupby(["run", "task", "model", "prompt"])["sample"].nunique().max())
    ks = sorted({1, min(5, most), most})
    at_k = {heading: pass_at_k(view, ks, groups).dropna(subset="rate") for heading, view in views.items() if most > 1}
    if at_k and all(map(len, at_k.values())):
        yield "pass@k, with intervals over tasks:"
        yield _side_by_side(at_k, [*groups, "k"])


def _pass_table(views: Views, groups: list[str]) -> pd.DataFrame:
    rates = {heading: pass_rates(view, groups) for heading, view in views.items()}
    *_, last = rates.values()
    table = _side_by_side(rates, groups, with_counts=len(views) > 1)
    has_strict = (
        jobs.keeps_code(next(reversed(views.values()))["job"].iloc[0]) or (last["strict"] != last["passed"]).any()
    )
    table.insert(len(groups), "n", last["n"])
    if len(views) == 1:
        table.insert(len(groups) + 1, "passed", last["passed"], allow_duplicates=True)
    if has_strict:
        table = pd.concat([table, last["strict"], _as_text(last, "strict_").rename("strict rate")], axis=1)
    table["undecided"] = last["undecided"]
    return table.assign(**{"cut off": last["cut_off"]}) if last["cut_off"].any() else table


def _spend_table(verdicts: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    samples = outcomes(verdicts)
    answered = samples[samples["steps"] > 0]
    table = group_by(answered, groups)[["steps", "input_tokens", "output_tokens", "cost"]].mean().astype(float)
    priced = group_by(answered, groups).filter(lambda rows: rows["cost"].notna().all() and rows["cost"].any())
    table = table.reset_index()
    if len(priced):
        each = cost_per_solved(priced, groups)
        cells = [
            "none solved" if isinf(one) else f"{one:.4g}" + ("" if isnan(low + high) else f" [{low:.4g}, {high:.4g}]")
            for one, low, high in each[["per_solved", "low", "high"]].to_numpy()
        ]
        table = table.merge(each[groups].assign(**{"for a solved task": cells}), on=groups, how="left")
    formats = {"steps": "{:.1f}", "input_tokens": "{:,.0f}", "output_tokens": "{:,.0f}", "cost": "{:.4g}"}
    texts = {name: table[name].map(form.format, na_action="ignore") for name, form in formats.items()}
    return table.assign(**texts).astype(object).fillna("-")


def _part_tables(verdicts: pd.DataFrame, groups: list[str], heading: str) -> Iterator[Block]:
    """Yield the rates by stage and by relation, where the job has them."""
    job = verdicts["job"].iloc[0]
    if jobs.is_combined(job):
        rates = stage_rates(verdicts, groups)
        yield from filter(None, [heading])
        yield _side_by_side({"rate": rates}, [*groups, "stage", "n", "passed"])
    if "spec" in jobs.parts(job):
        rates = relation_rates(verdicts, groups)
        rates["proved"] = rates["proved"].map("{:.1%}".format)
        yield from filter(None, [heading])
        yield _side_by_side({"rate": rates}, [*groups, "relation", "n", "proved"])


def _side_by_side(rates: dict[str, pd.DataFrame], labels: list[str], *, with_counts: bool = False) -> pd.DataFrame:
    """Return the rows of the last table, with a column of rates from each."""
    *_, last = rates.values()
    table = last[labels]
    for heading, one in rates.items():
        cells = _as_text(one, "")
        if with_counts:
            cells[:] = [f"{passed}/{n} {cell}" for passed, n, cell in zip(one["passed"], one["n"], cells, strict=True)]
        table = table.merge(one[labels].assign(**{heading: cells}), on=labels, how="left")
        table[heading] = table[heading].fillna("-")
    return table


def _as_text(rates: pd.DataFrame, prefix: str) -> pd.Series:
    """Return each rate with its range and its interval. `prefix` starts the names of their columns."""
    columns = (rates[prefix + name] for name in ("rate", "rate_max", "low", "high"))
    texts = [
        f"{rate:.1%}{f' to {most:.1%}' if most > rate else ''} [{low:.1%}, {high:.1%}]"
        for rate, most, low, high in zip(*columns, strict=True)
    ]
    return pd.Series(texts, rates.index, dtype=object)
