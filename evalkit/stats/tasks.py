"""What each task can tell about the models that tried it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from evalkit.stats.samples import grouped, groups_of, names_of, present, tallies

# The standard deviation, in logits, of a normal prior on every ability and difficulty. Without one, a model that
# passes everything has no finite ability, and nor has a task that the abler half passes and the other half fails.
PRIOR = 4.0


def saturation(verdicts: pd.DataFrame, by: Sequence[str] = (), *, score: str = "passed") -> pd.DataFrame:
    """A row for each task, with the rate of its `worst` and `best` model, and its `state`.

    That is "saturated" if every sample passes, "unsolved" if every sample fails, "mixed" if some pass and some fail,
    and otherwise "undecided". Only a mixed task tells anything apart. `worst` counts the unsettled as passes, and
    `best` as failures.
    """
    samples, groups = tallies(verdicts, score), groups_of(verdicts, [*names_of(by), "task"])
    models = grouped(samples, [*groups, "model"])[["n", "least", "most"]].sum().reset_index()
    models = models.assign(best=models["least"] / models["n"], worst=models["most"] / models["n"])
    sums = {"n": ("n", "sum"), "passed": ("least", "sum"), "undecided": ("most", "sum")}
    table = grouped(models, groups).agg(models=("n", "size"), **sums, worst=("worst", "min"), best=("best", "max"))
    n, least, most = (table[name] for name in sums)
    state = np.select(
        [least == n, most == 0, (least > 0) & (most < n)], ["saturated", "unsolved", "mixed"], "undecided"
    )
    return table.assign(undecided=most - least, state=state).reset_index()


def rasch(verdicts: pd.DataFrame, by: Sequence[str] = (), *, score: str = "passed") -> pd.DataFrame:
    """Each task's Rasch `difficulty` and its standard error `se`, with the most informative tasks first.

    A model, under one prompt, passes with log-odds of its ability less the difficulty. 0 is their mean ability.
    `information` is the Fisher information in one sample, averaged over the models: 0.25 at most. Unsettled samples
    are left out of the fit. A task with no failure has difficulty -inf, with no pass +inf, and neither informs.
    """
    samples, groups = tallies(verdicts, score), groups_of(verdicts, [*names_of(by), "task"])
    samples = samples.assign(undecided=samples["most"] - samples["least"], passed=samples["least"])
    samples["_task"] = grouped(samples, groups).ngroup()
    samples["_group"] = grouped(samples, groups[:-1]).ngroup() if groups[:-1] else 0
    table = grouped(samples, groups)[["n", "passed", "undecided"]].sum().reset_index()
    passes, failures = table["passed"] > 0, table["n"] > table["passed"] + table["undecided"]
    extreme = np.select([passes & ~failures, failures & ~passes], [-np.inf, np.inf], np.nan)
    table = table.assign(difficulty=extreme, se=np.nan, information=0.0)
    fitted = samples[samples["_task"].map(passes & failures).astype(bool) & (samples["undecided"] == 0)]
    for _, rows in fitted.groupby("_group"):
        solver = grouped(rows, present(rows, "model", "prompt")).ngroup()
        n, passed = (rows.groupby([solver, "_task"])[name].sum().unstack(fill_value=0) for name in ("n", "passed"))
        table.loc[n.columns, ["difficulty", "se", "information"]] = _fit(n.to_numpy(), passed.to_numpy())
    order = np.lexsort([-table["information"].round(6), samples.groupby("_task")["_group"].first()])
    return table.iloc[order].reset_index(drop=True)


def _fit(n: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """Penalised joint maximum likelihood, on counts with a row for each solver and a column for each task."""
    solvers = len(n)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = values[:solvers, None] - values[solvers:]
        excess = n * expit(logits) - passed
        total = (n * np.logaddexp(0, logits) - passed * logits).sum() + values @ values / (2 * PRIOR**2)
        return total, np.concatenate([excess.sum(axis=1), -excess.sum(axis=0)]) + values / PRIOR**2

    values = minimize(loss, np.zeros(sum(n.shape)), jac=True, method="L-BFGS-B", tol=1e-14).x
    abilities, difficulties = values[:solvers], values[solvers:]
    chance = expit(abilities[:, None] - difficulties)
    information = chance * (1 - chance)
    # The Hessian is diagonal in the tasks, so only its Schur complement, a row for each solver, has to be inverted.
    weights = n * information
    curvature = weights.sum(axis=0) + PRIOR**-2
    schur = np.diag(weights.sum(axis=1) + PRIOR**-2) - (weights / curvature) @ weights.T
    contrast = weights / curvature - 1 / solvers
    variance = 1 / curvature + (contrast * np.linalg.solve(schur, contrast)).sum(axis=0)
    return np.column_stack([difficulties - abilities.mean(), np.sqrt(variance), information.mean(axis=0)])
