"""Cost as the axis: cases worked out on paper, and simulated ones with known answers."""

import numpy as np
import pandas as pd
import pytest

from evalkit import InputError, stats


def table(samples):
    """Each sample is a model, a task, whether it passed (None: no reply came), and its cost."""
    rows = pd.DataFrame(samples, columns=["model", "task", "outcome", "cost"])
    category = [
        {True: "FULL_SUCCESS", False: "PROOF_FAIL", None: "GENERATION_ERROR"}[one] for one in rows.pop("outcome")
    ]
    rows = rows.assign(
        category=category, suite="s", prompt="p", turn=0, steps=1, sample=rows.groupby(["model", "task"]).cumcount()
    )
    return rows.assign(passed=rows["category"] == "FULL_SUCCESS", strict=rows["category"] == "FULL_SUCCESS")


def test_resampling_spends_until_the_first_pass():
    sequences = stats.resampled(
        table([("m", "t", False, 1.0), ("m", "t", False, 2.0), ("m", "t", True, 4.0), ("m", "t", False, 8.0)])
    )
    assert sequences[["passed", "steps", "cost"]].to_numpy().tolist() == [
        [True, 3, 7],
        [True, 2, 6],
        [True, 1, 4],
        [True, 4, 15],
    ]
    assert stats.solved_by_budget(sequences, [3, 6, 20])["rate"].tolist() == [0, 0.5, 1]
    assert stats.solved_by_budget(sequences, [1, 2], axis="calls")["rate"].tolist() == [0.25, 0.5]


def test_a_budget_that_outlasts_the_samples_leaves_the_task_open():
    sequences = stats.resampled(
        table([("m", "t", False, 1.0)] * 2 + [("n", "t", False, 1.0), ("n", "t", None, np.nan)])
    )
    rates = stats.solved_by_budget(sequences, [1, 2, 3])
    assert rates[["model", "rate", "rate_max"]].to_numpy().tolist()[:3] == [["m", 0, 0], ["m", 0, 0], ["m", 0, 1]]
    assert rates.query("model == 'n'")["rate_max"].tolist() == [0.5, 1, 1]


def test_the_cost_of_a_solved_task_counts_the_failures():
    verdicts = table(
        [
            ("a", "t", True, 1.0),
            ("a", "u", False, 3.0),
            ("b", "t", True, 1.0),
            ("b", "u", True, 1.0),
            ("c", "t", False, 1.0),
        ]
    )
    assert stats.cost_per_solved(verdicts)["per_solved"].tolist() == pytest.approx([4, 1, np.inf])
    first = stats.paired_cost(verdicts).iloc[0]
    assert (first["cheaper"], first["dearer"], first["units"], first["ratio"], first["low"] < 1) == (
        "b",
        "a",
        2,
        pytest.approx(4),
        True,
    )


def test_methods_are_tested_at_one_budget():
    verdicts = table(
        [(model, f"t{task}", True, cost) for task in range(8) for model, cost in (("dear", 5.0), ("cheap", 1.0))]
    )
    tests = [stats.paired(stats.within_budget(verdicts, budget)).iloc[0] for budget in (2, 5)]
    assert [(tests[0]["ahead"], tests[0]["p"]), tests[1]["p"]] == [("cheap", 2 / 2**8), 1]


def test_a_cost_that_is_unknown_is_not_taken_for_nothing():
    with pytest.raises(InputError, match='"m" has no prices'):
        stats.cost_per_solved(table([("m", "t", True, np.nan)]))


def test_simulated_intervals_cover_and_resampling_agrees_with_pass_at_k():
    draw, covered = np.random.default_rng(0), []
    for _ in range(200):
        chances, costs = draw.uniform(0.2, 0.8, 40), draw.lognormal(-0.125, 0.5, 40)
        samples = [
            (model, f"t{task}", bool(draw.random() < chances[task]), factor * costs[task])
            for model, factor in (("a", 1), ("b", 3))
            for task in range(40)
            for _ in range(2)
        ]
        own, pair = stats.cost_per_solved(verdicts := table(samples)).iloc[0], stats.paired_cost(verdicts).iloc[0]
        covered.append([own["low"] <= 2 <= own["high"], pair["low"] <= 3 <= pair["high"]])
    assert (np.mean(covered, axis=0) >= 0.9).all()
    within_two = stats.solved_by_budget(stats.resampled(verdicts), [2], axis="calls")
    assert within_two["rate"].tolist() == pytest.approx(stats.pass_at_k(verdicts, [2])["rate"].tolist())


def test_tasks_that_all_come_out_alike_give_no_interval():
    alike = table([(model, task, True, cost) for model, cost in (("a", 0.1), ("b", 0.3)) for task in "tuv"])
    each, pair = stats.cost_per_solved(alike), stats.paired_cost(alike)
    assert [*each["per_solved"], *pair["ratio"]] == pytest.approx([0.1, 0.3, 3])
    assert pd.concat([each, pair])[["low", "high"]].isna().all(axis=None)
