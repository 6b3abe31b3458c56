"""No reply is lost or paid for twice, whatever ends a run."""

import errno
import os
import re
import signal
import subprocess
import threading
from collections import Counter
from itertools import count

import pytest
from loopback import KEYS, Answer, Failure, Stall, rows

from evalkit import InputError, Run, ToolchainError
from evalkit.store.rows import key_of


def command(folder, *arguments):
    return ["-m", "evalkit", "run", "--suite", "core", "--problems", "p2_max", "--out", folder, *arguments]


def test_failures_and_a_sigkill_cost_no_more_than_the_calls_in_flight(server, python, core, tmp_path):
    proof, arrivals, halfway = core["p2_max"].source, count(), threading.Event()
    faults = [
        Failure(429, headers={"retry-after": "1"}),
        Failure(529),
        *(Answer(proof, fault=how) for how in ("cut", "eof", "event")),
    ]

    def respond(body):
        if (number := next(arrivals)) == 40:
            halfway.set()
        return faults[number // 8 % 5] if number % 8 == 0 else Answer(proof)

    server.respond = respond
    same = command(tmp_path, "--models", *(f"{name}:m" for name in KEYS), "--k", 20, "--concurrency", 4)
    killed = python(*same, stderr=subprocess.DEVNULL)
    assert halfway.wait(120)
    killed.kill()
    assert killed.wait() == -signal.SIGKILL
    before = (tmp_path / "replies.jsonl").read_bytes()
    again = python(*same, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    out, err = again.communicate(timeout=240)
    assert (again.returncode, "80 of 80 passed" in out, "Retry 1 of 5" in err) == (0, True, True)
    for name in ("replies.jsonl", "verdicts.jsonl"):
        assert len(rows(tmp_path, name)) == len(set(map(key_of, rows(tmp_path, name)))) == 80
    assert (tmp_path / "replies.jsonl").read_bytes().startswith(before[: before.rindex(b"\n")])
    assert 80 <= len(server.delivered) <= 80 + 4


def test_calls_in_flight_at_an_interrupt_are_stored(server, python, tmp_path):
    arrived, release = threading.Barrier(4), threading.Event()

    def respond(body):
        arrived.wait(120)
        release.wait(120)
        return Answer("paid for")

    server.respond = respond
    process = python(*command(tmp_path, "--models", "openai:m", "--k", 20, "--concurrency", 3), stderr=subprocess.PIPE)
    arrived.wait(120)
    process.send_signal(signal.SIGINT)
    assert any("calls in flight (3)" in line for line in process.stderr)
    release.set()
    assert process.wait(120) == 130
    assert (Run(tmp_path).replies()["text"].tolist(), len(server.calls)) == (["paid for"] * 3, 3)


def test_a_full_disk_stops_the_calls_and_loses_no_earlier_reply(server, go, tmp_path, monkeypatch):
    path = go("openai:m", k=3).folder / "replies.jsonl"
    before, write = path.read_bytes(), os.write

    def nearly_full(descriptor, data):
        if not os.path.samestat(os.fstat(descriptor), path.stat()):
            return write(descriptor, data)
        if path.stat().st_size > len(before):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data[:50])

    with monkeypatch.context() as disk:
        disk.setattr(os, "write", nearly_full)
        with pytest.raises(InputError, match="No space left"):
            go("openai:m", k=9, concurrency=1)
    assert (path.read_bytes(), len(server.calls)) == (before, 4)
    assert (len(go("openai:m").verdicts()), len(server.calls)) == (9, 10)


def test_calls_that_are_lost_to_a_kill_count_against_the_budget(server, python, cli, tmp_path):
    arrived = threading.Barrier(4)
    server.respond = lambda body: (arrived.wait(120), Stall())[1]
    priced = ["--max-tokens", 100, "--prices", 0, 10_000, "--budget", 4.2]  # A call costs 0.5, and could cost 1.
    killed = python(*command(tmp_path, "--models", "openai:m", "--k", 9, "--concurrency", 3, *priced))
    arrived.wait(120)
    killed.kill()
    killed.wait()
    server.respond = lambda body: Answer()
    assert (cli("run", "--out", tmp_path)[0], len(server.calls)) == (1, 4)
    assert "that brought no reply may have cost up to 3," in cli("report", tmp_path)[1]


@pytest.mark.parametrize("concurrency", [8, 200])
@pytest.mark.parametrize("failure", [Failure(500, "no backend"), Failure(400, "no backend")])
def test_a_model_whose_calls_all_fail_is_stopped_and_the_others_go_on(server, go, concurrency, failure):
    server.respond = lambda body: failure if body["model"] == "down" else Answer()
    done = go("openai:down", "openai:up", k=100, concurrency=concurrency)
    assert Counter(call.body["model"] for call in server.calls) == {"down": 50, "up": 100}
    assert re.match(
        r'The model "openai:down" was stopped after 50 failed calls in a row: HTTP \d+: no backend', done.stopped
    )


def test_prompts_that_always_fail_do_not_keep_a_model_from_the_others(server, go):
    server.respond = lambda body: Failure(400, "flagged") if "Max" in body["messages"][0]["content"] else Answer()
    go("openai:m", k=60)
    done = go("openai:m", problems=["p2_max", "p1_abs"], concurrency=1)
    assert (len(done.replies()), "was stopped" in done.stopped) == (60, False)


def test_a_run_with_an_unanswered_sample_exits_1_and_says_why(server, cli, tmp_path, caplog):
    server.script.append(Failure(400, "flagged"))
    arguments = command(tmp_path, "--models", "openai:m", "--k", 2)[2:]
    assert (cli(*arguments)[0], caplog.messages[-1]) == (
        1,
        "No reply came for 1 of 2 samples: HTTP 400: flagged. Run again to retry.",
    )
    assert cli(*arguments)[0] == 0


def test_a_missing_sandbox_is_found_before_the_first_paid_call(server, go, tmp_path, monkeypatch):
    def refuse():
        raise ToolchainError("no sandbox can start")

    monkeypatch.setattr("evalkit.workers.confinement.require", refuse)
    with pytest.raises(ToolchainError, match="no sandbox"):
        go("openai:m", job="code")
    assert (server.calls, list(tmp_path.iterdir())) == ([], [])
    assert len(go("openai:m").replies()) == 1
