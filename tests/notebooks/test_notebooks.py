"""The notebooks under other parameters than their own, and the scripts that run them. nbval checks the defaults."""

import json
import statistics
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

import evalkit
from evalkit import figures
from evalkit.cli.execution import NotebookError
from scripts import dafny_eval, demo
from scripts.execute import NOTEBOOKS, ROOT, execute
from scripts.refresh_notebooks import WIDGET, chosen, scrubbed
from scripts.sources import checkout

FIGURES = ["capability_matrix", "prompt_effect", "repair_outcome"]
TASK = "method Count(n: nat) returns (i: nat) ensures i == n { i := 0; while i != n { i := i + 1; } }"
PROOF = TASK.replace("i != n", "i != n invariant i <= n")


def printed(name, folder, warning="", **parameters):
    """Execute a notebook, and return what it printed. It must give this warning, and no other."""
    execute(NOTEBOOKS / f"{name}.ipynb", folder / f"{name}.ipynb", **parameters)
    cells = json.loads((folder / f"{name}.ipynb").read_text())["cells"]
    streams = [output for cell in cells for output in cell.get("outputs", []) if output["output_type"] == "stream"]
    warned = ["".join(output["text"]) for output in streams if output["name"] == "stderr"]
    assert [warning in text for text in warned] == [True] * bool(warning), warned
    return "".join("".join(output["text"]) for output in streams)


@pytest.fixture
def suite(tmp_path):
    folder = tmp_path / "counting"
    folder.mkdir()
    (folder / "count.dfy").write_text(PROOF)
    return folder


@pytest.mark.parametrize("path", chosen([]), ids=lambda path: path.stem)
def test_committed_notebook_is_executed_scrubbed_and_mapped(path):
    text = path.read_text()
    notebook = json.loads(text)
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert notebook == scrubbed(notebook)
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert sum("parameters" in cell["metadata"].get("tags", []) for cell in code) == 1
    assert str(ROOT) + "/" not in text
    assert statistics.median(len(cell["source"]) for cell in code) <= 7
    assert path.stem == "00_overview" or path.name in (NOTEBOOKS / "00_overview.ipynb").read_text()


def test_scrubbing_drops_widgets_and_timings_and_joins_streams():
    outputs = [{"output_type": "stream", "name": "stdout", "text": [text]} for text in ("a", "b\n")]
    outputs.append({"output_type": "display_data", "data": {WIDGET: {}}})
    cell = {"metadata": {"tags": [], "papermill": {"duration": 1}}, "outputs": outputs}
    clean = scrubbed({"metadata": {"widgets": {}}, "cells": [cell]})
    assert "widgets" not in clean["metadata"]
    assert clean["cells"] == [{"metadata": {}, "outputs": [outputs[0] | {"text": ["ab\n"]}]}]


def test_grid_takes_parameters_shows_progress_and_extends_its_run(tmp_path):
    given = {"problems": ["p2_max"], "prompts": ["base", "fewshot"], "turns": 2, "out": str(tmp_path / "run")}
    assert "oracle passed 2 of 2" in printed("02_grid", tmp_path, **given)
    assert "none passed 0 of 4" in printed("02_grid", tmp_path, **given, k=2)
    assert WIDGET in (tmp_path / "02_grid.ipynb").read_text()


@pytest.mark.parametrize(("name", "message"), [("models", "pass lists with -y"), ("model", 'Did you mean "models"')])
def test_papermill_stops_at_a_wrong_parameter(tmp_path, name, message):
    with pytest.raises(NotebookError, match=message):
        printed("02_grid", tmp_path, **{name: "oracle"}, out=str(tmp_path / "run"))


@pytest.mark.parametrize(("model", "passed"), [("oracle", 1), ("none", 0)])
def test_analysis_of_a_single_sample(tmp_path, suite, model, passed):
    run = str(evalkit.run(suite, [model], out=tmp_path / "run", progress=False).folder)
    assert f"{passed} of 1 samples pass" in printed("03_comparison", tmp_path, runs=run, out=str(tmp_path))
    assert f"passes on {passed} of 1 tasks" in printed("04_figures", tmp_path, runs=[run], out=str(tmp_path))
    for name in FIGURES:
        with Image.open(tmp_path / f"{name}.png") as image:
            assert round(image.info["dpi"][0]) == 300
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_analysis_keeps_settings_apart_and_blames_no_model_for_an_outage(tmp_path, suite):
    def learner(messages):
        return PROOF if len(messages) > 2 else TASK

    def offline(messages):
        raise ConnectionError

    grids = {
        "repair": {"models": ["oracle", "none", learner, offline], "turns": 2, "k": 8},
        "unstripped": {"models": ["none"], "strip": "nothing"},
        "again": {"models": ["none"], "strip": "nothing"},
    }
    runs = [str(evalkit.run(suite, **grid, out=tmp_path / name, progress=False).folder) for name, grid in grids.items()]
    compared = printed("03_comparison", tmp_path, runs=runs, out=str(tmp_path / "compared"))
    assert "hints stripped): 16 of 32 samples pass; 8 undecided" in compared
    assert "as written): 2 of 2 samples pass" in compared
    assert "Models on one task: 2 of 6 comparisons are significant" in compared
    assert "oracle beats none" in compared
    assert not [line for line in compared.splitlines() if "offline" in line and "beats" in line]
    assert "Repair mended 8 of 8" in printed("04_figures", tmp_path, runs=runs, out=str(tmp_path))
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        f"{name}_counting_proof_{strip}" for name in FIGURES for strip in ("hints", "as_written")
    }


def test_demo_stops_at_a_failed_self_check(tmp_path, monkeypatch):
    notebook = json.loads((NOTEBOOKS / "01_calibration.ipynb").read_text())
    tables = [
        "import pandas as pd",
        "probes = tasks = pd.DataFrame({'expected': ['a'], 'task': ['a'], 'ok': [True]})",
        "cases = pd.DataFrame({'reply': ['missed.dfy'], 'ok': [False]})",
    ]
    first = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    notebook["cells"] = [first | {"source": "\n".join(tables)}, *notebook["cells"][-2:]]
    (tmp_path / "01_calibration.ipynb").write_text(json.dumps(notebook))
    monkeypatch.setattr(demo, "NOTEBOOKS", tmp_path)
    with pytest.raises(NotebookError, match=r"self-checks failed: missed\.dfy"):
        demo.demo(tmp_path / "demo")


def test_models_keep_their_looks_and_no_two_share_them():
    crowd = ["anthropic:claude-haiku-4-5", "oracle", *(f"model {number}" for number in range(20))]
    assert figures.colours(crowd[:2]).items() <= figures.colours(crowd).items()
    assert len({(figures.colours(crowd)[model], figures.markers(crowd)[model]) for model in crowd}) == len(crowd)
    for model in crowd[2:]:
        labels = [model, f"{model} (within 3 turns)"]
        assert {figures.colours([label, *figures.FAMILIAR])[label] for label in labels} == {
            figures.colours([model])[model]
        }


def test_published_tables_hold_the_known_counts():
    master, compositional = (pd.read_csv(ROOT / f"data/dafny_eval_{name}.csv") for name in ("master", "compositional"))
    master["recorded"] = master["recorded_category"] == "FULL_SUCCESS"
    assert (len(master), *master[["passed", "strict", "recorded"]].sum()) == (630, 616, 616, 610)
    haiku_opus_sonnet = master.query("task == 'p6_max_profit'").groupby("model")[["passed", "recorded"]].sum()
    assert haiku_opus_sonnet.to_dict("list") == {"passed": [18, 30, 28], "recorded": [14, 30, 26]}
    assert (len(compositional), compositional["passed"].sum()) == (60, 60)


@pytest.fixture
def source(tmp_path):
    """A local repository laid out as dafny-eval is, whose latest commit has moved on from the pinned one."""
    origin = tmp_path / "origin"
    reply = {"problem": "count", "model": "m", "prompt": "base", "sample": 0, "category": "POSTCONDITION_FAIL"}
    reply["completion_raw"] = f"```dafny\n{TASK}\n```\nOr rather:\n```dafny\n{PROOF}\n```"
    trial = {"problem": "count", "model": "m", "trial": 0, "trajectory": ["PARSE_ERROR", "FULL_SUCCESS"]}
    rows = {"master": reply, "compositional": reply, "repair": trial}
    files = {f"results/results_{name}.jsonl": json.dumps(row) for name, row in rows.items()}
    for name, text in (files | {"solutions/count.dfy": PROOF}).items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_text(text + "\n")

    def git(*arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", "-C", origin, *settings, *arguments], text=True).strip()

    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "--message", "Pinned")
    pinned = git("rev-parse", "HEAD")
    git("rm", "--quiet", "-r", "results")
    git("commit", "--quiet", "--message", "Later")
    return replace(dafny_eval.SOURCE, url=str(origin), commit=pinned)


def test_tables_come_from_a_clone_at_the_pinned_commit(tmp_path, source):
    places = {"beside": tmp_path / "absent", "clones": tmp_path / "clones"}
    clone = checkout(source, **places)
    assert checkout(replace(source, url=str(tmp_path / "gone")), **places) == clone
    tables = source.tables(clone, tmp_path / "runs")
    (row,) = tables["dafny_eval_master.csv"].to_dict("records")
    assert (row["passed"], row["code_blocks"], row["first_block_passed"]) == (True, 2, False)
    assert list(tables["dafny_eval_repair.csv"]["category"]) == ["PARSE_ERROR", "FULL_SUCCESS"]
    for name, table in tables.items():
        assert list(table) == list(pd.read_csv(ROOT / "data" / name))
        assert "method" not in table.to_csv()


def test_a_named_checkout_comes_first_and_the_one_beside_second(tmp_path, source):
    source = replace(source, needs=())
    (tmp_path / source.name).mkdir()
    places = {"beside": tmp_path, "clones": tmp_path / "clones"}
    assert checkout(source, tmp_path / "origin", **places) == tmp_path / "origin"
    assert checkout(source, **places) == tmp_path / source.name


def test_a_failed_clone_leaves_nothing(tmp_path, source):
    with pytest.raises(evalkit.InputError, match="Name a checkout with --dafny-eval"):
        checkout(replace(source, commit="0" * 40), beside=tmp_path / "absent", clones=tmp_path / "clones")
    assert not list((tmp_path / "clones").iterdir())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["scripts.reproduce", "--dafny-eval", "no-such-folder"], "is not a checkout of dafny-eval"),
        (["scripts.refresh_notebooks", "02_gird"], 'Did you mean "02_grid"?'),
    ],
)
def test_scripts_answer_bad_input_with_one_message(command, message):
    done = subprocess.run([sys.executable, "-m", *command], cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr


def test_in_a_study_a_model_has_one_colour_whatever_else_a_figure_shows(monkeypatch):
    models = ["steady", "mock", "third", "fourth"]
    monkeypatch.setenv(figures.STUDY_VARIABLE, json.dumps(models))
    alone = {model: figures.colours([model])[model] for model in models}
    among_notes = figures.colours([*models, *(f"{model} (within 3 turns)" for model in models)])
    assert (len(set(alone.values())), alone.items() <= among_notes.items()) == (4, True)


def test_the_variants_of_a_model_share_its_colour_and_not_its_marker():
    variants = ["m", "m (a)", "m (b)", "m (a) (within 3 turns)", "m (within 3 turns)"]
    assert {figures.colours([*variants, "opus"])[label] for label in variants} == {figures.colours(["m"])["m"]}
    assert len(set(figures.markers([*variants, "opus"]).values())) == 6
    assert figures.markers(["m (a)"])["m (a)"] == figures.markers(["m", "m (a)"])["m (a)"]
