"""The grid and repair notebooks, on runs against the loopback server."""

import json
import subprocess
from collections import Counter
from itertools import count

from loopback import KEYS, Answer, Failure, rows, verifying
from test_notebooks import printed

from evalkit import Model
from evalkit.store.rows import key_of
from scripts.execute import ROOT, execute


def test_the_example_grid_runs_through_papermill(server, core, python, tmp_path):
    arrivals = count()
    faults = {5: Failure(429, f"slow down, {KEYS['anthropic']}"), 50: Failure(529), 500: Answer(fault="cut")}

    def respond(body):
        task = next(task for task in core.values() if task.text.strip() in body["messages"][0]["content"])
        return faults.get(next(arrivals)) or Answer(task.text if "haiku" in body["model"] else task.source)

    server.respond = respond
    arguments = [ROOT / "notebooks/02_grid.ipynb", "grid.ipynb", "-f", ROOT / "examples/grid.yaml"]
    process = python("-m", "papermill", *arguments, cwd=tmp_path, stderr=subprocess.PIPE)
    _, err = process.communicate(timeout=900)
    assert process.returncode == 0, err
    verdicts, notebook = rows(tmp_path, "runs/grid/verdicts.jsonl"), (tmp_path / "grid.ipynb").read_text()
    assert (len(verdicts), len(set(map(key_of, verdicts))), len(server.delivered), len(server.calls)) == (
        630,
        630,
        630,
        633,
    )
    assert Counter(row["model"] for row in verdicts if row["passed"]) == {"haiku": 30, "sonnet": 210, "opus": 210}
    assert ("slow down, [hidden]" in notebook, KEYS["anthropic"] in notebook) == (True, False)


def test_the_grid_notebook_stops_at_a_dry_run(server, tmp_path):
    given = {"models": ["openai:m"], "problems": ["p2_max"], "dry_run": True, "out": str(tmp_path / "run")}
    execute(ROOT / "notebooks/02_grid.ipynb", tmp_path / "grid.ipynb", **given)
    assert "method Max" in (tmp_path / "grid.ipynb").read_text()
    assert (server.calls, (tmp_path / "run").exists()) == ([], False)


def test_the_repair_notebook_on_real_folders(server, go, core, tmp_path):
    task, firsts = core["p2_max"], count()

    def respond(body):
        if body["model"] == "down":
            return Failure(500)
        first = len(body["messages"]) == 1
        return Answer(task.source if body["model"] == "sure" or not first or next(firsts) == 0 else task.text)

    server.respond = respond
    models = [Model(f"openai:{name}", name) for name in ("mends", "sure", "down")]
    repair = go(*models, "none", k=4, turns=2, retries=0)
    fresh = go(models[0], k=4, out=tmp_path / "fresh")
    found = printed("05_repair", tmp_path, runs=[str(repair.folder), str(fresh.folder)], out=str(tmp_path))
    # One pass in eight first tries is in 7 of their 28 pairs.
    assert "mends: in 2 calls repair solves 100.0% and resampling 25.0%" in found
    assert (
        "down: in 2 calls repair solves 0.0% and resampling 0.0%. Neither is shown to be better (gain +0%, 95% interval -100% to +100%)"
        in found
    )
    assert "mends rescued 3 of 3 samples whose first error was of the kind reasoning" in found
    assert "Recorded by dafny-eval" not in found
    assert ("SCRIPTED" in found, "none:" in found) == (False, False)


def test_the_repair_notebook_with_one_sample_that_never_failed(server, go, core, tmp_path):
    server.script.append(Answer(core["p2_max"].source))
    folder = str(go("openai:m", turns=4).folder)
    assert "there is no control" in printed("05_repair", tmp_path, runs=folder, out=str(tmp_path))


def test_an_unfinished_run_fails_under_papermill_and_the_comparison_says_so(server, core, python, tmp_path):
    answers = {
        "sure": Answer(core["p2_max"].source),
        "cut": Answer("method", stop="length"),
        "down": Failure(500, "no backend"),
    }
    server.respond = lambda body: answers[body["model"]]
    given = {
        "models": [f"openai:{name}" for name in answers],
        "problems": ["p2_max"],
        "k": 8,
        "retries": 0,
        "out": "run",
    }
    arguments = [ROOT / "notebooks/02_grid.ipynb", "grid.ipynb", "-y", json.dumps(given)]
    process = python("-m", "papermill", *arguments, cwd=tmp_path, stderr=subprocess.PIPE)
    _, err = process.communicate(timeout=900)
    assert (process.returncode, "No reply came for 8 of 24 samples: HTTP 500: no backend" in err) == (1, True)
    verdicts = tmp_path / "run/verdicts.jsonl"
    verdicts.write_text("".join(line for line in verdicts.read_text().splitlines(True) if "openai:down" not in line))
    found = printed(
        "03_comparison", tmp_path, "is unfinished", runs=[str(tmp_path / "run")], out=str(tmp_path / "tables")
    )
    assert "It has none at all of openai:down." in found
    assert "Separable under these token limits, which may be the cause: openai:sure beats openai:cut" in found
    assert "0% and 100% were cut off at max_tokens" in found


def test_the_cost_notebook_on_real_folders(server, go, core, tmp_path):
    def respond(body):
        proof = core["p2_max"].source if len(body["messages"]) > 1 else core["p2_max"].text
        return verifying(proof) if "tools" in body else Answer(proof)

    server.respond, prices = respond, {"input_price": 0, "output_price": 10_000}
    done = go(
        Model("openai:m", "chat", **prices), Model("openai:m", "tool", agent=True, **prices), "oracle", k=2, turns=3
    )
    found = printed("13_cost", tmp_path, runs=[str(done.folder)], out=str(tmp_path), budget=1)
    rates = {"chat (one try)": 0, "chat (resampling)": 0, "chat (repair)": 100, "tool (agent)": 100}
    assert [f"{name} solves {rate}%" in found for name, rate in rates.items()] == [True] * 4
    assert ("SCRIPTED" in found, "oracle" in found, "no two methods are separable" in found) == (False, False, True)
