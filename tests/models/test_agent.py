"""A provider's model with the verifier as a tool, on the real SDKs. The model's moves are scripted."""

import json
import subprocess
import threading

import pytest
from loopback import Answer, Failure, Raw, Stall, completion, message, rows, verifying

from evalkit import Grader, InputError, Model, dry_run, rescore, run
from evalkit.cli.report import report
from evalkit.explorer.sample import SamplePages
from evalkit.store.rows import Key

both_protocols = pytest.mark.parametrize("name", ["anthropic:m", "openai:m"])
# A step costs 0.5, and could cost 1.
PRICED = {"agent": True, "max_tokens": 100, "input_price": 0, "output_price": 10_000}


def results_in(body):
    """What the tool answered, in either protocol."""
    blocks = [block for one in body["messages"] if isinstance(one["content"], list) for block in one["content"]]
    return [
        one["content"]
        for one in (*body["messages"], *blocks)
        if "tool" in (one.get("role"), one.get("type", "")[:4]) and "content" in one
    ]


@both_protocols
def test_an_agent_fails_reads_the_diagnostics_and_passes(server, go, core, tmp_path, name):
    task = core["p2_max"]

    def respond(body):
        told = results_in(body)
        return verifying(
            task.source if told and "line 3: this is the postcondition" in told[-1] else task.text, reasoning="hm"
        )

    server.respond = respond
    done = go(Model(name, **PRICED), turns=4)
    for one in (done, rescore(done, out=tmp_path / "again")):
        columns = ["strict", "steps", "turns", "output_tokens", "cost"]
        assert one.verdicts()[columns].to_numpy().tolist() == [[True, 2, 1, 100, 1.0]]
        transcript = one.replies()["transcript"][0]
        assert [one["content"].split("\n")[0] for one in transcript] == ["", "POSTCONDITION_FAIL", "", "FULL_SUCCESS"]
    assert ("invariant" in json.dumps(server.calls[1].body["messages"][2:]), len(server.calls)) == (False, 2)
    page = SamplePages(done).html(Key("p2_max", name, "base", 0))
    assert all(words in page for words in ("Steps (2)", "sent to the verifier", "POSTCONDITION_FAIL", "cost"))
    assert "2.0 200 100 1 1" in " ".join(report([done], ["model"]).split())


def test_anthropic_gets_its_thinking_back_signed_and_a_mark_for_its_cache(server, go):
    server.script.append(verifying("x", reasoning="hm"))
    done = go(Model("anthropic:m", agent=True, input_price=1e6, output_price=0, cached_input_price=1e5))
    _, said, told = server.calls[1].body["messages"]
    assert said["content"] == [
        {"type": "thinking", "thinking": "hm", "signature": "signed hm"},
        {"type": "tool_use", "id": "toolu_2", "name": "verify", "input": {"program": "x"}},
    ]
    assert [json.dumps(call.body).count("cache_control") for call in server.calls] == [1, 1]
    assert (told["content"][0]["tool_use_id"], "cache_control" in told["content"][0]) == ("toolu_2", True)
    assert done.verdicts()["cost"].tolist() == [2 * (70 + 3)]


def test_what_is_written_to_the_cache_costs_more(server, go):
    whole = message([{"type": "text", "text": "No."}], "end_turn", 0)
    server.script.append(
        Raw(whole | {"usage": {"input_tokens": 10, "cache_creation_input_tokens": 100, "output_tokens": 1}})
    )
    assert go(Model("anthropic:m", agent=True, input_price=1e6, output_price=0)).verdicts()["cost"].tolist() == [135]


def test_a_chat_server_gets_its_reasoning_and_signatures_back(server, go):
    calls = [
        {"id": name, "function": {"name": "verify", "arguments": "{}"}, "extra_content": {"s": name}} for name in "ab"
    ]
    pieces = [
        {"reasoning_content": "h"},
        {"reasoning_content": "m"},
        *({"tool_calls": [call | {"index": 0}]} for call in calls),
    ]
    usage = {"prompt_tokens": 100, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 90}}
    server.script.append(Raw((*({"choices": [{"delta": piece}]} for piece in pieces), completion(None, usage=usage))))
    done = go(Model("deepseek:m", agent=True, input_price=1e6, output_price=0, cached_input_price=0))
    _, said, *told = server.calls[1].body["messages"]
    assert said == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "hm",
        "tool_calls": [call | {"type": "function"} for call in calls],
    }
    assert ([one["tool_call_id"] for one in told], done.verdicts()["cost"].tolist()) == (["a", "b"], [110])


def test_an_agent_through_the_responses_api(server, go, core, monkeypatch):
    def response(program):
        call = {
            "type": "function_call",
            "call_id": "c",
            "name": "verify",
            "arguments": json.dumps({"program": program}),
        }
        return {"status": "completed", "output": [{"type": "reasoning", "encrypted_content": "sealed"}, call]}

    server.script.extend(
        Raw(({"type": "response.completed", "response": response(one)},)) for one in ("x", core["p2_max"].source)
    )
    assert go(Model(f"openai:m@{server.url}/responses", agent=True)).verdicts()["passed"].all()
    _, *items, result = server.calls[1].body["input"]
    assert (items, result["type"], result["call_id"]) == (response("x")["output"], "function_call_output", "c")


@both_protocols
def test_parallel_malformed_and_unknown_calls(server, go, core, name):
    odd = (
        ("run", "{}"),
        ("verify", '{"program": "meth'),
        ("verify", '{"program": 7}'),
        *verifying(core["p2_max"].text).calls,
    )
    fence = f"```dafny\n{core['p2_max'].source}```"
    server.script.extend([Answer("", calls=odd), verifying("method {", fence, "lemma Later() ensures false {}")])
    done = go(Model(name, agent=True))
    starts = ['There is no tool "run"', "The arguments must", "The arguments must", "POSTCONDITION_FAIL"]
    assert [told.startswith(start) for told, start in zip(results_in(server.calls[1].body), starts, strict=True)] == [
        True
    ] * 4
    assert '"meth' not in json.dumps(server.calls[1].body["messages"][1]).replace('"method', "")
    assert (done.verdicts()["strict"].tolist(), len(server.calls)) == ([True], 2)


@pytest.mark.parametrize(
    ("last_words", "category"),
    [
        ("I give up.", "POSTCONDITION_FAIL"),
        ("It needs\n```\ninvariant more\n```", "POSTCONDITION_FAIL"),
        (None, "FULL_SUCCESS"),
    ],
)
def test_the_verdict_is_that_of_the_final_program(server, go, core, last_words, category):
    server.script.extend(
        [verifying(core["p2_max"].text), Answer(last_words or f"```dafny\n{core['p2_max'].source}```")]
    )
    assert go(Model("openai:m", agent=True)).verdicts()["category"].tolist() == [category]


@pytest.mark.parametrize(("limit", "value"), [("max_steps", 3), ("max_total_tokens", 301), ("max_cost", 1.2)])
def test_a_limit_ends_the_sample_with_its_last_program(server, go, core, limit, value):
    server.respond = lambda body: verifying(core["p2_max"].text)
    verdicts = go(Model("openai:m", **PRICED, **{limit: value})).verdicts()
    assert verdicts[["category", "stop_reason", "steps"]].to_numpy().tolist() == [["POSTCONDITION_FAIL", limit, 3]]


def test_the_limits_are_for_a_whole_sample_and_the_window_ends_it_too(server, go, tmp_path):
    server.respond = lambda body: verifying("x")
    go(Model("openai:m", agent=True, max_steps=2), job="code+spec")
    assert len(server.calls) == 2
    server.script.extend([verifying("x"), Failure(400, "prompt is too long")])
    assert go(Model("openai:m", agent=True), out=tmp_path / "b").verdicts()["stop_reason"].tolist() == [
        "context_window"
    ]


def test_the_budget_and_an_outage_stop_an_agent_between_steps_and_it_goes_on_from_there(server, go, core):
    model = Model("openai:m", **PRICED, max_steps=5)
    assert go(model, call=dry_run).table.loc["openai:m", ["calls", "cost"]].tolist() == [5, 5.0]
    server.respond = lambda body: verifying(core["p2_max"].text)
    stopped = go(model, budget=1.7)
    assert "with 1 spent" in stopped.stopped
    columns = ["category", "steps", "cost", "is_agent"]
    assert stopped.verdicts()[columns].to_numpy().tolist() == [["GENERATION_ERROR", 2, 1, True]]
    assert go(model, call=dry_run).table["calls"].tolist() == [3]
    with pytest.raises(InputError, match="max_steps of model"):
        go(Model("openai:m", **PRICED))
    server.script.extend([verifying("x"), Failure(400, "flagged")])
    assert go(model, budget=3.2).verdicts()[columns].to_numpy().tolist() == [["GENERATION_ERROR", 3, 1.5, True]]
    done = go(model)
    assert len(rows(done.folder, "verdicts.jsonl")) == 1
    assert (done.stopped, done.verdicts()["cost"].tolist(), len(server.calls)) == (None, [2.5], 6)
    replaced = go(Model("openai:m", **PRICED, max_steps=1), replace=["openai:m"], budget=9)
    assert [len(rows(replaced.folder / part, "steps.jsonl")) for part in (".", "replaced/1")] == [1, 5]


@both_protocols
def test_killed_at_each_step_it_pays_twice_only_for_the_call_in_flight(server, python, core, tmp_path, name):
    task, stalled, seen = core["p2_max"], threading.Semaphore(0), []

    def respond(body):
        seen.append(step := len(results_in(body)))
        if seen.count(step) == 1:
            stalled.release()
            return Stall()
        return verifying(task.source if step == 2 else task.text + f"// {step}", reasoning=f"thought {step}")

    server.respond = respond
    command = [
        "-m",
        "evalkit",
        "run",
        "--suite",
        "core",
        "--problems",
        "p2_max",
        "--models",
        name,
        "--agent",
        "--out",
        tmp_path,
    ]
    for _ in range(3):
        process = python(*command, stderr=subprocess.DEVNULL)
        assert stalled.acquire(timeout=120)
        process.kill()
        process.wait()
    assert run(out=tmp_path).verdicts()[["passed", "steps"]].to_numpy().tolist() == [[True, 3]]
    assert seen == [0, 0, 1, 1, 2, 2]
    assert [call.body for call in server.calls[::2]] == [call.body for call in server.calls[1::2]]


def test_a_proof_that_runs_out_is_told_the_limit_and_what_it_used(server, go, core):
    server.script.append(verifying(core["p2_max"].source))
    go(Model("openai:m", agent=True), grader=Grader(rlimit=5000))
    assert results_in(server.calls[1].body)[0].endswith("The limit for one proof: 5,000.")


@pytest.mark.parametrize(
    ("job", "sent", "told"),
    [
        ("code", "def half (n : Nat) : Nat := n", "it fails a test"),
        (
            "spec",
            "def half_precond (n : Nat) : Prop := True\ndef half_postcond (n result : Nat) : Prop := result = n",
            "is refuted",
        ),
    ],
)
def test_the_tool_shows_no_hidden_test_and_no_reference(server, tmp_path, half, job, sent, told):
    server.script.append(verifying(sent))
    run([half(job)], [Model("openai:m", agent=True)], out=tmp_path, progress=False)
    (result,) = results_in(server.calls[1].body)
    assert (told in result, "n = " in result, "n / 2" in json.dumps(server.calls[1].body)) == (True, False, False), (
        result
    )


@pytest.mark.parametrize("words", ["{}", "```dafny\n{}```\nCheck it:\n```sh\ndafny verify\n```"])
def test_last_words_are_read_as_any_reply_is(server, go, core, words):
    server.script.extend([verifying(core["p2_max"].text), Answer(words.format(core["p2_max"].source))])
    assert go(Model("openai:m", agent=True)).verdicts()["strict"].tolist() == [True]


def test_anthropic_is_not_sent_back_what_it_refuses(server, go):
    call = {"type": "tool_use", "id": "t", "name": "verify", "input": {"program": "\ud83d"}}
    server.script.append(Raw(message([{"type": "text", "text": "\n\n"}, call], "tool_use", 0)))
    go(Model("anthropic:m", agent=True))
    assert server.calls[1].body["messages"][1]["content"] == [call | {"input": {"program": "?"}}]


TWO = "function F(n: nat): nat { if n == 0 then 0 else F(n - 1) + 1 }\nclass C { lemma A(n: nat) ensures F(n) == n {} }\nlemma B(n: nat) ensures F(n) >= n {}"
OPAQUE = TWO.replace("function F", "opaque function F")
HELPER = "lemma H(n: nat) ensures F(n) == n { %s }"
LEAN = "theorem a (n : Nat) : n + 0 = n := by sorry\n\ntheorem b (n : Nat) : 0 + n = n := by sorry\n"


@pytest.mark.parametrize(
    ("file", "text", "sent"),
    [
        ("t.dfy", OPAQUE, [
            "lemma Dead() ensures false {}\n" + HELPER % "" + "\nlemma B(n: nat) ensures F(n) >= n { Dead(); H(n); }",
            "lemma A(n: nat) ensures F(n) == n { H(n); }",
            "lemma H(n: nat) ensures F(n) == n { oops",
            "lemma B(n: nat) ensures F(n) >= n { H(n); }",
            HELPER % "reveal F(); if n > 0 { H(n - 1); }",
        ]),
        ("t.lean", LEAN, [
            "theorem h (n : Nat) : 0 + n = n := by fail\ntheorem b (n : Nat) : 0 + n = n := h n",
            "theorem a (n : Nat) : n + 0 = n := rfl",
            "theorem g (n : Nat) : 0 + n = n := Nat.zero_add n\ntheorem h (n : Nat) : 0 + n = n := g n",
        ]),
    ],
    ids=["dafny", "lean"],
)  # fmt: skip
def test_only_the_changed_declarations_need_be_sent(server, tmp_path, file, text, sent):
    (tmp_path / file).write_text(text)
    server.script.extend(map(verifying, sent))
    done = run(tmp_path / file, [Model("openai:m", agent=True)], out=tmp_path / "run", progress=False)
    assert done.verdicts()[["strict", "steps"]].to_numpy().tolist() == [[True, len(sent)]], results_in(
        server.calls[-1].body
    )


def test_marked_sections_can_be_sent_apart(server, tmp_path, half):
    def section(name, text):
        return f"-- !benchmark @start {name}\n{text}\n-- !benchmark @end {name}\n"

    wrong, right = (f"def helper (n : Nat) : Nat := {body}" for body in ("n", "n / 2"))
    server.script.extend(
        map(verifying, [section("code_aux", wrong) + section("code", "  helper n"), section("code_aux", right)])
    )
    verdicts = run([half("code")], [Model("openai:m", agent=True)], out=tmp_path, progress=False).verdicts()
    assert verdicts[["passed", "steps"]].to_numpy().tolist() == [[True, 2]]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"max_steps": 3}, "set agent too"),
        ({"agent": True, "max_cost": 1}, "max_cost needs input_price"),
        ({"model": "anthropic:m", "agent": True, "batch": True}, "cannot run in batches"),
        ({"time_limit": 9}, "a setting for a command"),
        ({"model": "command:true", "agent": True}, "a setting for a provider's model"),
    ],
)
def test_settings_that_do_not_go_together(go, given, cause):
    with pytest.raises(InputError, match=cause):
        go({"model": "openai:m"} | given)
