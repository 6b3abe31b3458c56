"""Two-sided tests between every two models, prompts or other labels, on what both were given.

Unsettled samples are counted against the difference: as failures of the side `ahead` and as passes of the side
`behind`. So whatever they would have turned out to be, an outage cannot make a finding. A limit on tokens can, so
every comparison says what share of each side was cut off.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import lcm
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest, fisher_exact, norm
from statsmodels.stats.multitest import multipletests

from evalkit.errors import InputError
from evalkit.stats.samples import (
    CELL,
    SETTING,
    column_list,
    columns_in,
    group_by,
    group_columns,
    require_columns,
    score_counts,
    unit_ids,
)

# Differences with no common fraction as large as this part of their total are rounded to one. The test stays valid.
STEPS = 2**18
ENDS = ["least", "most"]
COUNTS = ["n", *ENDS, "cut_off"]
SIDE_COUNTS = [f"{count}_{side}" for side in "ab" for count in COUNTS]
PAIRED = ["ahead", "behind", "units", "wins", "losses", "gap", "gap_max", "low", "high", "discordance", "test", "p"]


def paired(
    verdicts: pd.DataFrame, between: str = "model", by: Sequence[str] = (), *, unit: str = "task", score: str = "passed"
) -> pd.DataFrame:
    """Test whether one side does better than another on tasks in general.

    Each task, or each `unit`, that both sides had gives one difference of pass rates. The test is exact and two-sided,
    and flips the signs of those differences. With unequal numbers of samples, both sides keep the smaller number:
    signs can be flipped only between rates that are equally noisy.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        between: The column whose labels are compared, such as "model" or "prompt". Every two of them make a pair.
        by: Further columns to keep apart. The suite, job and strip level are added where they vary.
        unit: The column whose values are independent observations, such as "task" or "family". A task with no value
            in it is a unit by itself.
        score: What counts as a pass: "passed", or "strict" for a pass that left the task's code unchanged.

    Returns:
        A row for each group and pair, with these columns after the group's labels.

        ahead, behind: The labels of the side that did better, and of the other.
        units, n: The number of differences, and of the samples that each side keeps.
        undecided: The samples that are unsettled. See docs/scoring.md, "Neither a pass nor a failure".
            Those of both sides count against the gap: as failures of `ahead`, and as passes of `behind`.
        cut_off_ahead, cut_off_behind: The share of each side's samples that failed with a reply cut off.
        wins, losses: The units on which `ahead` has the higher rate, and the lower.
        gap, gap_max: The mean difference, then the same with the unsettled counted the other way.
        low, high: A 95% interval, Bonett and Price's, that covers both.
        discordance: The mean square of the differences, which `tasks_needed` takes.
        test: "McNemar" if each difference is 0 or 1 in size, as with one sample a task, since the test is then the
            exact McNemar test on `wins` and `losses`. Otherwise "sign-flip".
        p: The p-value, with no correction for the number of tests. `holm` adds one.
    """
    samples = score_counts(verdicts, score, [*column_list(by), between])
    groups = _comparison_groups(samples, between, by)
    cells = _match_cells(samples.assign(_unit=unit_ids(samples, unit)), between, [*groups, "_unit"], even=True)
    rates = {f"{end}_{side}": cells[f"{end}_{side}"] / cells[f"n_{side}"] for end in ENDS for side in "ab"}
    pairs = [*groups, "a", "b"]
    tasks = group_by(cells.assign(**rates), [*pairs, "_unit", "task"])[list(rates)].mean()
    units = group_by(tasks, [*pairs, "_unit"]).mean().reset_index()
    table = group_by(cells, pairs)[[*SIDE_COUNTS, "undecided"]].sum().reset_index()
    found = [_sign_flip_test(rows) for _, rows in units.groupby(group_by(units, pairs).ngroup())]
    tests = pd.DataFrame(found, columns=PAIRED).astype(dict.fromkeys(["gap", "discordance", "p"], float))
    tests.insert(3, "n", table["n_a"])
    tests.insert(4, "undecided", table["undecided"])
    return table[groups].join(tests).assign(**_cut_off_shares(table, tests["ahead"] == table["a"]))


def _cut_off_shares(table: pd.DataFrame, a_leads: pd.Series) -> dict[str, pd.Series]:
    a, b = (table[f"cut_off_{side}"] / table[f"n_{side}"] for side in "ab")
    return {"cut_off_ahead": a.where(a_leads, b), "cut_off_behind": b.where(a_leads, a)}


def _sign_flip_test(units: pd.DataFrame) -> tuple[Any, ...]:
    """Return the values of the columns PAIRED for one pair, given the least and most rate of each side on each unit."""
    lead_of_a = (units["least_a"] + units["most_a"] - units["least_b"] - units["most_b"]).sum()
    ahead, behind = ("a", "b") if lead_of_a >= 0 else ("b", "a")
    worst = np.sort(units[f"least_{ahead}"] - units[f"most_{behind}"]).round(12)
    best = (units[f"most_{ahead}"] - units[f"least_{behind}"]).to_numpy().round(12)
    differing = worst[worst != 0]
    wins, losses = int((worst > 0).sum()), int((worst < 0).sum())
    # Adding 0.0 turns -0.0 into 0.0.
    gap, gap_max = round(worst.mean(), 10) + 0.0, round(best.mean(), 10) + 0.0
    if gap <= 0:
        p = 1.0
    elif np.ptp(abs(differing)) == 0:
        p = binomtest(wins, len(differing)).pvalue
    else:
        p = _sign_flip_p(differing)
    test = "McNemar" if np.isin([worst, best], [-1, 0, 1]).all() else "sign-flip"
    low, _ = _gap_interval(worst)
    _, high = _gap_interval(best)
    labels = units[ahead].iloc[0], units[behind].iloc[0]
    return *labels, len(units), wins, losses, gap, gap_max, low, high, (worst**2).mean(), test, p


def _sign_flip_p(differences: np.ndarray) -> float:
    """Return twice the share of all patterns of signs whose losses total no more than those seen.

    Pass rates are fractions, so the patterns can be counted by their totals. scipy's permutation test lists or
    samples them, which takes seconds and cannot reach a small p.
    """
    common = lcm(*(Fraction(size).limit_denominator(STEPS).denominator for size in set(abs(differences))))
    steps = np.rint(differences * min(common, STEPS / float(abs(differences).sum()))).astype(int)
    chances = np.zeros(1 - steps[steps < 0].sum())
    chances[0] = 1
    for size in abs(steps):
        chances[size:] += chances[: max(len(chances) - size, 0)]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def _gap_interval(differences: np.ndarray) -> np.ndarray:
    """Return Bonett and Price's 95% interval of the mean difference.

    One added win and one added loss keep a few like differences from looking certain.
    """
    padded = np.append(differences, [-1, 1])
    return np.array(norm.interval(0.95, padded.mean(), padded.std() / np.sqrt(len(padded)))).clip(-1, 1)


def fisher(
    verdicts: pd.DataFrame, between: str = "model", by: Sequence[str] = (), *, score: str = "passed"
) -> pd.DataFrame:
    """Test whether one side does better than another on each single task, by Fisher's exact test, two-sided.

    Models are compared over the prompts that both had, and prompts over the models. If the two sides had those in
    different proportions, each keeps only as many first samples of each as the other has, since the mix could make a
    gap.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        between: The column whose labels are compared, such as "model" or "prompt". Every two of them make a pair.
        by: Further columns to keep apart. The suite, job and strip level are added where they vary.
        score: What counts as a pass: "passed", or "strict" for a pass that left the task's code unchanged.

    Returns:
        A row for each group, task and pair, with these columns after the labels of the group and task.

        ahead, behind: The labels of the side that did better, and of the other.
        passed_ahead, n_ahead: The passes and samples of `ahead`, with its unsettled samples counted as failures.
        passed_behind, n_behind: Those of `behind`, with its unsettled samples counted as passes.
        undecided: The samples that are unsettled. See docs/scoring.md, "Neither a pass nor a failure".
        cut_off_ahead, cut_off_behind: The share of each side's samples that failed with a reply cut off.
        rate_behind, gap: The pass rate of `behind`, and by how much that of `ahead` is higher. `samples_needed` takes
            these.
        p: The p-value, with no correction for the number of tests. `holm` adds one.
    """
    samples = score_counts(verdicts, score, [*column_list(by), between])
    groups = _comparison_groups(samples, between, [*column_list(by), "task"])
    pairs = [*groups, "a", "b"]
    cells = _match_cells(samples, between, groups, even=False)
    mixed = group_by(cells.assign(_ratio=cells["n_a"] / cells["n_b"]), pairs)["_ratio"].nunique() > 1
    counts = group_by(cells, pairs)[[*SIDE_COUNTS, "undecided"]].sum()
    if mixed.any():
        even = _match_cells(samples, between, groups, even=True)
        counts = counts.mask(mixed, group_by(even, pairs)[list(counts)].sum().reindex(counts.index), axis=0)
    table = counts.reset_index()
    a_leads = (table["least_a"] + table["most_a"]) * table["n_b"] >= (table["least_b"] + table["most_b"]) * table["n_a"]
    tests = pd.DataFrame({"ahead": table["a"].where(a_leads, table["b"])})
    tests["behind"] = table["b"].where(a_leads, table["a"])
    tests["passed_ahead"] = table["least_a"].where(a_leads, table["least_b"])
    tests["n_ahead"] = table["n_a"].where(a_leads, table["n_b"])
    tests["passed_behind"] = table["most_b"].where(a_leads, table["most_a"])
    tests["n_behind"] = table["n_b"].where(a_leads, table["n_a"])
    tallies = tests[["passed_ahead", "n_ahead", "passed_behind", "n_behind"]]
    p = pd.Series([_fisher_p(*row) for row in tallies.itertuples(index=False)], dtype=float)
    behind = tests["passed_behind"] / tests["n_behind"]
    gap = tests["passed_ahead"] / tests["n_ahead"] - behind
    return (
        table[groups]
        .join(tests)
        .assign(undecided=table["undecided"], rate_behind=behind, gap=gap, p=p, **_cut_off_shares(table, a_leads))
    )


@cache
def _fisher_p(ahead: int, n_ahead: int, behind: int, n_behind: int) -> float:
    if ahead * n_behind <= behind * n_ahead:
        return 1.0
    return float(fisher_exact([[ahead, n_ahead - ahead], [behind, n_behind - behind]]).pvalue)


def holm(tests: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Correct p-values for the number of tests, by Holm's method.

    Args:
        tests: A table with a column `p`, as `paired` and `fisher` return. A missing p does not count as a test.
        by: Columns whose groups are each a family of tests, corrected apart. With none, all rows are one family.

    Returns:
        That table with the column `p_holm`. If only the rows with `p_holm` below a level are taken for findings, the
        chance of any false finding in a family is at most that level.
    """
    require_columns(tests, "p", *column_list(by))
    p = tests["p"].astype(float).reset_index(drop=True)
    if (outside := p[(p < 0) | (p > 1)]).size:
        raise InputError(f"p must be between 0 and 1, not {outside.iloc[0]}.")
    families = group_by(tests, by).ngroup().to_numpy() if column_list(by) else np.zeros(len(p), int)
    corrected = p.dropna().groupby(families[p.notna()]).transform(lambda some: multipletests(some, method="holm")[1])
    return tests.assign(p_holm=corrected.reindex(p.index).to_numpy(float))


def _comparison_groups(samples: pd.DataFrame, between: str, by: Sequence[str]) -> list[str]:
    """Return the columns within whose groups the labels of `between` are compared."""
    require_columns(samples, between, "task")
    if between in (*column_list(by), "task"):
        raise InputError(f'nothing can be compared between "{between}" within one {between}. Change `between` or `by`.')
    return [name for name in group_columns(samples, [*column_list(by), between]) if name != between]


def _match_cells(samples: pd.DataFrame, between: str, groups: list[str], *, even: bool) -> pd.DataFrame:
    """Return a row for each cell that two labels `a` and `b` both have, with the counts of each.

    A task is known by its text too, unless settings themselves are compared. If `even`, the side with more samples
    of a cell keeps only its first ones.
    """
    task_text = [] if between in SETTING else ["task_hash"]
    names = columns_in(samples, *groups, *CELL, *task_text)
    shared = [name for name in column_list(names) if name != between]
    ordered = samples.sort_values(columns_in(samples, "sample"), kind="stable")
    ranks = group_by(ordered, [*shared, between]).cumcount() if even else 0
    placed = samples.assign(_rank=ranks, _place=group_by(samples, between).ngroup(), _label=samples[between])
    sides = group_by(placed, [*shared, "_rank", "_place", "_label"])[COUNTS].sum().reset_index()
    both = sides.merge(sides, on=[*shared, "_rank"], suffixes=("_a", "_b")).query("_place_a < _place_b")
    cells = group_by(both.rename(columns={"_label_a": "a", "_label_b": "b"}), [*shared, "a", "b"])[SIDE_COUNTS].sum()
    return cells.assign(undecided=cells["most_a"] - cells["least_a"] + cells["most_b"] - cells["least_b"]).reset_index()
