import subprocess
from dataclasses import replace

import pytest
from loopback import Answer, Failure, Server, rows

from evalkit import InputError, Model, dry_run

BATCHED = Model("anthropic:m", batch=True, max_tokens=100, input_price=0, output_price=10_000)


def sizes(server):
    return [len(results) for _, results in server.batches.values()]


def test_each_turn_is_a_batch_at_half_price(server, go, core):
    server.script.extend([Answer(core["p2_max"].source, reasoning="hm"), Answer(), Answer()])
    server.respond = lambda body: Answer(core["p2_max"].source)
    done = go(BATCHED, "none", k=3, turns=4)
    verdicts = done.verdicts().query("model != 'none'")
    assert (sizes(server), verdicts["passed"].sum(), verdicts["cost"].tolist()) == ([3, 2], 3, [0.25] * 5)
    assert (done.replies()["reasoning"] == "hm").sum() == 1


def test_results_find_their_own_requests(server, go):
    server.respond = lambda body: Answer(body["messages"][0]["content"])
    replies = go(BATCHED, problems=["p1_abs", "p2_max"]).replies().to_dict("records")
    assert [reply["text"] == reply["messages"][0]["content"] for reply in replies] == [True, True]


def test_a_restart_picks_the_batch_up(server, go, python, tmp_path):
    server.batches_end = False
    arguments = ["--suite", "core", "--problems", "p2_max", "--models", "anthropic:m", "--batch", "--k", 3]
    process = python("-m", "evalkit", "run", *arguments, "--out", tmp_path / "run", stderr=subprocess.DEVNULL)
    assert server.polled.wait(120)
    process.kill()
    process.wait()
    assert rows(tmp_path / "run", "batches.jsonl")[1]["id"] == "msgbatch_0"
    assert go("anthropic:m", k=4, call=dry_run).table["calls"].tolist() == [1]
    with pytest.raises(InputError, match="temperature"):
        go(Model("anthropic:m", temperature=1))
    batches, server.batches, server.batches_end = server.batches, {}, True
    with pytest.raises(InputError, match="cannot be read: HTTP 404"):
        go("anthropic:m", k=3)
    server.batches = batches
    assert (len(go("anthropic:m", k=3).verdicts()), len(server.calls)) == (3, 1)


@pytest.mark.parametrize("fault", ["lost", Failure(529)])
def test_a_batch_whose_id_did_not_come_is_paid_for_once(server, go, fault):
    server.submissions.append(fault)
    assert (go(BATCHED, k=2).verdicts()["category"].tolist(), sizes(server)) == (["EMPTY_OR_NO_CODE"] * 2, [2])


def test_a_batch_that_cannot_be_sent_is_tried_on_resume(server, go):
    server.submissions.extend([Failure(529)] * 2)
    assert go(BATCHED, retries=1).verdicts()["category"].tolist() == ["GENERATION_ERROR"]
    assert go(BATCHED).verdicts()["category"].tolist() == ["EMPTY_OR_NO_CODE"]


def test_only_failed_requests_are_sent_again(server, go):
    server.script.extend([Answer(), "expired", Failure(529, kind="overloaded_error")])
    assert (go(BATCHED, k=3).verdicts()["category"] == "GENERATION_ERROR").sum() == 2
    assert [row["category"] for row in rows(go(BATCHED), "verdicts.jsonl")] == ["EMPTY_OR_NO_CODE"] * 3
    assert sizes(server) == [3, 2]


def test_a_bad_name_in_a_batch_stops_the_run_and_can_be_corrected(server, go):
    server.script.append(Failure(404, "model: typo", "not_found_error"))
    with pytest.raises(InputError, match="Check the model's name"):
        go(Model("anthropic:typo", batch=True))
    assert list(go(BATCHED).parameters["models"]) == ["anthropic:m"]


def test_results_are_fetched_from_the_models_own_address(server, go):
    with Server() as elsewhere:
        server.results_at = elsewhere.url
        assert (len(go(BATCHED).replies()), elsewhere.polled.is_set()) == (1, False)


def test_a_batch_holds_only_what_the_budget_covers(server, go):
    done = go(BATCHED, k=10, budget=1.3)
    assert (sizes(server), done.verdicts()["cost"].sum(), "6 of 10" in done.stopped) == ([2, 1, 1], 1.0, True)


def test_an_outage_while_polling_is_waited_out(server, go, monkeypatch):
    monkeypatch.setattr("evalkit.grid.batches.LAST_POLL", 0.01)
    server.outages.extend([Failure(503)] * 20)
    assert (len(go(BATCHED, retries=0).replies()), sizes(server)) == (1, [1])


def test_a_long_outage_ends_the_command_and_not_the_batch(server, go):
    server.outages.extend([Failure(503)] * 1000)
    with pytest.raises(InputError, match="It is not lost: run again to collect it"):
        go(replace(BATCHED, deadline=0.5))
    with pytest.raises(InputError, match="Collect it first"):
        go(replace(BATCHED, max_tokens=200))
    server.outages.clear()
    assert (len(go(BATCHED).replies()), sizes(server)) == (1, [1])
