import csv
import io
import json

import pytest

from evalkit import InputError, Run, load_verdicts, rescore, run


@pytest.fixture
def rows(core):
    proved, posed = core["p2_max"].source, core["p2_max"].text
    return [
        {"task": "p2_max", "model": "m", "text": text} for text in (f'Say "it; works",\n```\n{proved}```', posed, "No.")
    ]


def table(rows, header=("task", "model", "text"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


SAVED = {
    "clean.jsonl": lines,
    "windows.jsonl": lambda rows: "\ufeff\r\n" + lines(rows).replace("\n", "\r\n\r\n"),
    "array.json": lambda rows: json.dumps(rows, indent=2),
    "clean.csv": table,
    "excel.csv": lambda rows: "\ufeffsep=;\r\n" + table(rows, delimiter=";") + ";;\r\n\r\n",
    "titled.csv": lambda rows: "Replies, December\n\n" + table(rows, (" Task", "MODEL ", "Text")),
    "tabs.txt": lambda rows: table(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(tmp_path, rows, name):
    (tmp_path / name).write_bytes(SAVED[name](rows).encode())
    verdicts = rescore(tmp_path / name, suite="core", out=tmp_path / "out").verdicts()
    assert verdicts[["model", "sample", "passed"]].to_numpy().tolist() == [
        ["m", 0, True],
        ["m", 1, False],
        ["m", 2, False],
    ]
    assert verdicts["category"].iloc[2] == "EMPTY_OR_NO_CODE"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "r.csv",
            "task,text\np1_abs,a\np6,b\n",
            'r.csv, row 3: no task "p6" in suite core. Did you mean "p6_max_profit"?',
        ),
        ("r.csv", "task,proof\np1_abs,a\n", 'columns "task" and "text". It starts with \'task,proof\''),
        ("r.csv", "task,text,turn\np1_abs,a,1\n", 'no reply of "r" has turn 0'),
        ("r.csv", 'task,text,prompt\np1_abs,a,"Prove\nthis"\n', '"prompt" must be a name'),
        ("r.csv", 'task,text\np1_abs,"open\n', "row 2"),
        ("r.csv", "task,text\np1_abs,a,b\n", "row 2: 3 cells"),
        ("r.csv", "task,text,sample\np1_abs,a,1\np1_abs,b,1\n", "the same task, model, prompt and sample"),
        ("r.csv", "task,text,sample\np1_abs,a,-1\n", '"sample" must be a whole number'),
        ("r.csv", "task,text,sample\np1_abs,a,1.5\n", '"sample" must be a whole number'),
        ("r.csv", "task,text,sample\np1_abs,a,inf\n", '"sample" must be a whole number'),
        ("r.csv", "task,text,sample\np1_abs,a,10\np1_abs,b,1E+01\n", "the same task, model, prompt and sample"),
        ("r.csv", "task,text\np1_abs,caf\udce9\n", "is not UTF-8 text, at b'"),
        ("r.jsonl", '{"task": "p1_abs", "text": "a"}\n{"task": \n', "line 2: not JSON"),
        ("r.jsonl", '{"task": "p1_abs", "text": 7}\n', '"text" must be a string'),
        ("r.jsonl", '{"text": "a"}\n', '"task" is missing'),
        ("r.jsonl", '{"task": "p1_abs", "text": "a"}\n7\n', "line 2: expected an object"),
        ("r.jsonl", "", "holds no replies"),
    ],
)
def test_a_bad_file_gets_one_message_and_writes_nothing(tmp_path, cli, name, content, message):
    (tmp_path / name).write_bytes(content.encode(errors="surrogateescape"))
    status, out, err = cli("rescore", tmp_path / name, "--suite", "core", "--out", tmp_path / "out")
    assert (status, out, err.count("\n"), (tmp_path / "out").exists()) == (2, "", 1, False)
    assert message in err


@pytest.mark.parametrize(
    ("more", "doubt"),
    [
        ({"Model": "m", "": "0"}, ""),
        ({"engine": "m"}, """not read: 'engine'. With no "model", every reply counts as the model "r"."""),
        ({"stop_reason": None}, ""),
        ({"stop_reason": "length", "finish_reason": {"type": "length"}}, ""),
        ({"stop_reason": 128009, "error": False}, ""),
        ({"text": "method\xa0Abs"}, "line 1: its code holds a no-break space"),
        ({"text": "In\xa0short:\n```\nmethod"}, ""),
    ],
)
def test_what_may_have_been_misread_is_said(tmp_path, jsonl, caplog, more, doubt):
    path = jsonl(tmp_path / "r.jsonl", [{"task": "p1_abs", "text": "method", "finish_reason": "length"} | more])
    assert rescore(path, suite="core", out=tmp_path / "out").verdicts()["category"].tolist() == ["TRUNCATED"]
    assert [doubt in message for message in caplog.messages] == [True] * bool(doubt)


def test_contracts_that_were_graded_as_proofs_get_a_hint(tmp_path, cli, jsonl, core):
    path = jsonl(
        tmp_path / "r.jsonl", [{"task": "p1_abs", "text": core["p1_abs"].text.replace("ensures", "ensures true ||", 1)}]
    )
    assert "use --job spec" in cli("rescore", path, "--suite", "core", "--out", tmp_path / "out")[2]
    assert "job was 'proof'" in cli("rescore", path, "--suite", "core", "--job", "spec", "--out", tmp_path / "out")[2]
    jsonl(path, [{"task": "p1_abs", "text": core["p1_abs"].text}])
    assert "--job" not in cli("rescore", path, "--suite", "core", "--out", tmp_path / "other")[2]


def test_rescoring_again_adds_only_what_is_new(tmp_path, rows, jsonl):
    rescore(jsonl(tmp_path / "r.jsonl", rows[:2]), suite="core", out=tmp_path / "out")
    done = rescore(jsonl(tmp_path / "r.jsonl", rows), suite="core", out=tmp_path / "out")
    before = {path.name: path.read_bytes() for path in done.folder.iterdir()}
    assert [before[name].count(b"\n") for name in ("replies.jsonl", "verdicts.jsonl")] == [3, 3]
    with pytest.raises(InputError, match="holds the replies of another file"):
        rescore(jsonl(tmp_path / "other.jsonl", rows[::-1]), suite="core", out=done)
    with pytest.raises(InputError, match="strip was 'hints'"):
        rescore(jsonl(tmp_path / "r.jsonl", rows), suite="core", strip="ghost", out=done)
    assert {path.name: path.read_bytes() for path in done.folder.iterdir()} == before


def test_a_run_is_regraded_from_its_folder_alone_with_its_unanswered_samples(tmp_path):
    def down(messages):
        raise ConnectionError("no route")

    (tmp_path / "one.dfy").write_text("lemma L(x: int) ensures x + 1 > x {}")
    first = run(tmp_path, ["oracle", down], out=tmp_path / "a")
    (tmp_path / "one.dfy").unlink()
    again = rescore(first, out=tmp_path / "b")
    assert again.verdicts().drop(columns=["run", "cost"]).equals(first.verdicts().drop(columns=["run", "cost"]))
    assert again.verdicts()["category"].tolist() == ["GENERATION_ERROR", "FULL_SUCCESS"]


def test_dafny_evals_recorded_replies(shared, tmp_path, cli):
    source = shared("dafny-eval")
    for name in ("master", "compositional"):
        status, _, _ = cli(
            "rescore",
            source / f"results/results_{name}.jsonl",
            "--suite",
            source / "solutions",
            "--out",
            tmp_path / name,
        )
        assert status == 0
    master = load_verdicts(tmp_path / "master")
    assert (len(master), master["passed"].sum(), master["strict"].sum()) == (630, 616, 616)
    hard = master.query("task == 'p6_max_profit'").groupby("model")["passed"].sum()
    assert {model.split("-")[1]: passed for model, passed in hard.items()} == {"haiku": 18, "sonnet": 28, "opus": 30}
    assert Run(tmp_path / "compositional").verdicts()["passed"].tolist() == [True] * 60


@pytest.mark.parametrize(
    ("model", "numbers"), [("gpt-3.5-turbo", ["735", "325", "160"]), ("claude-3-opus", ["135"]), ("gpt-4o", ["124"])]
)
def test_dafnybench_successes_that_are_not_proofs_of_the_task(shared, tmp_path, model, numbers):
    source = shared("dafnybench")
    outputs = json.loads((source / f"results/reconstructed_files/{model}_outputs.json").read_text())
    (tmp_path / f"{model}_outputs.json").write_text(json.dumps({number: outputs[number] for number in numbers}))
    verdicts = rescore(tmp_path / f"{model}_outputs.json", suite=source, out=tmp_path / "out").verdicts()
    assert verdicts[["suite", "model", "strict"]].to_numpy().tolist() == [["dafnybench", model, False]] * len(numbers)
