import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from evalkit import Grader, load_suite

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"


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
