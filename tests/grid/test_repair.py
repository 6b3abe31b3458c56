import re

import pytest
from loopback import Answer, Failure, rows

from evalkit import Model, rescore, stats


def test_messages_point_at_the_models_own_lines_and_every_turn_is_kept(server, go, core, tmp_path):
    proof = core["p2_max"].source
    wrong = [re.sub(r"\n{\n", f"\n{{\n\n  {line}\n", proof, count=1) for line in ("assume   false;", "assert 1 ==  2;")]
    texts = [f"Here it is.\n\n```dafny\n{code}```" for code in (*wrong, proof)]
    server.script.extend([Answer(texts[0], reasoning="private"), Answer(texts[1]), Failure(500)])
    assert go("anthropic:m", turns=4, retries=0).verdicts()["category"].tolist()[2] == "GENERATION_ERROR"
    server.script.append(Answer(texts[2]))
    done = go("anthropic:m")
    categories = ["UNSOUND", "ASSERTION_FAIL", "FULL_SUCCESS"]
    assert (done.verdicts()["category"].tolist(), len(server.calls)) == (categories, 4)
    sent = [message["content"] for message in server.calls[-1].body["messages"]]
    assert sent[1::2] == texts[:2]
    for text, feedback, word in zip(texts, sent[2::2], ("assume", "assert"), strict=False):
        number, quoted = re.search(r"line (\d+): .*\n +(.*)", feedback).groups()
        assert (text.split("\n")[int(number) - 1].strip(), quoted.startswith(word)) == (quoted, True)
    assert rescore(done, out=tmp_path / "again").verdicts()["category"].tolist() == categories


def test_more_turns_extend_a_run_and_baselines_are_asked_once(server, go):
    go("openai:m", "none", turns=2)
    done = go("openai:m", "none", turns=64)
    assert done.verdicts().groupby("model").size().to_dict() == {"none": 1, "openai:m": 64}
    assert (len(server.calls), len(done.replies()["messages"].iloc[-1])) == (64, 127)


def test_strict_repair_goes_on_until_the_code_is_unchanged(server, go, core):
    proof = core["p2_max"].source
    server.script.extend([Answer(proof.replace("{\n", "{\n  var unused := 0;\n", 1)), Answer(proof)])
    assert go("openai:m", turns=4, strict=True).verdicts()["strict"].tolist() == [False, True]
    assert "BODY_CHANGED" in server.calls[1].body["messages"][-1]["content"]


TOO_LONG = [
    Failure(400, "prompt is too long: 201 tokens > 200 maximum"),
    Failure(400, "input length and `max_tokens` exceed context limit: 150 + 64 > 200"),
    Failure(400, "'max_tokens' is too large: 90. This model's maximum context length is 100 tokens"),
    Failure(400, "max_tokens must be at least 1, got -12."),
    Failure(400, "The input token count (201) exceeds the maximum number of tokens allowed (200)."),
    Failure(400, "This model's maximum prompt length is 200 but the request contains 201 tokens."),
    Failure(400, "Invalid request: Your request exceeded model token limit: 200"),
    Failure(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 200"),
]


@pytest.mark.parametrize(
    ("model", "failure"), [*(("vllm:m", one) for one in TOO_LONG), (Model("anthropic:m", batch=True), TOO_LONG[0])]
)
def test_a_conversation_that_outgrows_the_context_window_ends_with_its_last_verdict(
    server, go, core, tmp_path, model, failure
):
    server.script.extend([Answer(core["p2_max"].text), failure])
    go(model, turns=4)
    done = go(model, turns=8)
    assert (done.stopped, len(server.calls), len(rows(done, "verdicts.jsonl"))) == (None, 2, 1)
    for run in (done, rescore(done, out=tmp_path / "again")):
        assert run.verdicts()[["category", "outgrown"]].to_numpy().tolist() == [["POSTCONDITION_FAIL", True]]
        assert stats.pass_rates(run.verdicts())[["rate_max", "undecided", "cut_off"]].to_numpy().tolist() == [[0, 0, 0]]


def test_an_overflow_that_was_stored_as_a_failed_call_is_settled_by_a_resume(server, go):
    server.script.extend([Answer(), Failure(500), TOO_LONG[0]])
    assert go("vllm:m", turns=4, retries=0).verdicts()["category"].tolist()[1] == "GENERATION_ERROR"
    assert go("vllm:m").verdicts()["category"].tolist() == ["EMPTY_OR_NO_CODE"]


def test_a_stage_that_outgrows_the_window_keeps_the_reply_that_another_stage_paid_for(server, go, core, tmp_path):
    server.script.extend([Answer(), Answer(), Answer(core["p1_abs"].source), TOO_LONG[0]])
    go("vllm:m", turns=4, job="code+spec", problems=["p1_abs"])
    done = go("vllm:m", problems=["p1_abs"])
    for run in (done, rescore(done, out=tmp_path / "again")):
        last = run.verdicts()[["turn", "code_category", "spec_category", "unfinished"]].to_numpy().tolist()[-1]
        assert (last, len(server.calls)) == ([1, "FULL_SUCCESS", "EMPTY_OR_NO_CODE", False], 4)


@pytest.mark.parametrize(
    "failure", [Failure(413, "Request too large on tokens per minute"), Failure(400, "It took too long to respond")]
)
def test_an_error_that_only_sounds_like_an_overflow_leaves_the_sample_undecided(server, go, failure):
    server.script.extend([Answer(), failure])
    assert go("vllm:m", turns=2).verdicts()["category"].tolist()[-1] == "GENERATION_ERROR"
