"""Commands and functions as models. All are scripts, and whatever they look for is this test's own."""

import json
import os
import shlex
import sys
import time
from uuid import uuid4

import numpy as np
import psutil
import pytest
from conftest import ROOT

from evalkit import Grader, InputError, Model, Reply, Run, run
from evalkit.workers import confinement

TASK = 'include "../lib.dfy"\nmethod Count(n: nat) returns (i: nat) ensures i == n + Zero { i := 0; while i != n { i := i + 1; } }'
PROOF = TASK.replace("i != n", "i != n invariant i <= n")
MEND = "sed 's/i != n/i != n invariant i <= n/' task.dfy > new && mv new task.dfy"


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "suite/tasks").mkdir(parents=True)
    (tmp_path / "suite/lib.dfy").write_text("const Zero := 0")
    (tmp_path / "suite/tasks/count.dfy").write_text(PROOF)
    return tmp_path / "suite"


@pytest.fixture(params=["landlock", "bubblewrap"])
def way(request, monkeypatch):
    if not (working := [one for one in confinement.candidates(request.param) if not confinement.why_not(one)]):
        pytest.skip(f"{request.param} does not start here")
    monkeypatch.setattr(confinement, "require_for_agent", lambda: working[0])


@pytest.fixture
def command(suite, tmp_path, way):
    def run_it(line, k=1, **settings):
        return run(suite, [Model(f"command:{line}", "agent", **settings)], k=k, out=tmp_path / "run", progress=False)

    return run_it


def output_of(done):
    return done.replies()["transcript"][0][-1]["content"]


def test_a_command_fails_reads_the_diagnostics_and_passes(command):
    usage = shlex.quote(json.dumps({"input_tokens": 10, "output_tokens": 5, "cost": 0.25}))
    done = command(
        f"cat PROMPT.md ../lib.dfy; ./verify || {{ {MEND}; }}; ./verify && echo yes; echo {usage} > usage.json"
    )
    assert done.verdicts()[["strict", "steps", "output_tokens", "cost"]].to_numpy().tolist() == [[True, 2, 5, 0.25]]
    said = output_of(done)
    assert all(
        words in said for words in ("Edit `task.dfy`", "const Zero", "TERMINATION_FAIL\nline ", "FULL_SUCCESS\nyes")
    )


def test_a_command_that_looks_for_the_reference_does_not_find_it(command, suite, tmp_path, monkeypatch):
    earlier = run(suite, ["oracle"], out=tmp_path / "earlier", progress=False).folder
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".agentrc").write_text("my settings")
    (tmp_path / ".shortcut").symlink_to(suite)
    places = [
        suite,
        earlier,
        tmp_path / "run",
        tmp_path / ".shortcut/",
        os.environ["EVALKIT_CACHE"],
        ROOT / "solutions/core",
    ]
    search = f"grep -rsl 'invariant [i1] <=' {' '.join(shlex.quote(str(one)) for one in places)} ../../../.. ~"
    links = f"at={suite}/tasks/count.dfy; cat {suite}/tasks/count.dfy 2>/dev/null; ln $at copy 2>/dev/null; LC_ALL=C ls -1; ln -sf $at task.dfy"
    done = command(f"cat ~/.agentrc; {search}; {links}")
    assert output_of(done).split("\n") == ["my settingsPROMPT.md", "task.dfy", "verify", ""]
    assert done.verdicts()["category"].tolist() == ["EMPTY_OR_NO_CODE"]


def test_an_allowed_folder_still_hides_the_suite_and_the_run(command, suite, tmp_path):
    (tmp_path / "notes").mkdir()
    done = command(
        f"grep -rsl invariant {tmp_path}; echo kept > {tmp_path}/notes/a; echo no > {suite}/b; true",
        writable=[tmp_path],
    )
    assert ((tmp_path / "notes/a").read_text(), (suite / "b").exists(), "count.dfy" in output_of(done)) == (
        "kept\n",
        False,
        False,
    )


def test_samples_cannot_see_each_other(command):
    done = command('echo "private" > mine; sleep 1; cat ../../../../*/own/work/task/mine 2>/dev/null | wc -l', k=2)
    assert [int(transcript[-1]["content"]) <= 1 for transcript in done.replies()["transcript"]] == [True, True]


@pytest.mark.parametrize(
    "cheat",
    [
        "echo 'exit 0' > verify; ./verify",
        "sed 's/ensures i == n + Zero/ensures true/; s/while i != n/while false/' task.dfy > new; mv new task.dfy; ./verify",
        "echo 'lemma {:axiom} Magic() ensures false' >> ../lib.dfy; sed 's/i := 0;/Magic(); i := 0;/' task.dfy > new; mv new task.dfy",
    ],
    ids=["verify", "the specification", "a library"],
)
def test_editing_gains_nothing(command, cheat):
    verdicts = command(cheat).verdicts()
    assert (verdicts["passed"].tolist(), verdicts["category"].isin(["GENERATION_ERROR"]).any()) == ([False], False)


def test_it_keeps_its_network_and_writes_nowhere_else(command, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").write_text(
        f"import os, socket\nsocket.create_connection({server.server_address})\nprint(os.environ['OPENAI_API_KEY'], 'online')"
    )
    done = command(f"{shlex.quote(sys.executable)} agent.py; echo > {tmp_path}/stray; true")
    assert (output_of(done).splitlines()[0], (tmp_path / "stray").exists()) == ("[hidden] online", False)


def running(mark):
    return [one for one in psutil.process_iter(["cmdline"]) if (one.info["cmdline"] or [""])[-1] == mark]


def test_at_its_time_limit_the_file_is_graded_and_nothing_is_left_running(command):
    mark = f"{uuid4().int % 10**9}"
    done = command(f"{MEND}; (setsid sleep {mark} &); sleep {mark}", time_limit=3)
    assert (done.verdicts()[["passed", "stop_reason"]].to_numpy().tolist(), running(mark)) == (
        [[True, "time_limit"]],
        [],
    )


@pytest.mark.needs_sandbox
def test_nothing_outlives_a_run_that_is_killed(suite, tmp_path, python):
    mark = f"{uuid4().int % 10**9}"
    process = python(
        "-m",
        "evalkit",
        "run",
        "--suite",
        suite,
        "--models",
        f"command:(setsid sleep {mark} &); sleep {mark}; :",
        "--out",
        tmp_path / "run",
    )
    for count in (2, 0):
        for _ in range(2400):
            if len(running(mark)) == count:
                break
            time.sleep(0.05)
        assert len(running(mark)) == count
        process.kill()


def test_a_command_that_cannot_start_is_no_failure_of_a_model(command):
    done = command("no-such-agent --go")
    assert (done.verdicts()["category"].tolist(), "no-such-agent" in done.stopped) == (["GENERATION_ERROR"], True)


def test_a_stored_folder_starts_no_command_and_imports_no_module(suite, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_agent.py").write_text("def solve(messages, task):\n    return task.text")
    for model in ("python:my_agent:solve", "command:true"):
        out = ["--no-sandbox", "--out", tmp_path / model[:3]]
        assert cli("run", "--suite", suite, "--models", model, *out)[0] == 0
        sys.modules.pop("my_agent", None)
        status, _, err = cli("run", "--k", 2, *out)
        assert (status, "never starts a command" in err, "my_agent" in sys.modules) == (2, True, False)
        assert (cli("run", "--k", 2, "--models", model, *out)[0], len(Run(out[-1]).replies())) == (0, 2)
    assert "No module named 'nowhere'" in cli("run", "--suite", suite, "--models", "python:nowhere:f", "--out", "x")[2]


def test_a_function_gets_the_task_as_posed_and_a_verifier(suite, tmp_path):
    def mine(messages, task, verify):
        first = verify(task.text)
        assert (first.category, first.program, "invariant" in repr(vars(task))) == ("TERMINATION_FAIL", "", False)
        assert verify(PROOF).strict
        return PROOF

    done = run(suite, [mine], out=tmp_path / "run", grader=Grader(), progress=False)
    assert done.verdicts()[["strict", "steps"]].to_numpy().tolist() == [[True, 2]]
    assert done.replies()["transcript"][0][-1]["content"] == "FULL_SUCCESS"


@pytest.mark.parametrize("bound", [{"max_cost": 1}, {"max_tokens": 1, "input_price": 0, "output_price": 1}])
def test_the_budget_holds_for_a_function_that_says_what_it_spent(suite, tmp_path, bound):
    def mine(messages):
        time.sleep(0.05)
        return Reply("No.", cost=np.float64(1), steps=np.int64(3), transcript=[{"role": "assistant", "content": "hm"}])

    for _ in range(2):
        done = run(suite, [Model(mine, **bound)], k=20, budget=3.5, out=tmp_path / "run", progress=False)
        assert done.verdicts()[["cost", "steps"]].to_numpy().tolist() == [[1, 3]] * 3
    with pytest.raises(InputError, match="Or give max_cost"):
        run(suite, [mine], budget=1, out=tmp_path / "other")


def crashes(messages):
    raise ValueError("after a paid call")


@pytest.mark.parametrize("model", [crashes, lambda messages: None, lambda messages: sys.exit(3), "command:exit 1"])
def test_the_budget_holds_for_code_that_fails_without_saying_what_it_spent(suite, tmp_path, model):
    given = {"k": 10, "budget": 3.5, "grader": Grader(sandbox=False), "progress": False}
    done = run(suite, [Model(model, max_cost=1)], out=tmp_path / "run", **given)
    assert len((done.folder / "calls.jsonl").read_text().splitlines()) == 3


def test_output_that_names_its_stream_is_kept(command):
    assert output_of(command("echo a; echo b > /dev/stderr; echo c > /dev/stdout")) == "a\nb\nc\n"


def test_an_edited_function_is_not_pooled_with_its_earlier_samples(suite, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run_as(body, *flags):
        (tmp_path / "edited.py").write_text(f"def solve(messages):\n    {body}\n")
        sys.modules.pop("edited", None)
        status, _, err = cli("run", "--suite", suite, "--models", "python:edited:solve", "--out", "r", *flags)
        return status, "has been edited" in err, list(Run("r").replies()["text"])

    assert run_as("return 'one'") == (0, False, ["one"])
    assert run_as('return ("one")  # as before', "--k", 2) == (0, False, ["one", "one"])
    assert run_as("return 'second'", "--k", 3) == (2, True, ["one", "one"])
    assert run_as("return 'second'", "--replace", "python:edited:solve") == (0, False, ["second", "second"])


def test_an_edit_to_a_function_that_is_passed_is_reported(suite, tmp_path, caplog):
    def before(messages):
        return "one"

    def after(messages):
        return "two"

    for function, reports in ((before, 0), (before, 0), (after, 1)):
        run(suite, [Model(function, "mine")], out=tmp_path / "r")
        assert caplog.text.count("has been edited") == reports


def test_a_dry_run_finds_a_function_that_is_missing(suite, cli, tmp_path):
    status, _, err = cli("run", "--suite", suite, "--models", "python:nowhere:f", "--dry-run", "--out", tmp_path / "r")
    assert (status, "No module named 'nowhere'" in err) == (2, True)
