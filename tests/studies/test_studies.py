"""Both study files, whole. Against the loopback server the replies are scripted, and the tasks fewer."""

import json
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import yaml
from loopback import Answer

from evalkit import Run, load_suite
from evalkit.cli.study import init
from evalkit.store.rows import key_of

SMALLER = {"dafny-eval": ["k=2"], "verina": ["suite=lean", "problems=[clamp]", "k=2"]}


@pytest.fixture
def study(tmp_path):
    return init(tmp_path / "study")


def command(python, study, name, *flags):
    # From another folder than the study's own.
    file = study / f"examples/studies/{name}.yaml"
    return python("-m", "evalkit", "study", file, *flags, cwd=study.parent, stderr=subprocess.PIPE)


def assert_whole(study, name, suffix=""):
    plan = yaml.safe_load((study / f"examples/studies/{name}.yaml").read_text())
    folder = study / (plan["out"] + suffix)
    for part in (*plan["grids"], *plan["analyses"]):
        assert json.loads((folder / f"{part}.ipynb").read_text())["metadata"]["papermill"]["exception"] is None
    assert all(list((folder / analysis).glob("*.pdf")) for analysis in plan["analyses"])
    return folder, plan


@pytest.mark.parametrize("name", SMALLER)
def test_with_no_key(python, study, name):
    process = command(python, study, name, "--key-free")
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    folder, plan = assert_whole(study, name, "-key-free")
    for grid in plan["grids"]:
        assert Run(folder / grid).verdicts().query("model == 'oracle'")["passed"].all()


@pytest.mark.parametrize("name", SMALLER)
def test_against_a_server_and_resumed_after_a_kill(python, study, server, core, name):
    clamp = load_suite("lean", problems=["clamp"])["clamp"] if name == "verina" else None

    def respond(body):
        task = clamp or next(task for task in core.values() if task.text.strip() in body["messages"][0]["content"])
        is_first_try = len(body["messages"]) == 1
        return Answer(task.text if is_first_try and "haiku" in body["model"] else task.source)

    server.respond = respond
    first = command(python, study, name, "--set", *SMALLER[name])
    while len(list(study.glob("runs/*/*/verdicts.jsonl"))) < 2:
        assert first.poll() is None, first.communicate()[1]
        time.sleep(0.02)
    family = [psutil.Process(first.pid), *psutil.Process(first.pid).children(recursive=True)]
    for process in family[:2]:  # The command, and its kernel.
        process.kill()
    psutil.wait_procs(family[:2])
    stored = sum(path.read_text().count("\n") for path in study.glob("runs/*/*/replies.jsonl"))
    calls = len(server.calls)

    second = command(python, study, name, "--set", *SMALLER[name])
    errors = second.communicate()[1]
    assert second.returncode == 0, errors
    folder, plan = assert_whole(study, name)
    replies = [
        (grid, key_of(json.loads(line)))
        for grid in plan["grids"]
        for line in Path(folder, grid, "replies.jsonl").read_text().splitlines()
    ]
    assert len(replies) == len(set(replies)) == stored + len(server.calls) - calls
    assert all(said in errors for said in ("In all: at most ", "Still to do, at most:", " samples, ", " spent of "))
