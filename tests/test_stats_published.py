"""The statistics against values that others published, and against the known answers of the recorded verdicts."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import binom, binomtest, hypergeom, permutation_test
from test_stats import scored

from evalkit import stats
from evalkit.notebook import bundled_table


def as_recorded(table, passed):
    return table.assign(passed=passed, strict=passed, category=np.where(passed, "FULL_SUCCESS", "PROOF_FAIL"))


@pytest.fixture(scope="module")
def master():
    table = bundled_table("dafny_eval_master")
    table["model"] = table["model"].str.split("-").str[1]
    return as_recorded(table, table["recorded_category"] == "FULL_SUCCESS")


def test_p6_separates_haiku_from_the_others_but_not_sonnet_from_opus(master):
    assert list(stats.saturation(master).query("state == 'mixed'")["task"]) == ["p6_max_profit"]
    tests = stats.holm(stats.fisher(master.query("task == 'p6_max_profit'"))).set_index(["ahead", "behind"])
    assert list(tests.loc[("sonnet", "haiku"), ["p", "p_holm"]]) == pytest.approx([0.00215, 0.0043], abs=5e-6)
    assert tests.loc[("opus", "sonnet"), "p"] == pytest.approx(0.112, abs=5e-4)


def test_no_recorded_prompt_effect_survives_correction(master):
    tests = stats.holm(stats.fisher(master.query("task == 'p6_max_profit'"), "prompt", by=["model"]))
    assert (len(tests), tests["p_holm"].min() > 0.05) == (9, True)


def test_opus_is_certain_by_sample_and_not_by_task(master):
    opus = master.query("model == 'opus'")
    assert list(stats.pass_rates(opus).loc[0, ["n", "low", "high"]]) == pytest.approx([210, 0.98, 1], abs=5e-3)
    assert list(stats.suite_rates(opus).loc[0, ["units", "low", "high"]]) == pytest.approx([7, 0.65, 1], abs=5e-3)


def test_dafnybench_as_published():
    replies = bundled_table("dafnybench_replies")
    tests = stats.paired(as_recorded(replies, replies["attempt"].notna())).set_index(["ahead", "behind"])
    found = list(tests.loc[("claude-3-opus", "gpt-4-turbo"), ["test", "wins", "losses", "p"]])
    assert found == ["McNemar", 106, 44, pytest.approx(4.4e-7, abs=5e-9)]
    assert tests.loc[("gpt-4-turbo", "gpt-4o"), "p"] == pytest.approx(0.79, abs=5e-3)


def test_fishers_tea_tasting():
    """One chance in 70 for no mistake and 17 for at most one, which two sides double."""
    tests = stats.fisher(scored(a=[(4, 4), (3, 4)], b=[(0, 4), (1, 4)]))
    assert list(tests["p"]) == pytest.approx([2 / 70, 34 / 70])


def test_mcnemar_on_benturs_children():
    """Fagerland, Lydersen and Laake, Statistics in Medicine 33 (2014): 1, 1, 7 and 12 pairs."""
    first, second = [1] + [1] + [0] * 7 + [0] * 12, [1] + [0] + [1] * 7 + [0] * 12
    (row,) = stats.paired(scored(a=[(x, 1) for x in first], b=[(x, 1) for x in second])).itertuples()
    assert (row.ahead, row.p) == ("b", pytest.approx(0.0703, abs=5e-5))
    assert (row.gap, row.low, row.high) == pytest.approx((0.286, 0.013, 0.508), abs=5e-4)


def test_sign_flips_on_darwins_maize():
    """Fisher, The Design of Experiments, section 21: 1,726 of the 32,768 patterns."""
    eighths = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]
    crossed, selfed = ([(max(sign * gap, 0), 80) for gap in eighths] for sign in (1, -1))
    (row,) = stats.paired(scored(crossed=crossed, selfed=selfed)).itertuples()
    assert (row.test, row.p) == ("sign-flip", pytest.approx(1726 / 32768))


def test_sign_flips_on_few_tasks_are_exact_and_count_ties():
    gaps = [1, 2, 3, -3, 4, 7, 0, 6]
    sums = [abs(np.dot(signs, gaps)) for signs in product([1, -1], repeat=len(gaps))]
    tests = stats.paired(scored(a=[(3 + gap, 10) for gap in gaps], b=[(3, 10)] * len(gaps)))
    assert tests["p"].item() == pytest.approx(np.mean(np.array(sums) >= sum(gaps)))


def test_sign_flips_agree_with_scipy_where_the_differences_share_no_fraction():
    sizes, gaps = [7, 11, 13, 17, 19, 23, 29, 31], np.array([3, -2, 5, 9, -7, 4, 20, 6])
    a, b = ([(max(sign * gap, 0), n) for gap, n in zip(gaps, sizes, strict=True)] for sign in (1, -1))
    expected = permutation_test([gaps / sizes], np.mean, permutation_type="samples").pvalue
    assert stats.paired(scored(a=a, b=b))["p"].item() == pytest.approx(expected)


def test_holm_steps_down_within_each_family():
    tests = pd.DataFrame({"p": [0.01, 0.04, 0.03, 0.005, np.nan, 0.02], "family": [*"aaaaa", None]}, index=[0] * 6)
    assert list(stats.holm(tests, ["family"])["p_holm"]) == pytest.approx(
        [0.03, 0.06, 0.06, 0.02, np.nan, 0.02], nan_ok=True
    )
    assert stats.holm(tests)["p_holm"].min() == pytest.approx(0.025)


def test_pass_at_k_is_the_share_of_subsets_that_hold_a_pass_and_is_unbiased():
    table = stats.pass_at_k(scored(m=[(passes, 6) for passes in range(7)]), [3], by=["task"])
    shares = [np.mean([min(subset) < passes for subset in combinations(range(6), 3)]) for passes in range(7)]
    assert list(table["rate"]) == pytest.approx(shares)
    assert binom.pmf(range(7), 6, 0.2) @ table["rate"] == pytest.approx(1 - 0.8**3)


@pytest.mark.parametrize(("behind", "gap"), [(0.5, 0.25), (0.1, 0.4), (0.8, 0.15), (0, 1)])
def test_the_samples_needed_give_fishers_test_its_power(behind, gap):
    n = stats.samples_needed(pd.DataFrame({"rate_behind": [behind], "gap": [gap]}))["samples_needed"].item()

    def power(n):
        a, b = np.mgrid[: n + 1, : n + 1]
        found = 2 * hypergeom.sf(a - 1, 2 * n, a + b, n) < 0.05
        return (binom.pmf(a, n, behind + gap) * binom.pmf(b, n, behind))[found].sum()

    assert power(int(0.85 * n)) < 0.79 < power(n)


@pytest.mark.parametrize(("gap", "discordance"), [(0.1, 0.2), (0.2, 0.2), (0.3, 0.6), (1, 1)])
def test_the_tasks_needed_give_mcnemars_test_its_power(gap, discordance):
    n = stats.tasks_needed(pd.DataFrame({"gap": [gap], "discordance": [discordance]}))["tasks_needed"].item()

    def power(n):
        differing, wins = np.mgrid[: n + 1, : n + 1]
        chance = binom.pmf(differing, n, discordance) * binom.pmf(wins, differing, (1 + gap / discordance) / 2)
        return chance[2 * binom.sf(wins - 1, differing, 0.5) < 0.05].sum()

    assert power(int(0.75 * n)) < 0.79 < power(n)


def test_sample_size_matches_r():
    """R's manual has 76.7 for power.prop.test, and Fleiss's correction for continuity adds about 2 / gap."""
    gaps = pd.DataFrame({"rate_behind": [0.5], "gap": [0.25]})
    assert stats.samples_needed(gaps, power=0.9)["samples_needed"].item() == np.ceil(76.7 + 2 / 0.25)


def test_six_tasks_are_the_fewest_that_can_separate():
    assert binomtest(6, 6).pvalue < 0.05 < binomtest(5, 5).pvalue
    steady = pd.DataFrame({"gap": [0.1, 1, 0], "discordance": [0.01, 1, 0]})
    assert list(stats.tasks_needed(steady)["tasks_needed"].fillna(-1)) == [6, 6, -1]


def test_rasch_on_the_lsat():
    """Bock and Lieberman's section 6, against its conditional estimates. Joint ones are only roughly 5/4 of those."""
    people = [3, 6, 2, 11, 1, 1, 3, 4, 1, 8, 0, 16, 0, 3, 2, 15, 10, 29, 14, 81, 3, 28, 15, 80, 16, 56, 21, 173, 11, 61, 28, 298]  # fmt: skip
    answers = pd.DataFrame(np.repeat(list(product([0, 1], repeat=5)), people, axis=0))
    scores = {f"score {total}": [(sum(rows[item]), len(rows)) for item in rows] for total, rows in answers.groupby(answers.sum(axis=1))}  # fmt: skip
    difficulty = stats.rasch(scored(**scores)).sort_values("task")["difficulty"]
    assert list(0.8 * (difficulty - difficulty.mean())) == pytest.approx(
        [-1.256, 0.475, 1.236, 0.168, -0.623], abs=0.07
    )


def test_rasch_agrees_with_a_logistic_regression():
    passes = np.array([[150, 90, 30], [170, 120, 70], [190, 160, 90]])
    design = np.hstack([np.kron([[1, 0], [0, 1], [-1, -1]], np.ones((3, 1))), -np.tile(np.eye(3), (3, 1))])
    fit = sm.GLM(np.column_stack([passes.ravel(), 200 - passes.ravel()]), design, sm.families.Binomial()).fit()
    table = stats.rasch(scored(**{name: [(x, 200) for x in row] for name, row in zip("abc", passes, strict=True)}))
    assert list(table["task"]) == ["t1", "t2", "t0"]
    found = table.sort_values("task")[["difficulty", "se"]].to_numpy()
    assert found == pytest.approx(np.column_stack([fit.params[2:], fit.bse[2:]]), abs=0.003)
