import pandas as pd
import pytest

from evalkit.stats import category_counts, pass_rates, wilson


def verdicts(*categories, **columns):
    table = pd.DataFrame({"suite": "s", "model": "m", "task": "t", "category": list(categories), **columns})
    passed = table["category"] == "FULL_SUCCESS"
    return table.assign(passed=passed, strict=passed)


def test_wilson_matches_newcombes_examples():
    """Statistics in Medicine 17 (1998), 857-872, table II."""
    table = wilson(pd.Series([81, 15, 0, 1]), pd.Series([263, 148, 20, 29]))
    assert table["low"].tolist() == pytest.approx([0.2553, 0.0624, 0, 0.0061], abs=5e-5)
    assert table["high"].tolist() == pytest.approx([0.3662, 0.1605, 0.1611, 0.1718], abs=5e-5)


def test_undecided_samples_stay_in_the_denominator_and_widen_the_bounds():
    (row,) = pass_rates(verdicts("FULL_SUCCESS", "TIMEOUT", "VERIFIER_ERROR", "GENERATION_ERROR")).to_dict("records")
    assert [row[name] for name in ("n", "passed", "undecided", "rate", "rate_max")] == [4, 1, 2, 0.25, 0.75]
    assert (row["low"], row["high"]) == pytest.approx((0.0456, 0.9544), abs=5e-5)


def test_a_sample_counts_once_however_many_turns_it_took():
    turns = verdicts("PARSE_ERROR", "FULL_SUCCESS", "PARSE_ERROR", "TIMEOUT", sample=[0, 0, 1, 1], turn=[0, 1, 0, 1])
    assert pass_rates(turns)[["n", "passed"]].to_numpy().tolist() == [[2, 1]]
    assert category_counts(turns).to_dict("records") == [{"model": "m", "FULL_SUCCESS": 1, "TIMEOUT": 1}]


def test_different_settings_are_not_pooled():
    rates = pass_rates(verdicts("FULL_SUCCESS", "TIMEOUT", strip=["hints", "ghost"]))
    assert rates[["strip", "rate"]].to_numpy().tolist() == [["hints", 1], ["ghost", 0]]
