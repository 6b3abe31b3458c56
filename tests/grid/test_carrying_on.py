"""What a resume, a rescoring or a promotion remembers, and how a part of a run is replaced."""

import json
from dataclasses import replace

import pytest
from loopback import Answer, Failure, rows

from evalkit import Grader, InputError, Model, Run, dry_run, promote, rescore, run

# A call costs 0.5, and could cost 1.
PRICED = Model("openai:m", max_tokens=100, input_price=0, output_price=10_000)
TRUE = "lemma L(x: int) ensures x + 1 > x {}"


@pytest.fixture
def suite(tmp_path):
    folder = tmp_path / "suite"
    folder.mkdir()
    for name in ("one", "two"):
        (folder / f"{name}.dfy").write_text(f"{TRUE} lemma {name}() {{}}")
    return folder


@pytest.mark.needs_sandbox
def test_a_resume_that_names_the_suite_keeps_the_problems_and_the_job(server, cli, tmp_path):
    command = ["run", "--suite", "core", "--models", "openai:m", "--out", tmp_path]
    cli(*command, "--problems", "p1_abs", "--job", "code", "--comments")
    assert (cli(*command, "--k", 2)[0], len(server.calls), Run(tmp_path).parameters["job"]) == (0, 2, "code")
    assert dry_run("core", ["openai:m"], problems=["all"], out=tmp_path).table["calls"].tolist() == [18]


def test_a_run_of_a_whole_suite_takes_in_a_new_task(suite, tmp_path):
    run(suite, ["none"], out=tmp_path / "run")
    (suite / "three.dfy").write_text(TRUE)
    assert len(run(suite, out=tmp_path / "run").verdicts()) == 3


def test_a_mended_task_is_asked_again_alone_and_its_old_replies_are_kept_and_paid_for(server, suite, tmp_path, caplog):
    arguments = {"suite": suite, "models": [PRICED], "k": 2, "out": tmp_path / "run"}
    server.respond = lambda body: Answer("old")
    first = run(**arguments)
    (suite / "one.dfy").write_text(TRUE)
    rescore(first, suite=suite, out=tmp_path / "again")
    assert "have changed since the run, so their replies answered another text: one." in caplog.text
    with pytest.raises(InputError, match=r'task "one" has changed.* --replace one'):
        run(**arguments)
    assert (dry_run(**arguments, replace=["one"]).table["calls"].tolist(), len(first.replies())) == ([2], 4)
    server.respond = lambda body: Answer(TRUE)
    assert "with 2.5 spent" in run(**arguments, replace=["one"], budget=3).stopped
    done = run(**arguments, replace=["one"], budget=9)
    assert done.verdicts().groupby("task")["passed"].agg(list).to_dict() == {"one": [True] * 2, "two": [False] * 2}
    old = Run(done.folder / "replaced/1")
    assert (len(server.calls), old.replies()["text"].tolist(), len(old.verdicts())) == (6, ["old"] * 2, 2)
    assert "lemma one" in old.tasks["one"].text
    assert "lemma one" in old.replies()["messages"][0][0]["content"]


def test_a_prompt_and_a_model_can_be_replaced(server, go, tmp_path):
    mine = tmp_path / "mine.md"
    mine.write_text("Proof {task}")
    go("openai:a", "openai:b", prompts=["base", mine])
    mine.write_text("Prove {task}")
    go("openai:a", "openai:b", prompts=["base", mine], replace=["mine"])
    done = go("openai:a", Model("openai:b", temperature=0), replace=["openai:b"])
    asked = [(call.body["model"], call.body["messages"][0]["content"][:5] == "Prove") for call in server.calls[4:]]
    assert (sorted(asked), len(done.verdicts())) == ([("a", True), ("b", False), ("b", True), ("b", True)], 4)
    with pytest.raises(InputError, match='Did you mean "mine"'):
        go("openai:a", replace=["mime"])


def test_a_higher_limit_replaces_all_of_that_models_samples(server, go):
    server.script.extend([Answer("cut", stop="length"), Answer("whole")])
    go(PRICED, "none", k=2)
    done = go(replace(PRICED, max_tokens=200), "none")
    assert (len(server.calls), done.replies().query("model != 'none'")["text"].tolist()) == (4, ["No idea."] * 2)
    assert sorted(Run(done.folder / "replaced/1").replies()["text"]) == ["cut", "whole"]
    with pytest.raises(InputError, match="max_tokens of model"):
        go(PRICED)


def test_a_stored_run_keeps_the_limit_that_it_ran_with(server, go):
    go(Model("anthropic:m", max_tokens=16_000))
    go("anthropic:m", k=2)
    assert [call.body["max_tokens"] for call in server.calls] == [16_000] * 2


def test_rescoring_keeps_the_runs_limits_and_prices(server, go, core, cli, tmp_path):
    server.respond = lambda body: Answer(core["p2_max"].source)
    first = go(PRICED, grader=Grader(rlimit=1000, wall=77))
    cli("rescore", first.folder, "--out", tmp_path / "a")
    for again in (Run(tmp_path / "a"), rescore(first, out=tmp_path / "b", grader=Grader(workers=1))):
        assert (again.parameters["rlimit"], again.parameters["wall"]) == (1000, 77)
        assert again.verdicts()[["category", "cost"]].to_numpy().tolist() == [["TIMEOUT", 0.5]]
    assert rescore(first, out=tmp_path / "c", grader=Grader(rlimit=10_000_000)).verdicts()["passed"].all()


def test_a_runs_lake_project_is_inherited(tmp_path):
    assert Grader().for_run({"lake": str(tmp_path)}).limits()["lake"] == str(tmp_path)


def test_promote_checks_under_the_runs_limits(suite, core, tmp_path, cli):
    (suite / "max.dfy").write_text(core["p2_max"].text)
    done = run(suite, [lambda _: core["p2_max"].source], problems=["max"], out=tmp_path / "run")
    header = json.loads((done.folder / "run.json").read_text())
    header["parameters"]["rlimit"] = 1000
    (done.folder / "run.json").write_text(json.dumps(header))
    assert (promote(done, suite), "Promoted" in cli("promote", done.folder, "--suite", suite)[1]) == ([], False)
    assert promote(done, suite, grader=Grader(rlimit=10_000_000)) == ["max"]


def test_a_provers_tokens_are_in_the_cost(server, go, tmp_path, jsonl):
    done = go(PRICED, job="spec", prover=replace(PRICED, label="prover"))
    (reply,) = rows(done, "replies.jsonl")
    jsonl(
        done.folder / "replies.jsonl", [reply, reply | {"stage": "pre_sound", "prover": "prover", "output_tokens": 200}]
    )
    assert [one.verdicts()["cost"].tolist() for one in (done, rescore(done, out=tmp_path / "again"))] == [[2.5]] * 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"k": 10**30}, "a run takes at most 2,000,000"),
        ({"turns": 10**9}, "at most 1,000"),
        ({"concurrency": 10**9}, "at most 4,096"),
        ({"problems": [7]}, 'put a name such as "007" in quotes'),
    ],
)
def test_a_number_that_cannot_be_meant_is_refused(go, given, message):
    with pytest.raises(InputError, match=message):
        go("none", **given)


@pytest.mark.parametrize("obstacle", ["rejection", "budget"])
def test_a_higher_limit_that_gets_no_reply_leaves_the_run_as_it_was(server, go, obstacle):
    before = go(PRICED, k=2).verdicts()
    if obstacle == "budget":
        assert go(replace(PRICED, max_tokens=200), budget=2).stopped
    else:
        server.respond = lambda body: Failure(400, "max_tokens is too large")
        with pytest.raises(InputError, match="too large"):
            go(replace(PRICED, max_tokens=200))
    server.calls.clear()
    done = go(PRICED)
    assert (done.verdicts().equals(before), server.calls, list(done.folder.glob("replaced/*"))) == (True, [], [])


def test_a_narrower_command_says_what_it_replaced_and_did_not_ask_again(go):
    done = go(PRICED, k=3)
    assert "leaves out 2 samples" in go(replace(PRICED, max_tokens=200), k=1).stopped
    for name, missing in (("p2_max", "name its suite too"), ("base", "give the prompts too")):
        with pytest.raises(InputError, match=missing):
            run(out=done, replace=[name])


def test_rescoring_says_that_its_run_is_unfinished(go, tmp_path, caplog, cli):
    cli("rescore", go(PRICED, turns=4, budget=1.2).folder, "--out", tmp_path / "again")
    assert "again is unfinished: the repair of 1 sample stopped short" in caplog.text
    first = go(PRICED, job="spec", prover="search", out=tmp_path / "spec")
    (first.folder / "verdicts.jsonl").unlink()
    assert rescore(first, out=tmp_path / "unproved").verdicts()["category"].tolist() == ["GENERATION_ERROR"]
