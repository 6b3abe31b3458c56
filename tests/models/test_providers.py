"""What is sent to each provider, and what is made of its answers and its failures."""

import json
import logging
import re
import subprocess
import traceback
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from loopback import KEYS, Answer, Failure, Server, rows

from evalkit import InputError, Model, rescore
from evalkit.models.endpoint import PROVIDERS
from evalkit.models.retries import Retrier

both_protocols = pytest.mark.parametrize("model", ["anthropic:m", "openai:m"])
ALL = {"effort": "low", "max_tokens": 2000, "temperature": 0}


def everything_in(folder):
    return "".join(path.read_text() for path in folder.iterdir())


@pytest.mark.parametrize(
    ("provider", "settings", "sent"),
    [
        ("anthropic", {}, {"max_tokens": 64000}),
        ("anthropic", {"thinking": False}, {"max_tokens": 64000, "thinking": {"type": "disabled"}}),
        ("anthropic", {"thinking": 1024, "max_tokens": 64000}, {"max_tokens": 64000, "thinking": {"type": "enabled", "budget_tokens": 1024}}),
        ("anthropic", ALL | {"thinking": True}, {"max_tokens": 2000, "temperature": 0, "thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": "low"}}),
        ("openai", {}, {}),
        ("openai", {"thinking": False}, {"reasoning_effort": "none"}),
        ("openai", ALL, {"max_completion_tokens": 2000, "temperature": 0, "reasoning_effort": "low"}),
        ("deepseek", {}, {}),
        ("deepseek", {"thinking": False, "max_tokens": 9}, {"max_tokens": 9, "thinking": {"type": "disabled"}}),
        ("vllm", {}, {}),
        ("vllm", {"thinking": False, "max_tokens": 9}, {"max_tokens": 9, "chat_template_kwargs": {"enable_thinking": False, "thinking": False}}),
    ],
)  # fmt: skip
def test_only_what_was_set_is_sent(server, go, core, provider, settings, sent):
    server.script.append(Answer(core["p2_max"].source, reasoning="Let me think."))
    done = go(Model(f"{provider}:m", **settings))
    ((_, headers, body),) = server.calls
    assert {name: body[name] for name in body.keys() - {"model", "messages", "stream", "stream_options"}} == sent
    assert [name for name, key in KEYS.items() if key in str(headers)] == [provider]
    (reply,) = rows(done, "replies.jsonl")
    assert (reply["text"], reply["reasoning"]) == (core["p2_max"].source, "Let me think.")
    columns = ["model", "passed", "stop_reason", "input_tokens", "output_tokens"]
    assert done.verdicts()[columns].to_numpy().tolist() == [[f"{provider}:m", True, "end_turn", 100, 50]]


def test_a_system_message_goes_where_anthropic_wants_it(server, go):
    go("anthropic:m", prompts=[lambda task: [{"role": role, "content": role} for role in ("system", "user")]])
    body = server.calls[0].body
    assert (body["system"], body["messages"]) == ("system", [{"role": "user", "content": "user"}])


@pytest.mark.parametrize(
    ("text", "answer"), [("<think>hm</think>\nSo.", "So."), ("hm</think>So.", "So."), ("<think>hm", "")]
)
def test_inline_reasoning_is_stored_apart(server, go, text, answer):
    server.script.append(Answer(text))
    assert go("vllm:m").replies()[["reasoning", "text"]].to_numpy().tolist() == [["hm", answer]]


@pytest.mark.parametrize(
    ("model", "limit", "refusal"),
    [
        ("anthropic:m", "max_tokens", Answer("", stop="refusal")),
        ("openai:m", "length", Answer("", refusal="I cannot.")),
        ("deepseek:m", "length", Answer("", stop="content_filter")),
    ],
)
def test_ways_of_not_answering_are_told_apart(server, go, tmp_path, model, limit, refusal):
    server.script.extend([Answer("", reasoning="First", stop=limit), refusal, Answer(" "), Answer("No idea.")])
    done = go(model, k=4)
    for run in (done, rescore(done, out=tmp_path / "again", progress=False)):
        found = {
            row.stop_reason: (row.category, run.verdict("p2_max", model, "base", row.sample).diagnostics[0].message)
            for row in run.verdicts().itertuples()
        }
        assert found == {
            "max_tokens": ("TRUNCATED", "the reply hit its token limit before its code was complete"),
            "refusal": ("EMPTY_OR_NO_CODE", "the model refused to answer"),
            "empty": ("EMPTY_OR_NO_CODE", "the answer is empty"),
            "end_turn": ("EMPTY_OR_NO_CODE", "no code declares anything of the task"),
        }


@both_protocols
def test_failures_are_retried_aloud_and_half_a_reply_is_never_kept(server, go, caplog, model):
    faults = [Failure(429), Failure(529), *(Answer("half a reply", fault=fault) for fault in ("cut", "eof", "event"))]
    server.script.extend([*faults, Answer("whole", fault="late")])
    assert go(model).replies()["text"].tolist() == ["whole"]
    assert re.findall(r"Retry (\d) of 5", caplog.text) == list("12345")
    assert len(server.calls) == 6


def test_a_reply_that_the_server_abandoned_is_retried(server, go):
    server.script.extend([Answer("half", stop="insufficient_system_resource"), Answer("whole")])
    assert go("deepseek:m").replies()["text"].tolist() == ["whole"]


@both_protocols
def test_retry_after_is_honoured(server, go, monkeypatch, model):
    waits = []
    monkeypatch.setattr(Retrier, "_sleep", lambda self, seconds: waits.append(seconds))
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=500), usegmt=True)
    headers = [{"retry-after": value} for value in ("90", "soon", date, "86400")]
    server.script.extend(Failure(429, headers=one) for one in [{"retry-after-ms": "1500"}, *headers])
    assert go(model).verdicts()["category"].tolist() == ["GENERATION_ERROR"]
    assert waits == [1.5, 90, 0, pytest.approx(400, abs=100)]


@both_protocols
@pytest.mark.parametrize(("failure", "calls"), [(Failure(500), 3), (Failure(400, "prompt is too long"), 1)])
def test_what_still_fails_is_tried_again_on_resume(server, go, model, failure, calls):
    server.script.extend([failure] * calls)
    done = go(model, retries=2)
    assert (len(server.calls), [row["category"] for row in rows(done, "verdicts.jsonl")]) == (
        calls,
        ["GENERATION_ERROR"],
    )
    assert failure.message in done.verdict("p2_max", model, "base").diagnostics[0].message
    assert [row["category"] for row in rows(go(model), "verdicts.jsonl")] == ["EMPTY_OR_NO_CODE"]


@both_protocols
@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Failure(401, "invalid key"), r"HTTP 401: invalid key\. Check \w+_API_KEY"),
        (Failure(404, "model: m"), "Check the model's name"),
        (Failure(400, "Model Not Exist"), "Model Not Exist"),
        (Failure(400, "temperature is deprecated"), "temperature is deprecated"),
        (Failure(429, "no quota", "insufficient_quota"), "balance"),
    ],
)
def test_a_rejection_stops_the_run_at_once(server, go, model, failure, message):
    server.respond = lambda body: failure
    with pytest.raises(InputError, match=message):
        go(model, k=50, concurrency=1)
    assert len(server.calls) == 1


def test_a_misspelt_model_leaves_no_trace(server, go):
    go("none")
    server.script.extend([Failure(500), Failure(404)])
    with pytest.raises(InputError):
        go("none", "openai:typo", k=2, retries=0, concurrency=1)
    done = go("none", "openai:m", k=2)
    assert list(done.parameters["models"]) == ["none", "openai:m"]
    assert done.verdicts()["model"].tolist() == ["none", "none", "openai:m", "openai:m"]


def test_a_missing_key_is_found_before_anything_is_written(server, go, tmp_path, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    with pytest.raises(InputError, match="set DEEPSEEK_API_KEY"):
        go("openai:m", "deepseek:m")
    assert (server.calls, list(tmp_path.iterdir())) == ([], [])


def test_a_finished_run_needs_no_key(go, monkeypatch):
    go("openai:m")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert len(go("openai:m").verdicts()) == 1


def test_openais_variables_reach_no_other_provider(server, go, monkeypatch):
    monkeypatch.delenv("VLLM_API_KEY")
    monkeypatch.setenv("OPENAI_ORG_ID", "openai-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "openai-project")
    go("openai:m", "deepseek:m", "vllm:m")
    sent = {
        path.split("/")[1]: (
            headers["authorization"],
            headers.get("openai-organization"),
            headers.get("openai-project"),
        )
        for path, headers, _ in server.calls
    }
    assert sent == {
        "openai": (f"Bearer {KEYS['openai']}", "openai-org", "openai-project"),
        "deepseek": (f"Bearer {KEYS['deepseek']}", None, None),
        "vllm": ("Bearer EMPTY", None, None),
    }


def test_another_providers_address_is_refused(server, go, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "deepseek", PROVIDERS["deepseek"]._replace(address=server.url))
    with pytest.raises(InputError, match="OPENAI_BASE_URL is deepseek's"):
        go("openai:m")
    assert server.calls == []


@both_protocols
def test_a_redirect_is_not_followed(server, go, model):
    with Server() as elsewhere:
        server.script.append(Failure(307, headers={"location": f"{elsewhere.url}/v1/messages"}))
        with pytest.raises(InputError, match="redirects"):
            go(model)
        assert elsewhere.calls == []


@pytest.mark.parametrize("provider", ["anthropic", "vllm"])
def test_no_secret_reaches_a_file_a_message_or_a_log(server, go, tmp_path, caplog, capsys, provider):
    for logger in (None, "anthropic", "openai", "httpx", "httpx2"):
        caplog.set_level(logging.DEBUG, logger)
    login = b64encode(b"alice:hunter2pass").decode()
    echo = f"you sent {KEYS[provider]}, sk-abc****wxyz and Basic {login}, which is hunter2pass"
    server.script.extend([Failure(500, echo), Failure(500, echo), Answer(), Failure(401, echo)])
    model = Model(f"{provider}:m@{server.url.replace('://', '://alice:hunter2pass@')}")
    with pytest.raises(InputError) as stop:
        go(model, k=3, retries=1, concurrency=1)
    seen = [everything_in(tmp_path / "run"), "".join(traceback.format_exception(stop.value)), caplog.text]
    assert all("you sent [hidden]" in text for text in seen)
    assert not re.search(f"{KEYS[provider]}|hunter2|alice|wxyz|{login}", str([*seen, model, capsys.readouterr()]))
    assert (model.label, server.calls[0].headers["authorization"]) == (f"{provider}:m", f"Basic {login}")


def test_a_functions_error_is_scrubbed_too(go):
    def mine(messages):
        raise ValueError(f"bad key {KEYS['openai']}")

    assert go(mine).verdict("p2_max", "mine", "base").diagnostics[0].message == "ValueError: bad key [hidden]"


def test_settings_are_fixed_once_answered_but_a_server_may_move(server, go, caplog):
    go(Model(f"vllm:m@{server.url}/old", temperature=0.5))
    with pytest.raises(InputError, match=r'temperature of model "vllm:m" was 0\.5 and is now unset'):
        go(f"vllm:m@{server.url}/old")
    done = go(Model(f"vllm:m@{server.url}/new", temperature=0.5), k=2)
    assert done.parameters["models"]["vllm:m"]["address"] == f"{server.url}/new"
    assert f"was at {server.url}/old" in caplog.text


def test_flags_reach_providers_only_and_the_folder_remembers_them(server, cli, tmp_path):
    models = ["none", "anthropic:m", json.dumps({"model": "anthropic:m", "label": "on", "thinking": True})]
    assert (
        cli("run", "--suite", "core", "--problems", "p2_max", "--models", *models, "--no-thinking", "--out", tmp_path)[
            0
        ]
        == 0
    )
    assert cli("run", "--k", 2, "--out", tmp_path)[0] == 0
    assert sorted(call.body["thinking"]["type"] for call in server.calls) == ["adaptive"] * 2 + ["disabled"] * 2
    status, _, err = cli("run", "--thinking", "--out", tmp_path)
    assert (status, 'thinking of model "anthropic:m" was False and is now True' in err) == (2, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "antropic:m"}, 'Did you mean "anthropic:m"'),
        ({"model": "openai:"}, 'no model "openai:"'),
        ({"model": "vlm:m@http://me:hunter2@127.0.0.1"}, 'Did you mean "vllm:m"'),
        ({"model": "vllm:m@me:hunter2@127.0.0.1"}, "is not a URL"),
        ({"model": "vllm:m@http://127.0.0.1/v1?key=hunter2"}, "A key belongs in VLLM_API_KEY"),
        ({"model": "openai:m", "temprature": 1}, 'Did you mean "temperature"'),
        ({"model": "openai:m", "temperature": "hot"}, "must be a number"),
        ({"model": "openai:m", "thinking": "off"}, "must be true, false"),
        ({"model": "openai:m", "max_tokens": 0}, "max_tokens must be a positive"),
        ({"model": "openai:m", "batch": True}, "only anthropic"),
        ({"model": "openai:m", "input_price": 1}, "both input_price and output_price"),
        ({"model": "anthropic:m", "thinking": 70_000}, "below max_tokens"),
        ({"model": "oracle", "thinking": False}, "a setting for a provider's model"),
    ],
)
def test_a_bad_model_is_named_before_any_call(go, settings, message):
    with pytest.raises(InputError, match=message) as refusal:
        go(settings)
    assert "hunter2" not in str(refusal.value)


def test_no_sdk_is_loaded_until_it_is_used(python):
    code = "import sys, evalkit.cli.commands; from evalkit import *; Model('openai:m'); print({'openai', 'anthropic'} & {*sys.modules})"
    assert python("-c", code, stdout=subprocess.PIPE).communicate()[0] == "set()\n"
