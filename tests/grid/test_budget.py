"""Dry runs and budgets. A scripted reply takes 100 tokens in and 50 out."""

import pytest
from loopback import Answer

from evalkit import InputError, Model, dry_run

# A call costs 0.5, and could cost 1.
PRICED = Model("openai:m", max_tokens=100, input_price=0, output_price=10_000)


def test_a_dry_run_needs_no_key_and_writes_nothing(server, cli, tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    flags = ["--k", 3, "--turns", 2, "--max-tokens", 1000, "--prices", 0, 20, "--batch", "--dry-run"]
    status, out, _ = cli(
        "run",
        "--suite",
        "core",
        "--problems",
        "p2_max",
        "--models",
        "none",
        "anthropic:m",
        *flags,
        "--out",
        tmp_path / "run",
    )
    assert (status, server.calls, list(tmp_path.iterdir()), "method Max" in out) == (0, [], [], True)
    none, model, total = (line.split() for line in out.splitlines()[-3:])
    assert (none, model[1], model[3:], total[1]) == (["none", "3", "0", "0", "0.0000"], "6", ["6,000", "0.0600"], "9")


def test_a_dry_run_counts_only_the_calls_still_to_make(server, go, core):
    server.script.append(Answer(core["p2_max"].source))
    done = go(PRICED, k=2)
    estimate = go(PRICED, "deepseek:m", k=3, turns=2, call=dry_run)
    opening = len(done.replies()["messages"][0][0]["content"].encode()) + 64
    assert estimate.table.loc["openai:m"].tolist() == [3, 3 * opening + 2 * 4100, 300, 3.0]
    assert estimate.table.loc["deepseek:m"].isna().tolist() == [False, True, True, True]
    assert "needs max_tokens" in str(estimate)


def test_a_budget_stops_cleanly_and_counts_what_the_folder_has_spent(server, go, caplog):
    done = go(PRICED, "none", k=10, budget=2.6)
    assert done.verdicts().groupby("model")["cost"].agg(["size", "sum"]).to_numpy().tolist() == [[10, 0], [4, 2]]
    assert "Stopped by the budget of 2.6, with 2 spent and 6 of 20 samples unfinished" in caplog.text
    assert (bool(go(PRICED).stopped), len(server.calls)) == (True, 4)
    assert (go(PRICED, budget=5.5).stopped, len(server.calls)) == (None, 10)


def test_earlier_replies_count_once_they_have_prices_and_the_command_exits_1(server, go, cli):
    folder = go(Model("openai:m", max_tokens=100), k=2).folder
    assert cli("run", "--k", 9, "--prices", 0, 10_000, "--budget", 2, "--out", folder)[0] == 1
    assert len(server.calls) == 3


def test_a_broken_stream_counts_as_its_worst_case(server, go):
    server.script.append(Answer(fault="cut"))
    for _ in range(2):
        assert (len(go(PRICED, k=5, budget=2).verdicts()), len(server.calls)) == (1, 2)


@pytest.mark.parametrize(
    ("model", "message"),
    [("anthropic:m", "needs the prices"), (Model("openai:m", input_price=1, output_price=1), "needs max_tokens")],
)
def test_a_budget_needs_a_worst_case(go, tmp_path, model, message):
    with pytest.raises(InputError, match=message):
        go(model, budget=1)
    assert list(tmp_path.iterdir()) == []
