"""Where real services differ from one another. Each body is scripted after that service's documentation."""

import json

import pytest
from loopback import Answer, Failure, Raw, Stall, completion, message, rows

from evalkit import InputError, Model

SENT = ("model", "messages", "stream", "stream_options")


def chunk(content=None, stop=None, **more):
    return {"choices": [{"delta": {"content": content}, "finish_reason": stop}], **more}


def settings(call):
    return {name: value for name, value in call.body.items() if name not in SENT}


def billed_calls(done):
    """Those that have no reply, and count against a budget."""
    noted = rows(done, "calls.jsonl")
    settled = {row["id"] for row in noted if row.get("free")} | {row["call"] for row in rows(done, "replies.jsonl")}
    return len({row["id"] for row in noted} - settled)


def test_geminis_thinking_is_paid_for(server, go):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 200}
    server.respond = lambda body: Raw((chunk("No.", "stop", usage=usage),))
    done = go(Model("openai:m", max_tokens=100, input_price=0, output_price=2500), k=20, budget=1)
    assert (done.verdicts()["output_tokens"].tolist(), done.verdicts()["cost"].sum()) == ([100] * 4, 1)


@pytest.mark.parametrize(
    ("name", "thinking", "sent"),
    [
        ("claude-opus-5", None, {"max_tokens": 64000, "thinking": {"type": "adaptive", "display": "summarized"}}),
        ("claude-opus-4-8", None, {"max_tokens": 64000}),
        ("claude-opus-4-7", True, {"max_tokens": 64000, "thinking": {"type": "adaptive", "display": "summarized"}}),
        ("claude-haiku-4-5-20251001", True, {"max_tokens": 64000, "thinking": {"type": "enabled", "budget_tokens": 32000}}),
        ("claude-opus-4-1", None, {"max_tokens": 32000}),
        ("claude-opus-4-20250514", None, {"max_tokens": 32000}),
        ("claude-3-5-haiku-latest", None, {"max_tokens": 8192}),
        ("claude-3-haiku-20240307", None, {"max_tokens": 4096}),
    ],
)  # fmt: skip
@pytest.mark.filterwarnings("ignore:The model .* is deprecated")
def test_each_claude_gets_its_own_limit_and_way_of_thinking(server, go, name, thinking, sent):
    go(Model(f"anthropic:{name}", thinking=thinking))
    assert settings(server.calls[0]) == sent


def test_a_flag_passes_over_a_model_that_rejects_it(server, cli, tmp_path, caplog):
    models = ["anthropic:claude-haiku-4-5", "anthropic:claude-opus-4-8"]
    command = ["run", "--suite", "core", "--problems", "p1_abs", "--models", *models, "--effort", "low"]
    for _ in range(2):
        assert cli(*command, "--temperature", 0, "--out", tmp_path)[0] == 0
    sent = {call.body["model"]: sorted(settings(call)) for call in server.calls}
    assert sent == {
        "claude-haiku-4-5": ["max_tokens", "temperature"],
        "claude-opus-4-8": ["max_tokens", "output_config"],
    }
    stored = json.loads((tmp_path / "run.json").read_text())["parameters"]["models"]
    assert ("effort" in stored[models[0]], "claude-opus-4-8 takes no temperature" in caplog.text) == (False, True)


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (Raw({"error": {"type": "rate_limit_error", "message": "capped", "details": {"error_code": "enforced_spend_limit_reached"}}}, 429), "limit on spending"),
        (Failure(400, "anthropic-workspace-id is required", "invalid_request_error"), "ANTHROPIC_CUSTOM_HEADERS"),
    ],
)  # fmt: skip
def test_anthropics_refusals_of_an_account_stop_the_run(server, go, failure, advice):
    server.respond = lambda body: failure
    with pytest.raises(InputError, match=advice):
        go("anthropic:m", k=9, concurrency=1)
    assert len(server.calls) == 1


def test_the_workspace_header_is_sent(server, go, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: w1")
    go("anthropic:m")
    assert server.calls[0].headers["anthropic-workspace-id"] == "w1"


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_streaming_can_be_turned_off(server, go, provider):
    done = go(Model(f"{provider}:m", stream=False))
    assert (server.calls[0].body["stream"], "stream_options" in server.calls[0].body) == (False, False)
    assert done.replies()[["text", "stop_reason", "output_tokens"]].to_numpy().tolist() == [
        ["No idea.", "end_turn", 50]
    ]


def test_an_organisation_that_may_not_stream_gets_its_replies_whole(server, go):
    refusal = Raw({"error": {"message": "Your organization must be verified.", "param": "stream"}}, 400)
    server.respond = lambda body: refusal if body["stream"] else Answer()
    assert len(go("openai:m", k=3, concurrency=1).replies()) == 3
    assert [call.body["stream"] for call in server.calls] == [True, False, False, False]


@pytest.mark.parametrize("stream", [True, False])
def test_a_model_that_only_the_responses_api_serves(server, go, stream):
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Half"}]},
    ]
    usage, details = {"input_tokens": 7, "output_tokens": 9}, {"reason": "max_output_tokens"}
    whole = {"status": "incomplete", "incomplete_details": details, "output": output, "usage": usage, "error": None}
    events = (
        {"type": "response.output_text.delta", "delta": "Half"},
        {"type": "response.incomplete", "response": whole},
    )
    server.script.extend(
        [Failure(404, "This model is only supported in v1/responses"), Raw(events if stream else whole)]
    )
    (reply,) = go(Model("openai:m", effort="low", max_tokens=9, stream=stream)).replies().to_dict("records")
    assert [reply[name] for name in ("text", "reasoning", "stop_reason", "output_tokens")] == [
        "Half",
        "hm",
        "max_tokens",
        9,
    ]
    asked = {"input": reply["messages"], "reasoning": {"effort": "low"}, "max_output_tokens": 9, "store": False}
    assert (server.calls[1].path, settings(server.calls[1])) == ("/openai/responses", asked)


def test_azures_address_as_its_portal_gives_it(server, go, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "azure-key")
    path = "/openai/deployments/d/chat/completions?api-version=2025-01-01-preview"
    go(Model(f"openai:d@{server.url}{path}", key_variable="AZURE_KEY"))
    assert (server.calls[0].path, server.calls[0].headers["api-key"]) == (path, "azure-key")


def test_openrouters_flagged_prompt_fails_alone_and_its_402_may_pass(server, go):
    flagged = {"error": {"code": 403, "message": "Refused", "metadata": {"reasons": ["x"], "flagged_input": "y"}}}
    server.script.extend([Raw(flagged, 403), Failure(402, headers={"retry-after": "0"})])
    done = go("openai:m", k=2, concurrency=1)
    assert (sorted(done.verdicts()["category"]), len(server.calls)) == (["EMPTY_OR_NO_CODE", "GENERATION_ERROR"], 3)


@pytest.mark.parametrize(("code", "calls"), [(400, 1), (502, 2)])
@pytest.mark.parametrize("has_begun", [False, True])
def test_an_error_in_a_stream_is_read_by_its_code_and_billed_only_if_the_model_had_begun(
    server, go, code, calls, has_begun
):
    error = {"error": {"code": code, "message": "Provider returned error", "metadata": {"raw": "the real cause"}}}
    server.respond = lambda body: Raw((chunk("So" if has_begun else ""), chunk("", "error") | error))
    done = go("openai:m", retries=1)
    assert (len(server.calls), billed_calls(done), "the real cause" in done.stopped) == (calls, calls * has_begun, True)


def test_mistrals_content_in_parts(server, go):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    server.script.append(Raw((chunk([thought]), chunk([{"type": "text", "text": "So"}]), chunk("\u2028.", "stop"))))
    assert go("openai:m").replies()[["reasoning", "text"]].to_numpy().tolist() == [["hm", "So\u2028."]]


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
@pytest.mark.parametrize(
    ("model", "body"),
    [
        ("openai:m", completion("Whole.", model="m-2026")),
        ("anthropic:m", message([{"type": "text", "text": "Whole."}], "end_turn", 50) | {"model": "m-2026"}),
    ],
)
def test_a_whole_reply_where_a_stream_was_asked_for(server, go, model, body, content_type):
    server.script.append(Raw(json.dumps(body, indent=2), content_type=content_type))
    found = go(model).replies()[["text", "output_tokens", "answered_by"]].to_numpy().tolist()
    assert (found, len(server.calls)) == ([["Whole.", 50, "m-2026"]], 1)


@pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])
def test_an_error_that_comes_with_status_200(server, go, model):
    server.script.extend([Raw("<html>Sign in</html>"), Raw({"error": {"message": "bad key", "code": 401}})])
    with pytest.raises(InputError, match="401: bad key"):
        go(model)
    assert len(server.calls) == 2


@pytest.mark.parametrize("provider", ["openai", "vllm"])
def test_ollama_is_sent_the_settings_that_it_knows(server, go, provider):
    server.respond = lambda body: Raw(
        (chunk(json.dumps(body.get("max_tokens")), "stop", system_fingerprint="fp_ollama"),)
    )
    done = go(Model(f"{provider}:m", max_tokens=9, thinking=False), k=2, concurrency=1)
    assert (done.replies()["text"].tolist(), len(server.calls)) == (["9", "9"], 3)
    assert settings(server.calls[-1]) == {"max_tokens": 9, "reasoning_effort": "none"}


def test_a_conversation_ends_where_ollama_drops_its_start(server, go):
    for read in (100, 190, 120):
        usage = {"prompt_tokens": read, "completion_tokens": 50}
        server.script.append(Raw((chunk("No.", "stop", usage=usage, system_fingerprint="fp_ollama"),)))
    assert go("vllm:m", turns=9).verdicts()["outgrown"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "stop"),
    [("analysisTry:\n{}assistantfinalNo.", None), ("{}[/THINK]No.", None), ("{}</think>No.", None), ("{}", "length")],
)
def test_a_draft_in_unparsed_reasoning_is_not_graded(server, go, core, text, stop):
    server.script.append(Answer(text.replace("{}", f"```dafny\n{core['p2_max'].source}```\n"), stop=stop))
    done = go(Model("vllm:m", thinking=True))
    assert (done.verdicts()["passed"].tolist(), "invariant" in done.replies()["reasoning"][0]) == ([False], True)


@pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])
@pytest.mark.parametrize("trickles", [False, True])
def test_a_call_that_never_ends_meets_its_deadline_and_is_billed(server, go, model, trickles):
    server.script.append(Stall(trickles))
    done = go(Model(model, deadline=0.5), retries=0)
    assert (done.verdicts()["category"].tolist(), billed_calls(done)) == (["GENERATION_ERROR"], 1)


def test_the_further_settings_are_sent_and_samples_get_seeds_of_their_own(server, cli, tmp_path):
    flags = ["--top-p", 0.5, "--seed", 7, "--system", "Be brief.", "--no-thinking", "--deadline", 60]
    extra = {"top_k": 3, "chat_template_kwargs": {"a": 1}, "stream_options": None}
    models = ["--models", "vllm:m", "--extra-body", json.dumps(extra)]
    assert cli("run", "--suite", "core", "--problems", "p1_abs", *models, *flags, "--out", tmp_path)[0] == 0
    assert cli("run", "--k", 2, "--out", tmp_path)[0] == 0
    template = {"enable_thinking": False, "thinking": False, "a": 1}
    assert list(map(settings, server.calls)) == [
        {"top_p": 0.5, "seed": seed, "top_k": 3, "chat_template_kwargs": template} for seed in (7, 8)
    ]
    body = server.calls[1].body
    assert (body["messages"][0], "stream_options" in body) == ({"role": "system", "content": "Be brief."}, False)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"extra_body": {"max_tokens": 9}}, 'cannot set "max_tokens"'),
        ({"extra_body": [1]}, "must be a mapping"),
        ({"top_p": 2}, "from 0 to 1"),
        ({"deadline": 0}, "deadline must be a positive"),
        ({"model": "anthropic:m", "seed": 1}, "takes no seed"),
    ],
)
def test_a_bad_setting_is_named(go, given, cause):
    with pytest.raises(InputError, match=cause):
        go({"model": "openai:m"} | given)


def test_a_providers_escape_codes_are_spelt_out(server, cli, tmp_path, caplog):
    server.script.extend([Failure(500, "\x1b[2Jone"), Failure(401, "\x9b2Jtwo")])
    _, out, err = cli("run", "--suite", "core", "--problems", "p1_abs", "--models", "openai:m", "--out", tmp_path)
    shown = out + err + "".join(caplog.messages)
    assert [text in shown for text in ("\x1b[2J", "\x9b", r"\x1b[2Jone", r"\x9b2Jtwo")] == [False, False, True, True]


@pytest.mark.parametrize(
    ("counts", "read"), [(("10", 5.0), [10, 5]), ((0, 0), [None, None]), (("many", -1), [None, None])]
)
def test_token_counts_that_are_odd_are_read_or_unknown(server, go, counts, read):
    usage = dict(zip(("prompt_tokens", "completion_tokens"), counts, strict=True))
    server.script.append(Raw(completion("No.", usage=usage)))
    (reply,) = rows(go(Model("openai:m", input_price=1, output_price=1)), "replies.jsonl")
    assert [reply["input_tokens"], reply["output_tokens"]] == read
