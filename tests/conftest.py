import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from evalkit import Grader, load_suite
from evalkit.dafny import steps
from evalkit.lean.compiler import Compiler
from evalkit.search.dafny import probe
from evalkit.workers.pool import RunawayError, Worker

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
HALF = ROOT / "calibration/lean/tasks/half"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["EVALKIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def grader(_private_cache):
    return Grader()


@pytest.fixture(scope="session")
def core(grader):
    return load_suite("core", grader=grader)


@pytest.fixture
def shared():
    """Other people's data, which is not in the repository."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"needs ../shared/data/{name}")
        return SHARED / name

    return find


@pytest.fixture
def cli(capsys):
    """Run a command in this process, whose workers are warm: its status, output and errors."""
    from evalkit.cli import execute  # noqa: PLC0415

    def call(*arguments):
        capsys.readouterr()
        try:
            status = execute([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def python():
    """Start a Python process, which is ended with the test."""
    started = []

    def start(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def jsonl():
    def write(path, rows):
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture(scope="session")
def half(grader):
    """A small Lean task, posed for a job: half of an even number."""
    return lambda job: load_suite(HALF, job=job, grader=grader)["half"]


@pytest.fixture
def ungated(monkeypatch):
    """A grader that lets a Lean proof past the gate, to test what stands behind it: the sandbox and the auditor."""
    compile_module = Compiler._compile
    monkeypatch.setattr(
        Compiler, "_compile", lambda *arguments, **more: compile_module(*arguments, **more | {"gated": False})
    )
    return Grader(cache=False)


def marked(**sections):
    """A Lean reply with these parts."""
    parts = (f"-- !benchmark @start {name}\n{text}\n-- !benchmark @end {name}" for name, text in sections.items())
    return "```lean\n" + "\n".join(parts) + "\n```"


def lean_task(folder, *, parameters, returns, tests=(), rejects=(), **sections):
    """Write a task `f` in VERINA's layout. A test is its inputs, its output and some wrong ones."""
    folder.mkdir(parents=True)
    signature = [{"param_name": name, "param_type": kind} for name, kind in parameters.items()]
    files = {
        "task.json": {"signature": {"name": "f", "parameters": signature, "return_type": returns}},
        "test.json": [
            {"input": dict(zip(parameters, inputs, strict=True)), "expected": right, "unexpected": wrong}
            for inputs, right, wrong in tests
        ],
        "reject_inputs.json": [{"input": dict(zip(parameters, inputs, strict=True))} for inputs in rejects],
    }
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))
    (folder / "task.lean").write_text(marked(**{"precond": "True"} | sections).strip("`").removeprefix("lean"))
    return folder


@pytest.fixture
def short_wall(monkeypatch):
    """A `wall` that every verification passes, however fast the machine. tests/workers has the real clock."""
    call = Worker.call

    def call_or_run_away(worker, seconds, function, *arguments):
        if seconds == 0.5 and function in (steps.verify, probe.verify_with_hints):
            raise RunawayError("stopped after 0.5 s of processor time", "wall")
        return call(worker, max(seconds, 60), function, *arguments)

    monkeypatch.setattr(Worker, "call", call_or_run_away)
    return 0.5
