"""A study file's mistakes are found before any call, and its budget is for all of its grids. See also tests/studies."""

import pytest
import yaml

from evalkit import Run

MODEL = {"model": "openai:m", "max_tokens": 50, "input_price": 0, "output_price": 10_000}
STUDY = {
    "out": "runs/s",
    "every_grid": {"suite": "core", "problems": ["p2_max"], "models": [MODEL], "k": 2},
    "grids": {"a": {}, "b": {}},
}


@pytest.fixture
def study(cli, tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)

    def run(*flags, **changes):
        (tmp_path / "s.yaml").write_text(yaml.safe_dump(STUDY | changes))
        status, _, errors = cli("study", "s.yaml", *flags)
        return status, errors

    return run


@pytest.mark.parametrize(
    ("flags", "changes", "message"),
    [
        ([], {"grids": {"a": {}, "b": {"turn": 2}}}, 'grid b: a run has no setting "turn". Did you mean "turns"?'),
        ([], {"grids": {"a": {"out": "x"}}}, "a grid cannot set `out`"),
        ([], {"grids": {"../a": {}}}, "s.yaml: grids.../a"),
        ([], {"grid": {}}, "s.yaml: grid: Extra inputs"),
        ([], {"analyses": {"x": {"notebook": "03_comparison", "runs": ["c"]}}}, 'x reads "c", which is no grid'),
        ([], {"analyses": {"a": {"notebook": "03_comparison", "runs": ["a"]}}}, "both a grid and an analysis"),
        ([], {"analyses": {"x": {"notebook": "03", "runs": ["a"]}}}, 'Did you mean "03_comparison"?'),
        ([], {"analyses": {"x": {"notebook": "13_cost", "runs": ["a"], "axes": "calls"}}}, 'Did you mean "axis"?'),
        ([], {"grids": {"a": {}, "b": {"progress": False}}}, 'grid b: 02_grid has no parameter "progress"'),
        (["--key-free"], {}, "has no `key_free`"),
        (["--set", "k"], {}, "--set takes NAME=VALUE"),
    ],
)
def test_a_mistake_is_named_before_any_call(study, server, tmp_path, flags, changes, message):
    status, errors = study(*flags, **changes)
    assert (status, server.calls, (tmp_path / "runs").exists()) == (2, [], False)
    assert message in errors


def test_a_dry_run_totals_the_grids(study, server):
    status, errors = study("--dry-run", "--set", "k=3")
    assert (status, server.calls, errors.splitlines()[-1]) == (
        0,
        [],
        "In all: at most 6 calls still to make, for 3.00.",
    )


def test_the_budget_is_for_all_the_grids(study, server):
    status, errors = study(budget=1.6)
    assert (status, len(server.calls), "Stopped by the budget" in errors) == (1, 3, True)
    assert "were not made again" not in errors
    assert (study(budget=2.1)[0], len(server.calls)) == (0, 4)
    assert "report.html were not made again" in study("--set", "k=3", budget=2.1)[1]


def test_an_analysis_that_fails_does_not_stop_the_others(study, tmp_path):
    analyses = {
        "bad": {"notebook": "13_cost", "runs": ["a"], "axis": "tea"},
        "good": {"notebook": "13_cost", "runs": ["a"]},
    }
    status, errors = study(grids={"a": {}}, analyses=analyses)
    assert (status, "analysis bad: 13_cost.ipynb failed: InputError" in errors) == (1, True)
    table = (tmp_path / "runs/s/good/tables/per_solved.md").read_text()
    assert table.startswith("| Method | Tasks | Cost of a solved task \\[95% interval\\] |")


def test_the_analyses_read_only_what_the_file_still_lists(study, server, tmp_path):
    more = {"models": [MODEL, "oracle"], "problems": ["p2_max", "p3_linear_search"], "turns": 2}
    assert (study(grids={"a": more})[0], len(server.calls)) == (0, 8)
    assert (study(grids={"a": {"k": 1}})[0], len(server.calls)) == (0, 8)
    whole, listed = Run("runs/s/a"), Run("runs/s/as.listed/a")
    assert (len(whole.verdicts()), len(listed.verdicts()), len(listed.replies())) == (12, 1, 1)
    page = (tmp_path / "runs/s/report.html").read_text()
    assert [word in page for word in ("p2_max", "p3_linear_search", "oracle", "unfinished")] == [True] + [False] * 3


def test_a_trial_on_some_tasks_does_not_narrow_the_study(study):
    every_grid = {"suite": "core", "models": ["none"]}
    assert study("--set", "problems=[p2_max]", every_grid=every_grid, grids={"a": {}})[0] == 0
    assert "at most 9 calls" in study("--dry-run", every_grid=every_grid, grids={"a": {}})[1]


def test_replace_reaches_the_grids_that_have_the_name(study, server):
    grids = {"a": {}, "b": {"models": ["none"]}}
    assert study(grids=grids)[0] == 0
    grids["a"] = {"models": [MODEL | {"temperature": 0.5}]}
    assert "--replace openai:m" in study(grids=grids)[1]
    assert 'Did you mean "openai:m"?' in study("--replace", "openai:n", grids=grids)[1]
    assert (study("--replace", "openai:m", grids=grids)[0], len(server.calls)) == (0, 4)


def test_replacing_what_a_dropped_model_answered_does_not_fail_the_study(study, server):
    assert study(grids={"a": {"k": 3}})[0] == 0
    warmer = {"a": {"k": 1, "models": [MODEL | {"temperature": 0.5}]}}
    status, errors = study("--replace", "openai:m", grids=warmer)
    assert (status, len(server.calls)) == (0, 4), errors
    assert "their replies stay" not in errors


def test_what_is_renamed_or_moved_is_not_paid_for_again(study, server, tmp_path):
    assert study(grids={"a": {}})[0] == 0
    for grids, advice in [
        ({"b": {}}, "Rename that folder to runs/s/b."),
        ({"b": {"turns": 3}}, "Rename that folder to runs/s/b."),
        ({"a": {"models": ["none"]}, "b": {}}, "List them as they were"),
        ({"a": {"models": [MODEL | {"label": "new"}]}}, 'runs/s/a has the model "openai:m"'),
    ]:
        status, errors = study(grids=grids)
        assert (status, len(server.calls), advice in errors) == (2, 2, True), errors
    for grids in ({"a": {}, "b": {}}, {"b": {"models": [MODEL | {"temperature": 0.5}]}}, {"b": {"strip": "nothing"}}):
        assert study("--dry-run", grids=grids)[0] == 0
    (tmp_path / "runs/s/a").rename(tmp_path / "runs/s/b")
    assert (study(grids={"b": {}})[0], len(server.calls)) == (0, 2)
    assert (study("--pay-again", grids={"c": {}})[0], len(server.calls)) == (0, 4)
    assert study("--dry-run", grids={"c": {}})[0] == 0


def test_what_a_dropped_grid_spent_still_counts(study, server):
    assert study(budget=1.6, grids={"a": {}})[0] == 0
    status, errors = study(budget=1.6, grids={"b": {"problems": ["p3_linear_search"]}})
    assert (status, len(server.calls), "spent 1 of the study's budget of 1.6" in errors) == (1, 3, True)


def test_a_budget_is_raised_on_the_command_line_and_not_lost_by_leaving_it_out(study, server):
    assert study(budget=0.6, grids={"a": {}})[0] == 1
    assert "the study needs a `budget`" in study(grids={"a": {}})[1]
    assert "budget: Input should be" in study("--set", "budget=lots", budget=0.6, grids={"a": {}})[1]
    assert (study("--set", "budget=1.1", budget=0.6, grids={"a": {}})[0], len(server.calls)) == (0, 2)


def test_an_analysis_leaves_no_outdated_figure_and_keeps_the_users_files(study, tmp_path):
    grids, folder = {"a": {}, "b": {"strip": "nothing"}}, tmp_path / "runs/s/x"
    assert study(grids=grids, analyses={"x": {"notebook": "03_comparison", "runs": ["a", "b"]}})[0] == 0
    assert len(list(folder.glob("*.png"))) == 2
    (folder / "notes.md").write_text("Mine.")
    assert study(grids=grids, analyses={"x": {"notebook": "03_comparison", "runs": ["a"]}})[0] == 0
    assert ([path.name for path in folder.glob("*.png")], (folder / "notes.md").exists()) == (["pass_rates.png"], True)


def test_a_dropped_analysis_and_an_outdated_excerpt_are_removed(study, tmp_path):
    analysis, folder = {"notebook": "13_cost", "runs": ["a"]}, tmp_path / "runs/s"
    assert study(grids={"a": {}})[0] == study(grids={"a": {"k": 1}}, analyses={"x": analysis, "y": analysis})[0] == 0
    (folder / "y/notes.md").write_text("Mine.")
    assert {"as.listed", "x", "x.ipynb"} < {path.name for path in folder.iterdir()}
    assert study(grids={"a": {}})[0] == 0
    assert {path.name for path in folder.iterdir()} == {"a", "a.ipynb", "report.html", "y"}
    assert [path.name for path in (folder / "y").rglob("*.*")] == ["notes.md"]


def test_the_users_files_beside_an_excerpt_are_kept(study, tmp_path):
    assert study(grids={"a": {}})[0] == study(grids={"a": {"k": 1}})[0] == 0
    (notes := tmp_path / "runs/s/as.listed/a/notes.md").write_text("Mine.")
    assert (study(grids={"a": {}})[0], list(notes.parent.iterdir())) == (0, [notes])


def test_grids_that_are_renamed_together_are_each_led_to_their_own_folder(study, server, tmp_path):
    assert study(grids={"a": {}, "b": {"turns": 2}})[0] == 0
    paid = len(server.calls)
    relabelled = {"models": [MODEL | {"label": "new"}]}
    errors = study(grids={"a": relabelled, "b": relabelled | {"turns": 2}})[1]
    assert "grid a would pay again for samples that the file no longer lists: runs/s/a has" in errors
    for old, new in ("bc", "ad"):
        errors = study(grids={"c": {"turns": 2}, "d": {}})[1]
        assert (f"runs/s/{old} has" in errors, f"Rename that folder to runs/s/{new}." in errors) == (True, True)
        (tmp_path / "runs/s" / old).rename(tmp_path / "runs/s" / new)
    assert (study(grids={"c": {"turns": 2}, "d": {}})[0], len(server.calls)) == (0, paid)


def test_a_renamed_suite_is_not_paid_for_again(study, server, tmp_path, core):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/p2_max.dfy").write_text(core["p2_max"].source)
    assert study(grids={"a": {"suite": "old"}})[0] == 0
    (tmp_path / "old").rename(tmp_path / "new")
    assert 'put name = "old" in its suite.toml' in study(grids={"a": {"suite": "new"}})[1]
    assert "would pay again" in study(grids={"b": {"suite": "new"}})[1]
    (tmp_path / "new/suite.toml").write_text('name = "old"')
    assert (study(grids={"a": {"suite": "new"}})[0], len(server.calls)) == (0, 2)


def test_the_advice_to_replace_can_be_pasted_into_a_shell(study):
    model = MODEL | {"label": "m (warm)"}
    assert study(grids={"a": {"models": [model]}})[0] == 0
    assert "--replace 'm (warm)'" in study(grids={"a": {"models": [model | {"seed": 1}]}})[1]
