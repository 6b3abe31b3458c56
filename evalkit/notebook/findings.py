"""Put the results of statistical tests into sentences that claim no more than they show."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import combinations
from typing import Any

import pandas as pd

from evalkit.stats import outcomes

MOST_OF_A_KIND = 10


def describe_tests(question: str, tests: pd.DataFrame, *, alpha: float = 0.05, units: str = "tasks") -> str:
    """Return a line that counts the significant comparisons, and a sentence for each of the first few of each kind.

    Args:
        question: What was compared, such as "Models on one task".
        tests: A table from `stats.fisher` or `stats.paired`, after `stats.holm` and `samples_needed` or `tasks_needed`.
        alpha: The significance level.
        units: What the independent units of a paired test are called.
    """
    clear = (tests["p_holm"] < alpha).sum()
    count = f"{clear} of {len(tests)} comparisons are significant." if len(tests) else "nothing to compare."
    lines = [f"{question}: {count}"]
    for _, alike in tests.groupby(tests["p_holm"] >= alpha):
        lines += [f"  {_sentence(row, alpha, units)}" for row in alike.head(MOST_OF_A_KIND).to_dict("records")]
        if len(alike) > MOST_OF_A_KIND:
            lines.append(f"  The saved table has {len(alike) - MOST_OF_A_KIND} more of this kind.")
    return "\n".join(lines)


def _sentence(row: Mapping[Hashable, Any], alpha: float, units: str) -> str:
    where = "".join(f" {word} {row[name]}" for word, name in (("for", "model"), ("on", "task")) if name in row)
    if "wins" in row:
        evidence = (
            f"wins {row['wins']} and loses {row['losses']} of {row['units']} {units} on {row['n']} samples a side, "
            f"gap {row['gap']:+.0%} (95% interval {row['low']:+.0%} to {row['high']:+.0%})"
        )
        needed, what = row["tasks_needed"], units
    else:
        evidence = f"{row['passed_ahead']}/{row['n_ahead']} against {row['passed_behind']}/{row['n_behind']}"
        needed, what = row["samples_needed"], "samples each"
    if row["undecided"]:
        evidence += f", with {row['undecided']} undecided counted against the gap"
    if row["cut_off_ahead"] or row["cut_off_behind"]:
        evidence += f"; {row['cut_off_ahead']:.0%} and {row['cut_off_behind']:.0%} were cut off at max_tokens"
    evidence += f"; corrected p = {row['p_holm']:.2g}."
    if row["p_holm"] < alpha:
        limits = " under these token limits, which may be the cause" if row["cut_off_behind"] else ""
        return f"Separable{limits}: {row['ahead']} beats {row['behind']}{where}: {evidence}"
    advice = f" Such a gap takes about {needed} {what}." if pd.notna(needed) else ""
    return f"Not separable: {row['ahead']} and {row['behind']}{where}: {evidence}{advice}"


def not_compared(verdicts: pd.DataFrame, tests: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence on each thing that the paired tests between models could not use.

    Args:
        verdicts: Those of one setting.
        tests: What `stats.paired` made of them.
    """
    met = {frozenset(pair) for pair in zip(tests["ahead"], tests["behind"], strict=True)}
    for pair in combinations(verdicts["model"].unique(), 2):
        if frozenset(pair) not in met:
            yield f"Not compared, with no task and prompt in common: {' and '.join(pair)}."
    sizes = outcomes(verdicts).groupby(["task", "prompt", "model"]).size()
    if (sizes.groupby(["task", "prompt"]).nunique() > 1).any():
        yield "k is unequal. Across tasks, a pair keeps only as many first samples as both have."
