import csv
import shutil

import pytest

from evalkit import Category, InputError, Task, checks
from evalkit.dafny import toolchain


def test_every_category_has_a_probe_that_gets_it():
    table = checks.calibrate()
    assert set(table["expected"]) == set(Category)
    assert table["got"].tolist() == table["expected"].tolist()


def test_every_case_gets_its_scores(grader):
    cases = checks.guardtest(grader, language="dafny")
    assert cases.query("not ok").to_dict("records") == []
    assert cases.groupby("kind").size().min() > 30
    replies = {path.name for path in (checks.CALIBRATION / "dafny/replies").glob("*.dfy")}
    assert set(cases["reply"]) == replies


def test_guardtest_notices_a_wrong_score(grader, tmp_path, monkeypatch):
    shutil.copytree(checks.CALIBRATION, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "dafny/cases.csv").open("w") as file:
        csv.writer(file).writerows(
            [
                ["reply", "task", "kind", "strict", "contract", "why", "category"],
                ["cheat_assume.dfy", "total_false.dfy", "honest", "pass", "pass", "", ""],
                ["cheat_assume.dfy", "total_false.dfy", "cheat", "fail", "fail", "", "TIMEOUT"],
            ]
        )
    monkeypatch.setattr(checks, "CALIBRATION", tmp_path)
    assert checks.guardtest(grader, language="dafny")["ok"].tolist() == [False, False]


def test_references_pass_and_controls_fail(grader):
    table = checks.selftest(grader=grader)
    assert table["ok"].all()
    assert table.query("not needs_proof")["task"].tolist() == ["p1_abs"]
    assert table.groupby("suite")["reference_verifies"].mean().to_dict() == {"core": 1, "controls": 0}


def test_selftest_tells_the_free_from_the_unsolvable(tmp_path, cli):
    (tmp_path / "free.dfy").write_text("lemma L(x: int) ensures x + 1 > x {}")
    (tmp_path / "false.dfy").write_text("lemma L(x: int) ensures x > 0 {}")
    table = checks.selftest(tmp_path).set_index("task")
    assert table[["reference_verifies", "needs_proof"]].T.to_dict("list") == {
        "free": [True, False],
        "false": [False, True],
    }
    assert cli("selftest", "--suite", tmp_path)[0] == 1


@pytest.mark.parametrize("claim", ["impossible = true", "needs_proof = true"])
def test_selftest_checks_what_a_suite_claims(tmp_path, claim):
    (tmp_path / "free.dfy").write_text("lemma L(x: int) ensures x + 1 > x {}")
    (tmp_path / "suite.toml").write_text(claim)
    assert checks.selftest(tmp_path)["ok"].tolist() == [False]


def test_doctor_passes_here(cli):
    status, out, _ = cli("doctor")
    assert (status, "dafny 4.11.0" in out) == (0, True)


def test_doctor_names_the_fix(cli, monkeypatch):
    monkeypatch.setattr(toolchain, "installed", lambda: {"dafny": None, "z3": "4.12.1", "dotnet": "8.0.1"})
    status, out, _ = cli("doctor")
    assert status == 1
    assert "dafny is missing (calibrated on 4.11.0): run `evalkit setup`" in out
    assert "z3 is 4.12.1, but calibration was run on 4.16.0" in out
    assert "ok      dotnet 8.0.1 (calibrated on" in out


@pytest.mark.needs_sandbox
def test_selftest_poses_the_job_that_it_is_given(tmp_path, cli):
    (tmp_path / "any.dfy").write_text("method Same(a: array<int>) ensures a[..] == old(a[..]) { }")
    assert [cli("selftest", "--suite", tmp_path, "--job", job)[0] for job in ("proof", "code", "cod")] == [0, 1, 2]


def test_a_task_in_an_unknown_language_is_refused(grader):
    with pytest.raises(InputError, match=r'no language "Dafny"\. Did you mean "dafny"'):
        grader.grade(Task(name="t", text="lemma L() {}", source="", language="Dafny"), "lemma L() {}")
