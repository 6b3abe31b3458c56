"""The manual's commands and Python, run as they are written, on suites cut down to a task or two."""

import json
import re
import shlex
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from conftest import ROOT

import evalkit
from evalkit.cli.parser import parser
from evalkit.cli.study import init
from scripts import reference

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
# These need a cluster, a port or a fresh install. tests/grading/ and `make test-package` run their like.
ELSEWHERE = ("--scheduler", "dask_jobqueue", "evalkit setup", "evalkit serve")
SMALLER = {"generate": ["--level", "1", "--n", "1"]}
GCD = "method Gcd(a: nat) returns (r: nat) ensures r == a { r := 0; while r < a invariant r <= a { r := r + 1; } }"


def blocks(page, kind):
    return [text for language, text in BLOCK.findall(page.read_text()) if language == kind]


def prose(page):
    if page.suffix == ".md":
        return page.read_text()
    return "\n".join("".join(cell["source"]) for cell in json.loads(page.read_text())["cells"] if "outputs" not in cell)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def evalkit_commands(page):
    return [words for words in commands(page) if words[0] == "evalkit"]


def python_blocks(page):
    return blocks(page, "python")


def analyses(page):
    """Its papermill commands, but for the grid's, which test_model_notebooks.py runs."""
    return [words for words in commands(page) if words[0] == "papermill" and "02_grid" not in words[1]]


@pytest.fixture
def study(tmp_path, monkeypatch, server, core):
    """A folder with the files that the manual speaks of. Hosted models are answered by a local server."""
    for name in ("core", "hard"):
        (tmp_path / "solutions" / name).mkdir(parents=True)
        shutil.copy(ROOT / "solutions/core/p2_max.dfy", tmp_path / "solutions" / name)
        (tmp_path / "solutions" / name / "suite.toml").touch()
    for name in ("lean", "holes"):
        (tmp_path / "solutions" / name).symlink_to(ROOT / "solutions" / name)
    monkeypatch.setattr("evalkit.suites.finding.BUNDLED", tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/gcd.dfy").write_text(GCD)
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/largest.dfy").write_text(re.findall(r"(?s)```dafny\n(.*?)```", TUTORIAL.read_text())[0])
    (tmp_path / "reply.txt").write_text(GCD)
    (tmp_path / "replies.csv").write_text("task,text\np2_max,No idea.\n")
    return {"evalkit": evalkit, "task_text": GCD, "reply_text": GCD, "models": ["none"]}


@pytest.mark.parametrize("page", list(filter(evalkit_commands, PAGES)), ids=lambda page: page.stem)
def test_commands_run(page, study, cli):
    for words in evalkit_commands(page):
        options = parser().parse_args(words[1:])
        if any(part in " ".join(words) for part in ELSEWHERE):
            continue
        if "runs/mine" in words[2:3] and options.command != "rescore":
            evalkit.run("mine", ["oracle"], out="runs/mine", progress=False)
        elif getattr(options, "out", None) == "runs/mine":
            shutil.rmtree("runs/mine", ignore_errors=True)
        status, _, errors = cli(*words[1:], *SMALLER.get(options.command, []))
        assert status == 0, f"{words}: {errors}"


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.stem)
def test_python_runs(page, study):
    for text in python_blocks(page):
        for name in re.findall(r'"(runs/(?:mine|generous))"', text):
            evalkit.run("core", ["oracle"], out=name, progress=False)
        compiled = compile(text, page.name, "exec")
        if not any(part in text for part in ELSEWHERE):
            exec(compiled, study)


@pytest.mark.parametrize("page", list(filter(analyses, PAGES)), ids=lambda page: page.stem)
def test_papermill_commands_run_on_what_their_page_made(page, study, cli, python):
    test_commands_run(page, study, cli)
    test_python_runs(page, study)
    evalkit.run("core", ["oracle", "none"], out="runs/grid", progress=False)
    Path("notebooks").symlink_to(ROOT / "notebooks")
    for words in analyses(page):
        process = python("-m", *words, stderr=subprocess.PIPE)
        errors = process.communicate(timeout=600)[1]
        assert process.returncode == 0, errors
        assert "image/png" in Path(words[2]).read_text()


def test_targets_modules_notebooks_and_parameters_exist():
    manual = "\n".join(page.read_text() for page in PAGES)
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set() < set(re.findall(r"(?:`|^)make ([\w-]+)", manual, re.MULTILINE)) <= set(targets)
    assert [name for name in re.findall(r"python -m ([\w.]+)", manual) if not find_spec(name)] == []
    assert [path for path in re.findall(r"\b(?:evalkit|tests)/[\w/]+\.py", manual) if not (ROOT / path).exists()] == []
    for words in (words for page in PAGES for words in commands(page) if "papermill" in words):
        cells = json.loads((ROOT / words[words.index("papermill") + 1]).read_text())["cells"]
        (defaults,) = ("".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", ()))
        named = {words[at + 1].partition(":")[0] for at, word in enumerate(words) if word in ("-p", "-y")}
        assert named <= set(re.findall(r"^(\w+) =", defaults, re.MULTILINE))


def test_the_reference_is_that_of_the_docstrings():
    assert reference.PAGE.read_text() == reference.reference()
    assert "- `stop_reason`: Why it ended" in reference.reference()


@pytest.mark.parametrize("place", ["checkout", "study"])
def test_links_lead_somewhere(place, tmp_path):
    root = init(tmp_path / "study") if place == "study" else ROOT
    pages = [root / "README.md", root / "data/README.md", *root.glob("docs/*.md"), *root.glob("notebooks/*.ipynb")]
    links = [(page, *link) for page in pages for link in LINK.findall(prose(page))]
    assert links
    for page, target, anchor in links:
        file = page.parent / target if target else page
        assert file.exists(), (page.name, target)
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], page.name
