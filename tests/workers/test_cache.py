import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from evalkit import Category, Grader, InputError, load_suite
from evalkit.task import digest
from evalkit.workers import pool
from evalkit.workers.cache import BLOCK, Cache

TASK = "method M(x: int) returns (r: int) ensures r > x { r := x + 1; }"
FAILING = "method M(x: int) returns (r: int) ensures r > x {\n  assert x > 0;\n  r := x + 1;\n}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def calls(monkeypatch):
    """The names of the steps that reach a worker."""
    names, call = [], pool.Worker.call

    def spy(worker, seconds, function, *arguments):
        names.append(function.__name__)
        return call(worker, seconds, function, *arguments)

    monkeypatch.setattr(pool.Worker, "call", spy)
    return names


def test_a_program_is_verified_once_and_lines_follow_each_reply(calls):
    replies = [FAILING.replace("{\n", "{" + "\n// note" * n + "\n") for n in range(12)]
    with ThreadPoolExecutor(12) as threads:
        grader = Grader()
        verdicts = list(threads.map(lambda reply: grader.grade(TASK, reply), replies))
    assert calls.count("verify") == 1
    assert [verdict.diagnostics[0].reply_line for verdict in verdicts] == list(range(2, 14))
    assert all(it.program.split("\n")[it.diagnostics[0].line - 1].strip() == "assert x > 0;" for it in verdicts)
    calls.clear()
    assert (Grader().grade_all((TASK, reply) for reply in replies), calls) == (verdicts, [])


def test_the_key_holds_the_task_the_limit_and_the_code(calls, monkeypatch):
    other = TASK.replace("x + 1", "x + 2")
    assert [Grader().grade(task, TASK).strict for task in (TASK, other)] == [True, False]
    assert Grader().grade(other, TASK).passed
    assert calls.count("verify") == 2  # The reply, and whether `other` passes as it is.
    assert Grader(rlimit=10).grade(TASK, TASK).category == Category.TIMEOUT
    calls.clear()
    for user in ("grading.local", "dafny.toolchain"):
        monkeypatch.setattr(f"evalkit.{user}.code_digest", lambda: "edited")
    assert Grader().grade(TASK, TASK).declarations == {"M": "FULL_SUCCESS"}
    assert ("review" in calls, "verify" in calls) == (True, False)


def test_the_key_holds_included_files(tmp_path):
    (tmp_path / "suite.toml").write_text('libraries = ["lib.dfy"]')
    (tmp_path / "one.dfy").write_text('include "lib.dfy"\nlemma L() ensures N == 1 {}')
    for value in (1, 2):
        (tmp_path / "lib.dfy").write_text(f"const N := {value}")
        task = load_suite(tmp_path)["one"]
        assert Grader().grade(task, task.text).passed == (value == 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"\xff\0" + data,
        lambda data: data.replace(b"ASSERTION_FAIL", b"FULL_SUCCESS").replace(b"Invalid", b"Valid"),
    ],
    ids=["cut", "binary", "altered"],
)
def test_a_damaged_cache_costs_no_verdict(folder, damage):
    verdict = Grader().grade(TASK, FAILING)
    for path in folder.glob("*/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert Grader().grade(TASK, FAILING) == verdict


def test_a_cache_that_cannot_be_written_costs_no_verdict(folder):
    folder.write_text("a file where the folder should be")
    assert Grader().grade(TASK, TASK).passed


def test_processes_share_a_cache(python, calls):
    replies = [FAILING.replace("x > 0", f"x * 0 < {n}") for n in range(6)]
    script = f"import evalkit; print([v.passed for v in evalkit.Grader(workers=1).grade_all(({TASK!r}, r) for r in {replies!r})])"
    both = [python("-c", script, stdout=subprocess.PIPE) for _ in range(2)]
    assert [process.communicate()[0] for process in both] == [f"{[False] + [True] * 5}\n"] * 2
    assert (Grader().grade(TASK, replies[1]).passed, calls) == (True, [])


@pytest.mark.parametrize(("task", "reply"), [("method {", TASK), ("", TASK), (TASK, None), (None, TASK)])
def test_bad_arguments_are_errors_not_verdicts(task, reply):
    with pytest.raises(InputError):
        Grader().grade(task, reply)


def test_the_cache_is_bounded_and_keeps_what_is_in_use(folder, monkeypatch):
    monkeypatch.setenv("EVALKIT_CACHE_MB", "10")
    cache, wanted = Cache(), digest("wanted")
    cache.put(wanted, "kept")
    (folder / wanted[:2] / "notes.txt").write_text("not ours")
    for number in range(10_000):
        cache.put(digest(number), "x" * 1000)
        assert cache.get(wanted) == "kept"
    assert 5e6 < BLOCK * len(list(folder.glob("*/*"))) < 10e6
    assert (folder / wanted[:2] / "notes.txt").exists()
