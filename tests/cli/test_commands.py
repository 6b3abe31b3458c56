import shlex
import subprocess

import pytest
from conftest import ROOT

import evalkit
from evalkit.files import BUNDLED

P2 = BUNDLED / "solutions/core/p2_max.dfy"


def test_run_then_report_as_a_process(tmp_path, python):
    arguments = [
        "--suite",
        "core",
        "--problems",
        "p1_abs",
        "p2_max",
        "--models",
        "oracle",
        "none",
        "--k",
        "2",
        "--out",
        tmp_path,
    ]
    done = python("-m", "evalkit", "run", *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=tmp_path)
    out, err = done.communicate()
    assert (done.returncode, "6 of 8 passed" in out, "8/8" in err) == (0, True, True)
    out, _ = python("-m", "evalkit", "report", tmp_path, stdout=subprocess.PIPE).communicate()
    assert "50.0% [15.0%, 85.0%]" in out
    assert "100.0% [51.0%, 100.0%]" in out


def test_check_and_strip(tmp_path, cli):
    status, posed, _ = cli("strip", P2)
    assert (status, "invariant" in posed) == (0, False)
    (tmp_path / "posed").write_text(posed)
    (tmp_path / "changed").write_text(P2.read_text().replace("{\n", "{\n  var unused := 0;\n", 1))
    assert cli("check", P2, P2)[:2] == (0, "FULL_SUCCESS\n")
    assert cli("check", "p2_max", tmp_path / "posed", "--suite", "core")[0] == 1
    assert [cli("check", P2, tmp_path / "changed", *flag)[0] for flag in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --suite cor --models none", 'Did you mean "core"?'),
        ("run --suite core --models orakel", 'Did you mean "oracle"?'),
        ("run --suite core --models none --prompts few", 'no prompt or template file "few"'),
        ("run --suite core --models none --problems p6", 'Did you mean "p6_max_profit"?'),
        ("run --suite core --models none --k 0", "k must be a positive whole number"),
        ("run --suite core --models none --k two", "--k"),
        ("run --suite core --models none --wall nan", "wall must be a positive number"),
        ("run --suite core --models none --job poof", 'Did you mean "proof"?'),
        ("run --suite core --models none --strip all", 'no strip level "all"'),
        ("run --suite core", "name at least one model"),
        ("run --models none", "name a suite"),
        ("rescore missing.jsonl --suite core", "missing.jsonl: No such file"),
        ("report missing", "it does not exist"),
        (f"report '{ROOT}/tests/fixtures'", "It holds: "),
        ("doctor --workers 1", "See `evalkit doctor --help`"),
        ("strip missing.dfy", "missing.dfy: no such file"),
        (f"check '{P2}' missing", "missing: No such file"),
    ],
)
def test_bad_usage_is_one_message(tmp_path, cli, arguments, message):
    out = ["--out", tmp_path / "out"] if arguments.startswith(("run", "rescore")) else []
    status, _, err = cli(*shlex.split(arguments), *out)
    assert (status, err.count("\n"), (tmp_path / "out").exists()) == (2, 1, False)
    assert message in err


def test_report_never_pools_strip_levels_and_can_leave_tasks_out(tmp_path, cli):
    (tmp_path / "free.dfy").write_text("lemma L(x: int) ensures x + 1 > x {}")
    (tmp_path / "false.dfy").write_text("lemma {:axiom} A() lemma L(x: int) ensures x > 0 {}")
    (tmp_path / "fair.dfy").write_text(P2.read_text())
    runs = [evalkit.run(tmp_path, ["oracle"], strip=level, out=tmp_path / level) for level in ("hints", "ghost")]
    out = cli("report", *(run.folder for run in runs))[1]
    assert ("strip hints: 3 tasks" in out, "strip ghost: 3 tasks" in out, out.count("66.7% [20.8%, 93.9%]")) == (
        True,
        True,
        4,
    )
    assert "which a pass takes on trust: false." in out
    out = cli("report", runs[0].folder, "--skip", "free", "unsolvable", "--by", "task")[1]
    assert ("2 of 3 tasks are left out" in out, "fair" in out, "false" in out) == (True, True, False)


@pytest.mark.parametrize(
    ("job", "has_strict"), [("proof", True), ("spec", False), ("code", False), ("code+proof", False)]
)
def test_strict_passes_are_reported_only_where_the_task_has_code_to_keep(tmp_path, cli, job, has_strict):
    summary = cli(
        "run", "--suite", "core", "--problems", "p1_abs", "--job", job, "--models", "oracle", "--out", tmp_path
    )
    report = cli("report", tmp_path)[1]
    assert summary[1].startswith("1 of 1 passed"), summary[2]
    assert ["own code" in summary[1], "strict" in report] == [has_strict] * 2
    assert "strip hints: 1 task\n" in report
    assert ("need not be proved" in report) == (job == "code")


def test_report_says_what_makes_runs_unlike(tmp_path, cli):
    for name, text in {"edited": "ensures x + 1 > x", "kept": "ensures x - 1 < x"}.items():
        (tmp_path / f"{name}.dfy").write_text(f"lemma L(x: int) {text} {{}}")
    first = evalkit.run(tmp_path, ["oracle"], out=tmp_path / "a", progress=False)
    assert [word in cli("report", first.folder)[1] for word in ("differ", "Not every")] == [False, False]
    (tmp_path / "edited.dfy").write_text("lemma L(x: int) ensures x + 2 > x {}")
    cli(
        "run",
        "--suite",
        tmp_path,
        "--problems",
        "edited",
        "--models",
        "none",
        "--rlimit",
        5000,
        "--out",
        tmp_path / "b",
    )
    out = cli("report", first.folder, tmp_path / "b")[1]
    assert "differ in rlimit, which may itself make a gap: 10,000,000 in a, 5,000 in b." in out
    assert "so tests compare only like versions: edited." in out
    assert "samples of all 2 tasks: none has 1." in out


def test_a_function_that_raises_is_heard_once_and_solves_or_fails_nothing(tmp_path, cli, caplog):
    def broken(messages):
        return messages.upper()

    done = evalkit.run("core", [broken], problems=["p1_abs"], k=3, out=tmp_path, progress=False)
    message, ending = caplog.messages
    assert ending.startswith("No reply came for 3 of 3 samples: AttributeError")
    assert "got no reply: AttributeError: 'list' object has no attribute 'upper'" in message
    assert "No reply passed" not in cli("report", done.folder)[1]


def test_without_conda_make_says_what_to_install(tmp_path):
    for name in ("Makefile", "environment.yml", "pyproject.toml"):
        (tmp_path / name).write_text((BUNDLED / name).read_text())
    done = subprocess.run(["make", "demo", "CONDA="], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "needs micromamba, mamba or conda" in done.stderr
