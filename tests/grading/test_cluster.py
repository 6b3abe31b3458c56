"""A real Dask scheduler and workers, on loopback."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client

import evalkit
from evalkit import Grader, ToolchainError, load_suite, rescore

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture
def client(python, tmp_path):
    python("-m", "dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", tmp_path / "dask.json", **QUIET)
    with Client(scheduler_file=str(tmp_path / "dask.json"), timeout=120, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def worker(python, client, tmp_path):
    """Start a worker with a folder and a cache of its own."""

    def start(name, threads=1, **environment):
        (tmp_path / name).mkdir(exist_ok=True)
        environment |= {"EVALKIT_CACHE": str(tmp_path / name / "cache")}
        arguments = (client.scheduler.address, *LOOPBACK, "--nthreads", threads, "--no-nanny")
        return python("-m", "dask", "worker", *arguments, cwd=tmp_path / name, env=os.environ | environment, **QUIET)

    return start


def test_a_worker_killed_in_mid_run_loses_and_doubles_nothing(client, worker, tmp_path, jsonl, cli, monkeypatch):
    suite = tmp_path / "suite"
    suite.mkdir()
    (suite / "lib.dfy").write_text("const N := 20")
    (suite / "one.dfy").write_text('include "lib.dfy"\nlemma L() ensures N > 0 {}')
    (suite / "suite.toml").write_text('libraries = ["lib.dfy"]')
    texts = [f"lemma L() ensures N > 0 {{ assert N > {n}; }} // \ud800" for n in range(40)]
    replies = jsonl(tmp_path / "replies.jsonl", [{"task": "one", "text": text} for text in texts])
    local = rescore(replies, suite=suite, out=tmp_path / "local", grader=Grader(cache=False)).verdicts()
    monkeypatch.setenv("EVALKIT_CACHE", str(tmp_path / "cache"))
    doomed, _ = worker("a"), worker("b")
    client.wait_for_workers(2, timeout=120)
    written = tmp_path / "out/verdicts.jsonl"
    with ThreadPoolExecutor() as threads:
        arguments = ("--suite", suite, "--out", tmp_path / "out", "--scheduler", client.scheduler.address)
        running = threads.submit(cli, "rescore", replies, *arguments)
        while not running.done() and not (written.exists() and len(list(tmp_path.glob("a/cache/*/*"))) > 3):
            time.sleep(0.01)
        doomed.kill()
        assert written.read_text().count("\n") < 40
        assert running.result()[0] == 0
    assert sorted(json.loads(line)["sample"] for line in written.read_text().splitlines()) == list(range(40))
    assert evalkit.load_verdicts(tmp_path / "out").drop(columns="run").equals(local.drop(columns="run"))
    assert local["passed"].tolist() == [True] * 20 + [False] * 20


def test_a_worker_with_another_toolchain_is_refused_whenever_it_joins(client, worker, tmp_path):
    early = Grader(scheduler=client, cache=False)
    package = shutil.copytree(Path(evalkit.__file__).parent, tmp_path / "other/evalkit")
    with (package / "dafny/toolchain.py").open("a") as file:
        file.write('\nversions = lambda: {"dafny": "4.11.0", "z3": "4.12.1"}\n')
    worker("other", PYTHONPATH=str(package.parent))
    client.wait_for_workers(1, timeout=120)
    with pytest.raises(ToolchainError, match=r"has z3 4\.12\.1, and this machine has 4\.16"):
        Grader(scheduler=client)
    task = load_suite("core", problems=["p1_abs"])["p1_abs"]
    with pytest.raises(ToolchainError, match=r"has z3 4\.12\.1"):
        early.grade(task, task.text)


def test_an_address_that_is_none_is_one_message(cli, tmp_path):
    status, _, err = cli(
        "run", "--suite", "core", "--models", "none", "--scheduler", "bogus://127.0.0.1:1", "--out", tmp_path
    )
    assert (status, "no Dask scheduler answers" in err) == (2, True)


def test_a_cluster_that_loses_every_worker_says_so_and_widens_when_more_join(client, worker, core, caplog, monkeypatch):
    monkeypatch.setattr("evalkit.grading.cluster.LOOK_SECONDS", 0.05)
    first = worker("a")
    client.wait_for_workers(1, timeout=120)
    grader = Grader(scheduler=client, cache=False)
    narrow = grader.threads
    first.kill()
    with ThreadPoolExecutor() as threads:
        grading = threads.submit(grader.grade, core["p1_abs"], core["p1_abs"].source)
        for _ in range(2400):
            if "has no workers" in caplog.text:
                break
            time.sleep(0.05)
        worker("b", threads=40)
        assert grading.result(120).passed
    assert (caplog.text.count("has no workers"), narrow, grader.threads) == (1, 128, 320)


NO_VERIFIER = """
import pathlib, pickle, sys, evalkit, evalkit.dafny.toolchain as tools
tools.DAFNY = tools.Z3 = tools.DOTNET_ROOT = pathlib.Path("missing")
grader = pickle.loads(pickle.dumps(evalkit.Grader(scheduler=sys.argv[1])))
assert grader.grade("lemma L() ensures 1 > 2 {}", "lemma L() ensures 1 > 2 {}").reward() == 0
done = evalkit.run("core", ["oracle"], problems=["p1_abs"], job="code+proof", grader=grader, out=sys.argv[2])
assert done.verdicts()["passed"].tolist() == [True]
"""


def test_a_machine_with_no_verifier_grades_on_a_cluster_and_a_server_stands_before_one(
    client, worker, python, tmp_path, core
):
    worker("a")
    client.wait_for_workers(1, timeout=120)
    own_cache = os.environ | {"EVALKIT_CACHE": str(tmp_path / "cache")}
    assert python("-c", NO_VERIFIER, client.scheduler.address, tmp_path / "run", env=own_cache).wait(240) == 0
    serve = python(
        "-m",
        "evalkit",
        "serve",
        "--port",
        0,
        "--scheduler",
        client.scheduler.address,
        stdout=subprocess.PIPE,
        env=own_cache,
    )
    before = len(list(tmp_path.glob("a/cache/*/*")))
    assert (
        Grader(url=serve.stdout.readline().split()[-1]).grade(core["p2_max"].text, core["p2_max"].source).reward() == 1
    )
    assert len(list(tmp_path.glob("a/cache/*/*"))) > before
