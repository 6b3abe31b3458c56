"""What each task can tell about the models that tried it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from evalkit.stats.samples import column_list, columns_in, group_by, group_columns, score_counts

# The standard deviation, in logits, of a normal prior on every ability and difficulty. Without one, a model that
# passes everything has no finite ability, and nor has a task that the abler half passes and the other half fails.
PRIOR = 4.0


def saturation(verdicts: pd.DataFrame, by: Sequence[str] = (), *, score: str = "passed") -> pd.DataFrame:
    """Say of each task whether it still tells models apart.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        by: Further columns to keep apart. The suite, job and strip level are added where they vary.
        score: What counts as a pass: "passed", or "strict" for a pass that left the task's code unchanged.

    Returns:
        A row for each group and task, with these columns after its labels.

        models, n, passed: The number of models that tried the task, of their samples, and of those that passed.
        undecided: The samples that are unsettled. See docs/scoring.md, "Neither a pass nor a failure".
        worst: The lowest pass rate of any model, with the unsettled counted as passes.
        best: The highest, with the unsettled counted as failures.
        state: "saturated" if every sample passes, "unsolved" if every sample fails, "mixed" if some pass and some fail,
            and otherwise "undecided". Only a mixed task tells anything apart.
    """
    samples = score_counts(verdicts, score, by)
    groups = group_columns(verdicts, [*column_list(by), "task"])
    models = group_by(samples, [*groups, "model"])[["n", "least", "most"]].sum().reset_index()
    models = models.assign(best=models["least"] / models["n"], worst=models["most"] / models["n"])
    models["undecided"] = models["most"] - models["least"]
    sums = {"n": ("n", "sum"), "passed": ("least", "sum"), "undecided": ("undecided", "sum")}
    table = group_by(models, groups).agg(models=("n", "size"), **sums, worst=("worst", "min"), best=("best", "max"))
    n, least, most = table["n"], table["passed"], table["passed"] + table["undecided"]
    states = {"saturated": least == n, "unsolved": most == 0, "mixed": (least > 0) & (most < n)}
    return table.assign(state=np.select(list(states.values()), list(states), "undecided")).reset_index()


def rasch(verdicts: pd.DataFrame, by: Sequence[str] = (), *, score: str = "passed") -> pd.DataFrame:
    """Estimate each task's difficulty under the Rasch model, and list the most informative tasks first.

    A model, under one prompt, passes a task with log-odds of its ability less the task's difficulty. Both are fitted by
    joint maximum likelihood with a weak normal prior. Unsettled samples are left out of the fit.

    Args:
        verdicts: A table of verdicts, as `load_verdicts` returns.
        by: Columns whose groups are fitted apart. The suite, job and strip level are added where they vary.
        score: What counts as a pass: "passed", or "strict" for a pass that left the task's code unchanged.

    Returns:
        A row for each group and task, with these columns after its labels.

        n, passed: The number of samples, and of those that passed.
        undecided: The samples that are unsettled. See docs/scoring.md, "Neither a pass nor a failure".
        difficulty: In logits, where 0 is the models' mean ability. It is -inf for a task with no failure, +inf for one
            with no pass, and NaN for one with neither.
        se: The standard error of the difficulty, or NaN where that is not finite.
        information: The Fisher information in one sample, averaged over the models. It is 0.25 at most, and 0 where the
            difficulty is not finite.
    """
    samples = score_counts(verdicts, score, by)
    groups = group_columns(verdicts, [*column_list(by), "task"])
    samples = samples.assign(undecided=samples["most"] - samples["least"], passed=samples["least"])
    samples["_task"] = group_by(samples, groups).ngroup()
    samples["_group"] = group_by(samples, groups[:-1]).ngroup() if groups[:-1] else 0
    table = group_by(samples, groups)[["n", "passed", "undecided"]].sum().reset_index()
    passes, failures = table["passed"] > 0, table["n"] > table["passed"] + table["undecided"]
    extreme = np.select([passes & ~failures, failures & ~passes], [-np.inf, np.inf], np.nan)
    table = table.assign(difficulty=extreme, se=np.nan, information=0.0)
    fitted = samples[samples["_task"].map(passes & failures).astype(bool) & (samples["undecided"] == 0)]
    for _, rows in fitted.groupby("_group"):
        solver = group_by(rows, columns_in(rows, "model", "prompt")).ngroup()
        n, passed = (rows.groupby([solver, "_task"])[name].sum().unstack(fill_value=0) for name in ("n", "passed"))
        table.loc[n.columns, ["difficulty", "se", "information"]] = _fit_rasch(n.to_numpy(), passed.to_numpy())
    order = np.lexsort([-table["information"].round(6), samples.groupby("_task")["_group"].first()])
    return table.iloc[order].reset_index(drop=True)


def _fit_rasch(n: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """Return a row of difficulty, standard error and information for each task, by penalised joint maximum likelihood.

    The counts have a row for each solver, which is a model under one prompt, and a column for each task.
    """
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
