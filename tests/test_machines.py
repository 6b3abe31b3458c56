"""Machines unlike this one, as far as they can be simulated: no sandbox, macOS, `ulimit -v`, other kernels and Leans."""

import ast
import json
import os
import re
import resource
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import psutil
import pytest
from conftest import HALF, ROOT, marked
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from evalkit import Grader, InputError, ToolchainError, checks, run
from evalkit.dafny.running.executable import HARNESS
from evalkit.lean import toolchain as lean
from evalkit.workers import confinement, pool
from evalkit.workers.confinement import SETTING, Bubblewrap
from evalkit.workers.meter import Meter


@pytest.fixture
def no_sandbox(monkeypatch, tmp_path):
    monkeypatch.setenv(SETTING, str(tmp_path / "missing-bwrap"))
    monkeypatch.setenv("EVALKIT_CACHE", str(tmp_path / "cache"))
    pool.close()
    yield
    pool.close()


@pytest.fixture
def few_cases(monkeypatch):
    """guardtest with the first case of each job."""
    every = checks.csv.DictReader
    monkeypatch.setattr(
        checks.csv, "DictReader", lambda lines: {one.get("job"): one for one in reversed([*every(lines)])}.values()
    )


def test_without_a_sandbox_nothing_is_asked_or_written_until_the_user_opts_out(no_sandbox, tmp_path, cli):
    with pytest.raises(ToolchainError, match=r"no sandbox can start.*missing-bwrap.*--no-sandbox"):
        run(HALF, ["oracle"], out=tmp_path / "run", progress=False)
    assert not (tmp_path / "run").exists()
    assert run(HALF, ["oracle"], out=tmp_path / "run", grader=Grader(sandbox=False)).verdicts()["passed"].all()
    assert [cli("report", tmp_path / "run", "--skip", "free", *flag)[0] for flag in ([], ["--no-sandbox"])] == [2, 0]
    assert not confinement.is_opted_out()


def test_checks_that_need_a_sandbox_are_skipped_by_name(no_sandbox, few_cases, caplog, cli):
    probes, cases = checks.calibrate(), checks.guardtest()
    assert (probes["ok"].all(), cases["ok"].all(), {*cases["job"]}, {*cases["language"]}) == (
        True,
        True,
        {"proof"},
        {"dafny"},
    )
    assert re.search(r"skips \d+ probes? of dafny code: .*TEST_FAIL", caplog.text)
    assert re.search(r"skips 1 case of lean proof: \w+\.txt", caplog.text)
    with pytest.raises(ToolchainError, match="no sandbox can start"):
        checks.guardtest(language="lean")
    caplog.clear()
    assert (cli("guardtest", "--no-sandbox")[0], "skips" in caplog.text) == (0, False)


@pytest.mark.parametrize(
    ("system", "advice"), [("Linux", "Landlock on"), ("Darwin", "evalkit has none for Darwin. Use Linux")]
)
def test_the_doctor_says_what_to_do_on_this_system(monkeypatch, cli, system, advice):
    monkeypatch.delenv(SETTING, raising=False)
    monkeypatch.setattr(confinement, "_first_that_works", confinement._first_that_works.__wrapped__)
    monkeypatch.setattr(confinement, "why_not", lambda way: "Operation not permitted")
    monkeypatch.setattr("platform.system", lambda: system)
    status, out, _ = cli("doctor")
    (line,) = (line for line in out.splitlines() if "sandbox" in line)
    assert (status, line.startswith("LIMITED no sandbox can start"), advice in line) == (0, True, True)


def test_the_systems_bubblewrap_is_tried_after_one_that_fails(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(confinement, "why_not", lambda way: None if way == Bubblewrap("/usr/bin/bwrap") else "denied")
    assert confinement._first_that_works.__wrapped__("") == Bubblewrap("/usr/bin/bwrap")
    with pytest.raises(InputError, match="must be landlock, bubblewrap"):
        confinement._first_that_works("off")


def test_the_harness_runs_where_a_limit_on_data_is_refused(tmp_path, monkeypatch):
    """macOS refuses the limit with this error."""
    refusing = "import resource, runpy\ndef refuse(*_): raise ValueError('current limit exceeds maximum limit')\n"
    refusing += f"resource.setrlimit = refuse\nrunpy.run_module({HARNESS.name!r}, run_name='__main__')"
    request = json.dumps([{"files": {}}, "run", [], False])
    done = subprocess.run(
        [sys.executable, "-c", refusing], input=request, cwd=HARNESS.parent, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("code", "is_idle"), [("input()", True), ("while True: pass", False)])
def test_a_stall_is_told_from_work_without_linuxs_view_of_threads(python, monkeypatch, code, is_idle):
    process = python("-c", f"print(flush=True)\n{code}", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.delattr(psutil.Process, "threads")
    meter = Meter(psutil.Process(process.pid), 0.5)
    meter.read()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    meter.read()
    assert (meter.idle > 0) == is_idle


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to this limit")
@pytest.mark.parametrize(
    ("gigabytes", "status", "said"), [(8, 0, "lemma as FULL_SUCCESS"), (2, 1, "`ulimit -v` allows 2.0 GB")]
)
def test_dafny_under_a_limit_on_virtual_memory(python, gigabytes, status, said):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (gigabytes * 10**9,) * 2)

    doctor = python("-m", "evalkit", "doctor", stdout=subprocess.PIPE, preexec_fn=limit)
    assert (said in doctor.communicate()[0].splitlines()[-1], doctor.returncode) == (True, status)


def test_papermill_passes_over_the_users_own_python3_kernel(tmp_path, python):
    (kernel := tmp_path / "kernels/python3").mkdir(parents=True)
    (kernel / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "mine", "language": "python"}))
    arguments = [ROOT / "notebooks/02_grid.ipynb", "out.ipynb", "-p", "dry_run", "True"]
    assert (
        python("-m", "papermill", *arguments, cwd=tmp_path, env=os.environ | {"JUPYTER_PATH": str(tmp_path)}).wait(300)
        == 0
    )


@pytest.mark.parametrize("script", ["echo 4.12.0", "echo no default toolchain >&2; exit 1"])
def test_a_lean_on_path_that_is_for_other_work_is_passed_over(tmp_path, monkeypatch, script):
    (tmp_path / "lean").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "lean").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(lean, "in_environment", lambda path: tmp_path / "none" / path)
    assert lean.installed() == {"lean": None}


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [*project["dependencies"], *(one for extra in project["optional-dependencies"].values() for one in extra)]
    return {canonicalize_name(one.name): str(one.specifier) for one in map(Requirement, lines)}


def test_all_that_is_imported_is_declared():
    sources = [path.read_text() for path in (ROOT / "evalkit").rglob("*.py")]
    cells = (cell for path in ROOT.glob("notebooks/*.ipynb") for cell in json.loads(path.read_text())["cells"])
    sources += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    owners = packages_distributions()
    imported = {canonicalize_name(owner) for module in modules for owner in owners.get(module.partition(".")[0], ())}
    assert imported - declared().keys() == {"evalkit"}


def test_the_environment_has_the_same_floors_and_nothing_that_is_only_for_linux():
    listed = re.findall(
        r"^  - ([\w-]+)(.*)", (ROOT / "environment.yml").read_text().partition("dependencies:")[2], re.MULTILINE
    )
    floors = {canonicalize_name(name.removesuffix("-base")): floor for name, floor in listed}
    assert declared().items() <= floors.items()
    assert (all(floors.values()), {"bubblewrap", "libseccomp"} & floors.keys()) == (True, set())


def test_running_out_of_memory_under_a_tight_limit_is_not_the_replys_failure(half, monkeypatch):
    monkeypatch.setattr("evalkit.workers.address_space.limit", lambda: 4 * 10**9)
    verdict = Grader(cache=False).grade(half("code"), marked(code="  if n = 2 then 1 <<< (n * 10 ^ 30) else n / 2"))
    assert (verdict.reward(), "`ulimit -v` allows 4.0 GB" in verdict.diagnostics[0].message) == (None, True)
