"""A path means the same however a notebook is started, and a mistake is one message."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import evalkit
from evalkit.cli.study import init
from evalkit.notebook import load_runs, output_folder, set_up


@pytest.fixture
def study(tmp_path):
    """A study that lies inside another folder called notebooks."""
    return init(tmp_path / "notebooks" / "study")


def papermill(study, *arguments, cwd):
    command = [sys.executable, "-m", "papermill", study / "notebooks/02_grid.ipynb", study / "done.ipynb", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def test_papermill_from_another_folder_and_a_kernel_in_notebooks_mean_one_run(study, tmp_path, monkeypatch):
    assert papermill(study, "-p", "suite", "tasks", "-p", "out", "runs/first", cwd=tmp_path).returncode == 0
    assert "The run is in runs/first." in (study / "done.ipynb").read_text()
    monkeypatch.chdir(study / "notebooks")
    for _ in range(2):
        set_up()
        assert (Path.cwd(), output_folder("runs/first", "grid")) == (study, Path("runs/first"))
        assert load_runs("runs/first").groupby("model")["baseline"].all().to_dict() == {"none": True, "oracle": True}


@pytest.mark.parametrize("start", [set_up, lambda: None], ids=["set_up", "a notebook without it"])
def test_a_run_at_the_old_place_is_still_found(study, monkeypatch, caplog, start):
    (study / "notebooks/runs/old").mkdir(parents=True)
    monkeypatch.chdir(study / "notebooks")
    start()
    assert output_folder("runs/old", "grid").resolve() == study / "notebooks/runs/old"
    assert output_folder("runs/new", "grid").resolve() == study / "runs/new"
    (study / "runs/old").mkdir(parents=True)
    assert output_folder("runs/old", "grid").resolve() == study / "runs/old"
    assert f"There is another at {study / 'notebooks/runs/old'}" in caplog.text


def test_the_tables_of_other_runs_go_to_another_folder(study, monkeypatch):
    monkeypatch.chdir(study)
    folders = {
        output_folder(None, "comparison", runs=runs) for runs in (None, ["a/run"], ["b/run"], "b/run", ["a/run", "c"])
    }
    assert len(folders) == 4


def test_a_mistake_is_one_message_in_the_notebook_and_in_the_terminal(study):
    done = papermill(study, "-p", "suite", "cor", cwd=study)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert done.stderr.splitlines()[-1].startswith("evalkit: ")
    outputs = [
        one for cell in json.loads((study / "done.ipynb").read_text())["cells"] for one in cell.get("outputs", [])
    ]
    ((shown,),) = [one["traceback"] for one in outputs if one["output_type"] == "error"]
    assert (shown.startswith("InputError: "), 'Did you mean "core"' in shown) == (True, True)


def test_an_interrupt_says_what_was_stored(tmp_path, grader):
    replies = iter(["no idea", "nor now"])

    def model(_):
        if (reply := next(replies, None)) is None:
            raise KeyboardInterrupt
        return reply

    with pytest.raises(KeyboardInterrupt, match=r"Stored in .*run: replies 2, verdicts [012]\. Run the same again"):
        evalkit.run("core", [model], problems=["p1_abs"], k=3, concurrency=1, out=tmp_path / "run", grader=grader)
