"""Files of replies as people have them. Each gets the right result, or a refusal that names the cause."""

import gzip
import json

import pandas as pd
import pytest
from loopback import completion, message

from evalkit import InputError, Run, rescore, stats


@pytest.fixture
def right(core):
    return f"Voilà:\n```dafny\n{core['p2_max'].source}```"


@pytest.fixture
def grade(tmp_path, jsonl):
    """Save rows under a name, in the form that it implies, and rescore them."""

    def save_and_grade(name, rows):
        path = tmp_path / name
        if isinstance(rows, bytes):
            path.write_bytes(rows)
        elif path.suffix == ".jsonl":
            jsonl(path, rows)
        else:
            writer = {".csv": "to_csv", ".gz": "to_csv", ".parquet": "to_parquet", ".xlsx": "to_excel"}[path.suffix]
            getattr(pd.DataFrame(rows), writer)(path)
        return rescore(path, suite="core", out=tmp_path / "out", progress=False).verdicts()

    return save_and_grade


def scores(verdicts, *columns):
    return verdicts[[*columns, "category"]].to_numpy().tolist()


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv", "r.csv.gz", "r.parquet", "r.xlsx"])
@pytest.mark.parametrize(("task", "text"), [("task", "text"), ("task_id", "completion")])
def test_every_kind_of_table_reads_alike_and_a_missing_reply_is_no_failure(grade, right, name, task, text):
    verdicts = grade(name, [{task: "p2_max", text: one} for one in (right, "no idea", None)])
    assert scores(verdicts, "model") == [
        ["r", kind] for kind in ("FULL_SUCCESS", "EMPTY_OR_NO_CODE", "GENERATION_ERROR")
    ]


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv", "r.parquet", "r.xlsx"])
@pytest.mark.parametrize("in_parts", [False, True])
def test_the_reply_in_a_list_of_messages_is_the_last(grade, right, name, in_parts):
    def chat(*texts):
        contents = ([{"type": "text", "text": text}] if in_parts else text for text in texts)
        return [{"role": role, "content": one} for role, one in zip(("user", "assistant"), contents, strict=True)]

    rows = [{"task": "p2_max", "text": chat("Prove it.", right)}, {"task": "p2_max", "text": chat(right, "no")}]
    assert grade(name, rows)["passed"].tolist() == [True, False]


def test_an_empty_answer_is_the_models_own_if_the_file_says_that_it_finished(grade):
    assert scores(grade("r.csv", b"task,text,finish_reason,error\np2_max,,stop,False\n")) == [["EMPTY_OR_NO_CODE"]]


def test_nan_is_an_empty_cell(grade):
    assert scores(grade("r.jsonl", [{"task": "p2_max", "text": float("nan"), "sample": float("nan")}])) == [
        ["GENERATION_ERROR"]
    ]


def test_turns_with_no_sample_follow_the_file(grade, right):
    rows = [{"task": "p2_max", "turn": turn, "text": text} for turn, text in ((0, right), (0, "no idea"), (1, right))]
    assert stats.pass_rates(grade("r.jsonl", rows))[["n", "passed"]].to_numpy().tolist() == [[2, 2]]


@pytest.mark.parametrize("turns", [[(0, False), (0, True), (1, True)], [(0, False)] * 3 + [(1, True)] * 2])
def test_turns_that_cannot_be_told_apart_are_refused(grade, right, turns):
    with pytest.raises(InputError, match='Add a column "sample"'):
        grade("r.jsonl", [{"task": "p2_max", "turn": turn, "text": right if good else "no"} for turn, good in turns])


def test_model_name_keeps_models_apart(grade):
    assert grade("r.csv", b"task,model_name,llm_output\np2_max,a,x\np2_max,b,x\n")["model"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "r.csv",
            b"task,text,llm_output\np2_max,the prompt,a reply\n",
            'either "text" or "llm_output" may be the reply',
        ),
        ("r.csv", b"task,text,response\np2_max,the prompt,a reply\n", 'either "text" or "response"'),
        ("r.csv", [{"task": "p1_abs", "text": ["one\nreply"]}], "must be a string or a list of messages"),
        ("r.csv", b"task,text,model\np1_abs,x,gpt\np2_max,x,\n", 'row 3: "model" is empty, and other rows have one'),
        ("r.csv", b"task,text,prompt\np1_abs,x,base\np2_max,x,\n", '"prompt" is empty'),
        ("r.csv", b"task,text\np1_abs,[{'role': 'assistant'\n", "cannot be read as one"),
        ("r.jsonl", [{"task": "p1_abs", "text": [{"role": "user", "content": "x"}]}], "so it is no reply"),
        ("r.jsonl.gz", gzip.compress(b'{"task": "p1_abs", "text": "x"}')[:-9], "not a whole gzip file"),
        ("r.parquet", b"PAR1", "cannot be read as Parquet"),
        ("r.xlsx", b"task,text", "cannot be read as an .xlsx workbook"),
        ("r.xlsx", [{"task": "p1_abs", "text": "x" * 32_767}], "cut off at Excel's limit"),
        ("r.xlsx", [{"name": "p1_abs"}], 'no sheet with the columns "task" and "text"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_ambiguous_or_damaged_is_refused(grade, tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        grade(name, content)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_batch_results(grade, right, provider):
    def line(name, text, stop):
        if provider == "openai":
            body = completion(text, stop, model="m") if text else {"error": {"message": "overloaded"}}
            return {"custom_id": name, "response": {"status_code": 200 if text else 500, "body": body}, "error": None}
        answer = {"type": "succeeded", "message": message([{"type": "text", "text": text}], stop, 50)}
        return {"custom_id": name, "result": answer if text else {"type": "expired"}}

    lines = [line("p2_max-2", None, None), line("p2_max", right, "end_turn"), line("p2_max_1", "method", "max_tokens")]
    verdicts = grade("results.jsonl", lines)
    assert scores(verdicts, "model", "sample") == [
        ["m", 0, "FULL_SUCCESS"],
        ["m", 1, "TRUNCATED"],
        ["m", 2, "GENERATION_ERROR"],
    ]
    assert verdicts["output_tokens"].sum() == 100


def test_a_corrected_file_replaces_what_it_corrects(grade, right, tmp_path):
    wrong = [("gtp", "no"), ("gpt", "cut"), ("gpt", None), ("kept", "no")]
    mended = [("gpt", right), ("gpt", right), ("kept", "no")]
    grade("r.csv", [{"task": "p2_max", "model": model, "text": text} for model, text in wrong])
    rows = [{"task": "p2_max", "model": model, "text": text} for model, text in mended]
    with pytest.raises(InputError, match="Give each file its own folder"):
        grade("copy.csv", rows)
    assert grade("r.csv", rows)[["model", "passed"]].to_numpy().tolist() == [
        ["gpt", True],
        ["gpt", True],
        ["kept", False],
    ]
    assert Run(tmp_path / "out/replaced/1").replies()["text"].tolist() == ["no", "cut"]


def test_gzipped_json_lines(grade, right):
    assert grade("r.jsonl.gz", gzip.compress(json.dumps({"task": "p2_max", "text": right}).encode()))["passed"].all()
