"""The floor, tasks with no reference, and promotion."""

import json

import pytest

import evalkit
from evalkit import InputError, checks, load_suite

COUNT = "method Count(n: nat) returns (r: nat) ensures r == n { r := 0; while r != n invariant r <= n { r := r + 1; } }"
SPEC = "function Half(n: nat): nat { if n < 2 then 0 else Half(n - 2) + 1 }\n"
OPEN = SPEC + "method Check(n: nat) ensures Half(2 * n) == n { print n; }"
PROVED = (
    OPEN.replace("print n; }", "print n; Even(n); }")
    + "\nlemma Even(n: nat) ensures Half(2 * n) == n { if n > 0 { Even(n - 1); } }"
)
FILES = {
    "free": "lemma L(x: int) ensures x + 1 > x {}",
    "loop": COUNT,
    "lemma": PROVED.replace("Check", "Known"),
    "open": OPEN,
    "false": "lemma L(x: int) ensures x > 0 {}",
}


@pytest.fixture
def suite(tmp_path):
    folder = tmp_path / "suite"
    folder.mkdir()
    (folder / "suite.toml").write_text('strip = "helpers"')
    for name, text in FILES.items():
        (folder / f"{name}.dfy").write_text(text)
    return folder


def prover(messages):
    return PROVED


def test_each_task_is_labelled_by_its_weakest_solver(suite, tmp_path, cli):
    labels = checks.floor(load_suite(suite).values()).set_index("task")["floor"].to_dict()
    assert labels == {"free": "none", "loop": "search", "lemma": "oracle", "open": "unknown", "false": "unknown"}
    evalkit.run(suite, ["none"], out=tmp_path / "run")
    out = cli("report", tmp_path / "run", "--references")[1]
    assert "Unsolved, though the reference verifies (2): lemma, loop." in out
    assert "Not known to be solvable (2): false, open." in out
    assert "The floor: 2 of 5 tasks (40.0%)" in cli("report", tmp_path / "run", "--floor")[1]
    evalkit.run(suite, ["search"], out=tmp_path / "run")
    rows = [line.split() for line in cli("report", tmp_path / "run", "--floor")[1].splitlines()]
    assert ["search", "1", "0/1", "1/1"] in rows
    assert ["unknown", "2", "0/2", "0/2"] in rows


def test_a_strict_pass_becomes_the_reference_and_the_task_stays(suite, tmp_path, cli):
    before = load_suite(suite)["open"]
    evalkit.run(suite, ["oracle", prover], out=tmp_path / "run")
    assert cli("promote", tmp_path / "run", "--suite", suite)[:2] == (0, "Promoted: open.\n")
    after = load_suite(suite)["open"]
    assert (after.hash, (suite / "open.dfy").read_text()) == (before.hash, OPEN)
    assert checks.task_status([before, after])["reference_verifies"].tolist() == [False, True]
    source = json.loads((suite / "references/open.json").read_text())
    assert (source["run"], source["model"], source["sample"], source["task_hash"]) == ("run", "prover", 0, before.hash)
    assert evalkit.promote(tmp_path / "run", suite) == []


def test_nothing_but_a_strict_pass_that_still_holds_is_promoted(suite, tmp_path):
    def rewriter(messages):
        return PROVED.replace("Even(n); }", "var unused := 0; Even(n); }", 1)

    done = evalkit.run(suite, [rewriter], problems=["open"], out=tmp_path / "run")
    assert (done.verdicts()["passed"].tolist(), evalkit.promote(done, suite)) == ([True], [])
    evalkit.run(suite, [prover], problems=["open"], out=done)
    (suite / "open.dfy").write_text(OPEN.replace("== n", "== n + 1"))
    with pytest.raises(InputError, match="has changed since the run"):
        evalkit.promote(done, suite)
    assert not (suite / "references").exists()


def test_generate_and_twins_from_the_command_line(tmp_path, cli):
    assert cli("generate", "--family", "fold", "--level", 1, "--n", 2, "--seed", 7, "--out", tmp_path / "a")[0] == 0
    assert cli("twins", "--suite", tmp_path / "a", "--out", tmp_path / "b")[0] == 0
    assert list(load_suite(tmp_path / "b")) == list(load_suite(tmp_path / "a"))
    assert checks.selftest(tmp_path / "b")["ok"].tolist() == [True, True]
