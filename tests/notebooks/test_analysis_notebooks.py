"""Every analysis notebook on awkward runs. The run folders are simulated, and the cells run in this process."""

import json
import re
from pathlib import Path

import pytest
from cells import analyse
from conftest import ROOT
from loopback import Answer

import evalkit
from evalkit import InputError, jobs, notebook, stats
from evalkit.verdict import RELATIONS
from scripts.refresh_notebooks import chosen

FIXTURE = ROOT / "tests/fixtures/format1"
CATEGORIES = {"+": "FULL_SUCCESS", "-": "PARSE_ERROR", "!": "GENERATION_ERROR", "?": "SPEC_UNKNOWN"}
MARKUP = "=x|<b>$\\y_$"

# The idle connections of the providers' tests may be collected while one of these runs.
pytestmark = pytest.mark.filterwarnings("error", "ignore:unclosed <socket:ResourceWarning")


@pytest.fixture
def simulated(tmp_path, jsonl, monkeypatch):
    """Each model has a string for each task: its samples, with a sign of CATEGORIES for each turn."""
    monkeypatch.chdir(tmp_path)
    header = json.loads((FIXTURE / "run.json").read_text())
    task = json.loads((FIXTURE / "tasks.jsonl").read_text())
    blank = json.loads((FIXTURE / "verdicts.jsonl").read_text().splitlines()[0])

    def verdict(sign, job):
        answers = dict.fromkeys(RELATIONS, {"+": "holds", "?": "unknown"}.get(sign))
        stages = {part: {"category": CATEGORIES[sign]} for part in jobs.parts(job) if jobs.is_combined(job)}
        return blank | answers | {"category": CATEGORIES[sign], "passed": sign == "+", "stages": stages}

    def write(name, models, *, turns=2, names=None, **setting):
        setting = {"suite": "s", "job": "proof", "strip": "hints"} | setting
        rows = [
            verdict(sign, setting["job"]) | setting | {"model": model, "sample": sample, "turn": turn}
            | {"task": names[at] if names else f"t{at}", "task_hash": f"{setting['suite']} {at}"}
            for model, tasks in models.items()
            for at, samples in enumerate(tasks)
            for sample, signs in enumerate(samples.split())
            for turn, sign in enumerate(signs)
        ]  # fmt: skip
        Path(name).mkdir()
        parameters = header["parameters"] | setting | {"turns": turns, "models": {}}
        Path(name, "run.json").write_text(json.dumps(header | {"parameters": parameters}))
        jsonl(Path(name, "tasks.jsonl"), [task | {"name": one} for one in {row["task"] for row in rows}])
        jsonl(Path(name, "verdicts.jsonl"), rows)
        return name

    return write


@pytest.mark.parametrize(
    ("models", "rates", "state"),
    [
        ({"m": ["+"]}, [1, 1], "saturated"),
        ({"m": ["-- --", "--"], "n": ["--"]}, [0, 0], "unsolved"),
        ({"m": ["! !"], "n": ["!"]}, [0, 1], "undecided"),
        ({MARKUP: ["+ -+ -- +", "--", "-! ?-"], "n": ["+", "-- + +"]}, [3 / 7, 5 / 7], "mixed"),
    ],
    ids=["one sample", "all failures", "all undecided", "unequal k"],
)
def test_every_notebook_copes(simulated, models, rates, state):
    run, twins = simulated("run", models, job="spec"), simulated("twins", models, job="spec", suite="twins")
    compared = analyse("03_comparison", runs=[run])
    assert list(compared["rates"].loc[0, ["rate", "rate_max"]]) == rates
    assert compared["saturation"]["state"][0] == state
    assert analyse("04_figures", runs=[run])["cells"]["n"].sum() == compared["rates"]["n"].sum()
    repaired = analyse("05_repair", runs=[run])["samples"].query("arm != 'n'")
    assert [repaired["solved"].mean(), (repaired["solved"] | repaired["undecided"]).mean()] == rates
    assert set(analyse("07_contamination", originals=run, twins=[twins])["tests"]["p"]) == {1}
    exported = [path.read_text() for path in Path("runs").rglob("*.csv")]
    assert any("'=x|" in text for text in exported) == (MARKUP in models)
    assert not any(line.startswith("=") or ",=" in line for text in exported for line in text.splitlines())


def test_jobs_strip_levels_and_repeated_runs_stay_apart(simulated, capsys):
    strong, weak = ["+ + + + +"] * 8, ["-- -- -- -- --"] * 8
    runs = [
        simulated("proof", {"a": strong, "b": weak}),
        simulated("whole", {"a": weak}, strip="nothing"),
        simulated("again", {"a": ["+"]}, strip="nothing", turns=1),
        simulated("both", {"a": strong, "b": ["?? ?? ?? ?? ??"] * 8}, job="code+spec"),
    ]
    compared = analyse("03_comparison", runs=runs, score="strict")
    proof, whole, both = re.split(r"(?m)^s \(", capsys.readouterr().out)[1:]
    assert "Separable: a (within 2 turns) beats b (within 2 turns): wins 8 and loses 0 of 8 tasks on 40" in proof
    assert "The runs differ in turns" in whole
    assert "Not separable: a and a (within 2 turns)" in whole
    assert "Not separable: a (within 2 turns) and b (within 2 turns): wins 0 and loses 0 of 8" in both
    assert "with 40 undecided counted against the gap" in both
    assert "beats" not in whole + both
    assert (
        set(compared["stages"]["setting"]) == set(compared["relations"]["setting"]) == {"s (code+spec, hints stripped)"}
    )
    assert {path.suffix for path in Path("runs").rglob("models_across_tasks.*")} == {".csv", ".md", ".tex"}
    assert len(analyse("04_figures", runs=runs, max_tasks=2)["settings"]) == 3
    curves = analyse("05_repair", runs=runs)["curves"].groupby("arm")["high"].min()
    assert curves["b, job proof"] < 0.5 < curves["b, job code+spec"]
    assert len(curves) == 5
    assert "strict rate by task" in compared["summary"]
    assert "k is unequal" in whole
    assert "k is unequal" not in proof
    gains = next(Path("runs/notebooks/repair").glob("*/tables/repair_gain.csv")).read_text()
    assert ("repair_mean_turns" in gains, "calls" in gains) == (True, False)


@pytest.mark.parametrize("name", ["03_comparison", "04_figures"])
def test_tasks_that_need_no_proof_can_be_skipped(name, tmp_path, grader):
    done = evalkit.run(
        "core", ["oracle"], problems=["p1_abs", "p2_max"], out=tmp_path / "run", grader=grader, progress=False
    )
    settings = {"runs": [str(done.folder)], "out": str(tmp_path)}
    assert analyse(name, **settings, skip=["free"])["verdicts"]["task"].tolist() == ["p2_max"]
    assert analyse(name, **settings, skip=None)["verdicts"]["task"].tolist() == ["p1_abs", "p2_max"]
    with pytest.raises(InputError, match='Did you mean "free"'):
        analyse(name, **settings, skip=["fre"])
    with pytest.raises(InputError, match="`skip` needs `runs`"):
        analyse(name, skip=["free"])


def test_tables_go_into_a_paper_as_they_are(simulated):
    folder = analyse("03_comparison", runs=[simulated("run", {"m": ["+ - -", "+ + -"]}, turns=1)])["folder"]
    heading, _, *rows = (folder / "pass_at_k.md").read_text().splitlines()
    assert heading == "| Model | k | Pass rate \\[95% interval\\] |"
    assert [row.partition(" \\[")[0] for row in rows] == ["| m | 1 | 50.0%", "| m | 3 | 100.0%"]
    assert "strict_rate" in (folder / "pass_at_k.csv").read_text()


def test_a_model_keeps_its_colour_on_every_suite(simulated):
    runs = [simulated(suite, {"strong": ["-+ +"]}, suite=suite) for suite in ("core", "lean")]
    palette = analyse("05_repair", runs=runs)["palette"]
    assert (list(palette.index), palette.nunique()) == (["strong on core", "strong on lean"], 1)


def test_the_advice_on_samples_allows_for_the_correction(simulated, capsys):
    run = simulated("run", {"a": ["+ + + +"] * 2, "b": ["- - - -"] * 2}, turns=1)
    analyse("03_comparison", runs=[run])
    assert "4/4 against 0/4; corrected p = 0.057. Such a gap takes about 5 samples each." in capsys.readouterr().out


def test_baselines_are_known_whatever_their_labels_and_make_no_task_informative(tmp_path, grader, capsys):
    models = [{"model": "oracle", "label": "top"}, {"model": "none", "label": "bottom"}]
    done = evalkit.run("core", models, problems=["p2_max"], turns=2, out=tmp_path / "run", grader=grader)
    analyse("03_comparison", runs=[done.folder], out=tmp_path)
    assert "most informative" not in capsys.readouterr().out
    assert analyse("04_figures", runs=[done.folder], out=tmp_path)["turns"].empty


def test_a_model_that_only_one_run_has_is_no_changed_verdict(simulated, capsys):
    runs = [simulated("a", {"m": ["+"]}), simulated("b", {"m": ["+"], "other": ["+ -"]})]
    analyse("11_explorer", runs=runs)
    said = capsys.readouterr().out
    assert ("to the last: none." in said, "are not compared: 2." in said) == (True, True)


def test_repair_says_so_when_there_is_none(simulated, capsys):
    analyse("05_repair", runs=[simulated("once", {"m": ["+ -"]}, turns=1), simulated("none", {"none": ["-"]})])
    analyse("05_repair", runs=["none"])
    assert capsys.readouterr().out.count("There is no repair to measure") == 2


def test_cost_says_so_when_there_are_only_baselines(simulated, capsys):
    analyse("13_cost", runs=[simulated("free", {"oracle": ["+"], "none": ["-"]}, turns=1)])
    assert "only baselines" in capsys.readouterr().out


def test_cost_names_each_method_of_a_model_once(simulated):
    runs = [simulated("once", {"m": ["+ -", "- +"]}, turns=1), simulated("repair", {"m": ["-+ +", "-- -+"]})]
    assert list(analyse("13_cost", runs=runs, axis="calls")["named"]) == ["m (one try)", "m (resampling)", "m (repair)"]
    labels = notebook.load_or_example(runs)["model"]
    assert set(labels) == {"m", "m (within 2 turns)"}


@pytest.mark.parametrize(
    ("other", "tries"), [("+ -", 2), ("- +", 4), ("+ - +", 3)], ids=["copy", "fresh", "longer copy"]
)
def test_the_control_counts_a_copy_of_its_run_once(simulated, other, tries):
    runs = [simulated("once", {"m": [other]}, turns=1), simulated("repair", {"m": ["+ -+"]})]
    curves = analyse("05_repair", runs=runs)["curves"]
    assert curves.query("strategy == 'resampling'")["trials"].iloc[0] == tries


@pytest.mark.parametrize(("seeds", "tries"), [((0, 0), 2), ((0, 1), 3), ((0, 7), 4)])
def test_the_control_counts_a_seed_once(tmp_path, grader, core, server, seeds, tries):
    # The two runs get other replies, so only their seeds can show a draw to be the same.
    server.respond = lambda _: Answer(core["p2_max"].text if (tmp_path / "2").exists() else "No idea.")
    runs = [
        evalkit.run(
            "core",
            [evalkit.Model("openai:m", seed=seed)],
            problems=["p2_max"],
            k=2,
            turns=turns,
            out=tmp_path / str(turns),
            grader=grader,
        )
        for turns, seed in enumerate(seeds, 1)
    ]
    curves = stats.repair_curves(evalkit.load_verdicts(*runs))
    assert curves.query("strategy == 'resampling'")["trials"].iloc[0] == tries


@pytest.mark.parametrize("with_chat", [True, False])
def test_an_agents_final_program_is_not_its_first_try(tmp_path, grader, core, cli, with_chat):
    def agent(_, verify):
        verify("No idea.")
        return core["p2_max"].source

    models = [evalkit.Model(agent, "agent"), *[evalkit.Model(lambda _: "No idea.", "chat")] * with_chat]
    run = evalkit.run("core", models, problems=["p2_max"], turns=2, out=tmp_path / "run", grader=grader)
    rates = analyse("03_comparison", runs=[run.folder], out=tmp_path)["rates"]
    assert rates["first_try"].isna().tolist() == [True] + [False] * with_chat
    status, text, _ = cli("report", run.folder)
    assert (status, re.search(r"agent +base +1 +- +1/1", text) is not None) == (0, True), text


@pytest.mark.parametrize(("suite", "units"), [("dafnybench", [1]), ("other", [])])
def test_the_audit_scores_runs_on_its_fair_tasks_only(simulated, suite, units):
    fair, free = "630-dafny_tmp_tmpz2kokaiq_Solution", "703FinalProject_tmp_tmpr_10rn4z_gaussian"
    run = simulated("run", {"m": ["+ --", "+"]}, suite=suite, names=[fair, free])
    assert list(analyse("06_dafnybench_audit", runs=[run])["our_rates"]["units"]) == units


@pytest.mark.parametrize("path", chosen([]), ids=lambda path: path.stem)
def test_every_notebook_refuses_a_misspelt_parameter_before_any_work(path):
    with pytest.raises(InputError, match='no parameter "rnus"'):
        analyse(path.stem, 3, rnus=["a"])


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("03_comparison", {"run": "a"}, 'Did you mean "runs"'),
        ("03_comparison", {"ks": "1,5"}, "pass lists with -y"),
        ("03_comparison", {"alpha": "5%"}, "alpha must be a number"),
        ("04_figures", {"runs": "[a, b]"}, "pass lists with -y"),
        ("04_figures", {"runs": []}, "runs is empty"),
        ("05_repair", {"runs": "a,b"}, "pass lists with -y"),
        ("06_dafnybench_audit", {"runs": '["a"]'}, "pass lists with -y"),
        ("07_contamination", {"originals": "a b", "twins": "c"}, "originals is the string 'a b'"),
        ("02_grid", {"problems": "[p1_abs]"}, "pass lists with -y"),
        ("02_grid", {"dry_run": "false"}, "dry_run must be True or False"),
    ],
)
def test_a_parameter_of_the_wrong_kind_is_named(name, parameters, message):
    with pytest.raises(InputError, match=message):
        analyse(name, **parameters)


def test_cautions_need_the_verdicts_of_one_setting_from_run_folders(simulated):
    both = notebook.load_runs([simulated("a", {"m": ["+"]}), simulated("b", {"m": ["+"]}, job="code")])
    assert [notebook.cautions(rows) for _, rows in both.groupby("run")] == [
        [],
        ["Code passes on its tests, and need not be proved."],
    ]
    for verdicts, message in (
        (both, "one suite, job and strip level"),
        (notebook.bundled_table("verina"), 'no column "run"'),
    ):
        with pytest.raises(InputError, match=message):
            notebook.cautions(verdicts)


@pytest.mark.parametrize(("turns", "taken", "differ"), [(3, "+", False), (1, "-+", True)])
def test_a_rescored_run_differs_in_turns_only_if_it_took_more(simulated, turns, taken, differ):
    runs = [simulated("first", {"m": ["+"]}, turns=turns), simulated("again", {"m": [taken]})]
    header = json.loads(Path("again/run.json").read_text())
    del header["parameters"]["turns"]
    Path("again/run.json").write_text(json.dumps(header))
    said = ["The runs differ in turns, which may itself make a gap: 2 in again, 1 in first."]
    assert notebook.cautions(notebook.load_runs(runs)) == said * differ


def test_an_agent_with_its_models_label_is_no_try_of_it_and_is_not_pooled_with_it(tmp_path, grader, core, cli):
    def agent(_, verify):
        verify("No idea.")
        return core["p2_max"].source

    given = {"problems": ["p2_max"], "k": 2, "grader": grader}
    looped = evalkit.run("core", [evalkit.Model(agent, "m")], out=tmp_path / "agent", **given)
    repaired = evalkit.run("core", [evalkit.Model(lambda _: "No idea.", "m")], turns=2, out=tmp_path / "chat", **given)
    control = stats.repair_curves(evalkit.load_verdicts(looped, repaired)).query("strategy == 'resampling'")
    assert (list(control["rate"]), list(control["trials"])) == ([0, 0], [2, 1])

    models = [evalkit.Model(agent, "agent"), evalkit.Model(lambda _: "No idea.", "chat")]
    evalkit.run("core", models, turns=2, out=tmp_path / "both", **given)
    by_prompt = cli("report", str(tmp_path / "both"), "--by", "prompt")[1]
    assert ("is_agent" in by_prompt, "2/4" in by_prompt) == (True, False)
    assert "for an agent it is the final program" in cli("report", str(tmp_path / "both"), "--by", "model", "turn")[1]


@pytest.mark.parametrize(("other", "n"), [("+ --", 2), ("-- +", 4)], ids=["copy", "fresh"])
def test_the_difficulties_count_a_repeated_draw_once(simulated, capsys, other, n):
    runs = [simulated("once", {"m": ["+ -"]}, turns=1), simulated("repair", {"m": [other]})]
    assert list(analyse("03_comparison", runs=runs)["difficulties"]["n"]) == [n]
    assert ("2 samples repeat a draw" in capsys.readouterr().out) == (n == 2)


@pytest.mark.parametrize(("other", "tries"), [({"seed": 7}, 4), ({"seed": 7, "temperature": 1.5}, 2)])
def test_the_control_takes_no_try_that_had_other_settings(tmp_path, grader, core, server, other, tries):
    server.respond = lambda _: Answer(core["p2_max"].text if (tmp_path / "repair").exists() else "No idea.")
    given = {"problems": ["p2_max"], "k": 2, "grader": grader}
    once = evalkit.run("core", [evalkit.Model("openai:m", **other)], out=tmp_path / "once", **given)
    repair = evalkit.run("core", [evalkit.Model("openai:m")], turns=2, out=tmp_path / "repair", **given)
    curves = analyse("05_repair", runs=[str(once.folder), str(repair.folder)])["curves"]
    assert curves.query("strategy == 'resampling'")["trials"].iloc[0] == tries


def test_cost_gives_a_colour_to_each_of_two_labels_that_differ_in_a_note(simulated):
    run = simulated("run", {"m (warm)": ["+ -"], "m (cold)": ["- +"]}, turns=1)
    assert analyse("13_cost", runs=[run], axis="calls")["palette"].nunique() == 2


def test_a_misspelt_score_is_named():
    with pytest.raises(InputError, match=r"score must be .* not 'strcit'"):
        analyse("03_comparison", score="strcit")
