import json
import shutil
from pathlib import Path

import pytest
from conftest import ROOT

from evalkit import Grader, InputError, Model, Run, changed_verdicts, load_verdicts, notebook, rescore, run
from evalkit.store.contents import Contents
from evalkit.store.writer import writing

FORMAT_1 = ROOT / "tests/fixtures/format1"


def rows(folder, name):
    return [json.loads(line) for line in (Path(folder) / name).read_text().splitlines()]


@pytest.fixture
def counting(core):
    """A scripted model that knows the proof of p2, and counts its calls."""

    def model(messages):
        model.calls += 1
        return core["p2_max"].source

    model.calls = 0
    return model


def test_the_baselines_on_core(tmp_path):
    verdicts = run("core", ["oracle", "none"], prompts=["base", "fewshot"], out=tmp_path).verdicts()
    assert verdicts.groupby("model")["strict"].sum().to_dict() == {"oracle": 20, "none": 2}
    assert verdicts["task"].iloc[[0, -1]].tolist() == ["p1_abs", "p10_make_positive"]
    assert all(Run(tmp_path).replies()["messages"][0][0].values())


def test_running_again_resumes_and_more_extends(tmp_path, counting):
    arguments = {"problems": ["p2_max"], "out": tmp_path}
    run("core", [counting], k=2, **arguments)
    run("core", [counting], k=2, **arguments)
    assert counting.calls == 2
    done = run("core", [counting, "none"], k=3, **arguments)
    assert (counting.calls, len(rows(done, "verdicts.jsonl")), done.parameters["k"]) == (3, 6, 3)


def test_a_reworded_built_in_prompt_resumes_in_its_old_words_and_is_not_compared_silently(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for out in (old, new):
        run("core", ["none"], problems=["p1_abs"], out=out)
    assert notebook.cautions(load_verdicts(old, new)) == []
    header = json.loads((old / "run.json").read_text())
    header["parameters"]["prompts"]["base"]["template"] = "Older words. {task}"
    (old / "run.json").write_text(json.dumps(header))

    run("core", ["none"], problems=["p1_abs"], prompts=["base"], k=2, out=old)
    assert Run(old).replies()["messages"].iloc[-1][0]["content"].startswith("Older words.")
    assert any("word these prompts differently" in said for said in notebook.cautions(load_verdicts(old, new)))


def test_a_folder_alone_is_enough_to_resume(tmp_path):
    (tmp_path / "one.dfy").write_text("lemma L(x: int) ensures x + 1 > x {}")
    (tmp_path / "mine.md").write_text("Prove {task}")
    run(tmp_path, ["none"], prompts=[tmp_path / "mine.md"], grader=Grader(rlimit=50_000), out=tmp_path / "out")
    (tmp_path / "one.dfy").unlink()
    (tmp_path / "mine.md").unlink()
    assert run(out=tmp_path / "out", k=2).verdicts()[["prompt", "sample"]].to_numpy().tolist() == [
        ["mine", 0],
        ["mine", 1],
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strip": "ghost"}, "strip was 'hints' and is now 'ghost'"),
        ({"rlimit": 5}, "rlimit was 10000000 and is now 5"),
        ({"models": [Model("oracle", label="none")]}, "model of model \"none\" was 'none' and is now 'oracle'"),
        ({"file": "one.dfy"}, 'task "one" has changed'),
        ({"file": "mine.md"}, 'template of prompt "mine"'),
    ],
)
def test_a_different_run_is_refused_and_harms_nothing(tmp_path, change, message):
    (tmp_path / "one.dfy").write_text("lemma L() {}")
    (tmp_path / "mine.md").write_text("{task}")
    arguments = {"suite": tmp_path, "models": ["none"], "prompts": [tmp_path / "mine.md"], "out": tmp_path / "out"}
    folder = run(**arguments).folder
    before = {path: path.read_bytes() for path in folder.iterdir()}
    change = dict(change)
    if "file" in change:
        path = tmp_path / change.pop("file")
        path.write_text(path.read_text() + " lemma K() {}")
    grader = Grader(rlimit=change.pop("rlimit", 10_000_000))
    with pytest.raises(InputError, match=message):
        run(**arguments | change, grader=grader)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_second_writer_is_refused(tmp_path):
    with writing(Contents(tmp_path)), pytest.raises(InputError, match="being written by another run"):
        run("core", ["none"], problems=["p1_abs"], out=tmp_path)


def test_half_a_last_line_costs_only_that_line(tmp_path, counting):
    run("core", [counting], problems=["p2_max"], k=3, concurrency=1, out=tmp_path)
    replies = (tmp_path / "replies.jsonl").read_bytes()
    (tmp_path / "replies.jsonl").write_bytes(replies[:-40])
    (tmp_path / "verdicts.jsonl").write_text('{"task": "p2_')
    assert run(models=[counting], out=tmp_path).verdicts()["passed"].tolist() == [True] * 3
    assert (counting.calls, (tmp_path / "replies.jsonl").read_bytes().splitlines()[:2]) == (4, replies.splitlines()[:2])


def test_a_failed_call_is_a_verdict_until_it_is_retried(tmp_path, core):
    answers = iter([None, core["p1_abs"].source])

    def flaky(messages):
        return next(answers)

    for category in ("GENERATION_ERROR", "FULL_SUCCESS"):
        run("core", [flaky], problems=["p1_abs"], out=tmp_path)
        assert [row["category"] for row in rows(tmp_path, "verdicts.jsonl")] == [category]


def test_a_list_passed_as_a_string_says_so(tmp_path):
    with pytest.raises(InputError, match="models must be a list"):
        run("core", "oracle", out=tmp_path)


def test_format_1_opens_whole(tmp_path, caplog):
    stored = Run(shutil.copytree(FORMAT_1, tmp_path / "run"))
    verdicts = stored.verdicts()
    assert verdicts[["model", "turn", "category"]].to_numpy().tolist() == [
        ["down", 0, "GENERATION_ERROR"],
        ["oracle", 0, "FULL_SUCCESS"],
        ["scripted", 0, "POSTCONDITION_FAIL"],
        ["scripted", 1, "FULL_SUCCESS"],
    ]
    assert verdicts["output_tokens"].sum() == 40
    assert stored.tasks["count"].hash == verdicts["task_hash"].iloc[0]
    assert stored.replies().query("turn == 1")["messages"].map(len).tolist() == [3]
    failed = stored.verdict("count", "scripted", "base")
    assert (failed.declarations, "while" in failed.program, failed.diagnostics[0].line) == (
        {"Count": "POSTCONDITION_FAIL"},
        True,
        3,
    )
    assert rescore(stored, out=tmp_path / "again").verdicts()["category"].equals(verdicts["category"])
    assert len(run(models=["oracle"], k=2, out=stored).verdicts()) == 5
    assert ["holds verdicts of evalkit 0.1.0" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("language", ["dafny", "lean"])
def test_format_1_with_stages_is_regraded_and_extended_from_its_folder(tmp_path, grader, language):
    stored = Run(shutil.copytree(FORMAT_1.with_name(f"format1_{language}_stages"), tmp_path / "run"))
    assert stored.verdicts().set_index("model")["passed"].to_dict() == {"none": False, "oracle": True}
    assert changed_verdicts(stored, rescore(stored, out=tmp_path / "again", grader=grader)).empty
    assert stored.verdicts()["task_hash"].tolist() == [task.hash for task in stored.tasks.values()] * 2
    assert run(k=2, out=stored, grader=grader).verdicts()["passed"].tolist() == [False, False, True, True]


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match="needs a newer evalkit"):
        Run(tmp_path)
