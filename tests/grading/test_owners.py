"""Every failure has one owner. Every process that is killed or suspended here descends from the test's own."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from conftest import HALF, ROOT, marked

from evalkit import Category, Grader, InputError, load_suite, rescore, run
from evalkit.workers import confinement, pool

HEAD = "method Twice(n: nat) returns (r: int)"
TWICE = f"{HEAD} ensures r == 2 * n {{ r := 0; for i := 0 to n invariant r == 2 * i {{ r := r + 2; }} }}"
MARK = "ghost predicate Mark(i: int) { true }\n"
BAD_TRIGGER = "forall i, j {:trigger Mark(i)} :: Mark(i) && Mark(j)"
# Only tests can show that these are right: the code has no invariant, and the contract needs induction.
RIGHT = {
    ("dafny", "proof"): TWICE,
    ("dafny", "code"): f"{HEAD} {{ r := 0; for i := 0 to n {{ r := r + 2; }} }}",
    ("dafny", "spec"): f"function D(n: nat): int {{ if n == 0 then 0 else D(n - 1) + 2 }} {HEAD} ensures r == D(n)",
    ("lean", "proof"): (HALF / "task.lean").read_text(),
    ("lean", "code"): marked(code="  n / 2"),
    ("lean", "spec"): marked(precond="  n % 2 = 0", postcond="  result + result = n"),
}


def role_of(process):
    """Which kind of child process this is. A copy of Lean's server goes by the action that it was asked for."""
    words = process.cmdline()
    if not words[0].endswith("/driver"):
        known = {"evalkit.workers.worker": "worker", "harness": "harness"}
        return "z3" if words[0].endswith("/z3") else known.get(words[3])
    if words[1] == "serve" and process.parent().cmdline() == words:
        return json.loads(Path(process.cwd(), "../given/request").read_text())["action"]
    return words[1]


@pytest.fixture
def pose(grader, half, tmp_path, monkeypatch):
    """Pose a task with the shared cache. Graders that the test then makes share an empty one."""
    (tmp_path / "twice.dfy").write_text(TWICE)
    monkeypatch.setenv("EVALKIT_CACHE", str(tmp_path / "cache"))

    def posed(job, language="dafny"):
        return half(job) if language == "lean" else load_suite(tmp_path / "twice.dfy", job=job, grader=grader)["twice"]

    return posed


@contextmanager
def striking(victim, how, times=None):
    """Send a signal to each such process as soon as it is seen, or to the first few. At least one must be."""
    struck, done = set(), threading.Event()

    def strike():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, OSError, IndexError, ValueError, AttributeError):
                if process not in struck and len(struck) != times and role_of(process) == victim:
                    process.send_signal(how)
                    struck.add(process)

    def keep_striking():
        while not done.wait(0.002):
            strike()

    strike()
    thread = threading.Thread(target=keep_striking)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert struck


@pytest.mark.parametrize(
    ("language", "job", "victim"),
    [
        ("dafny", "proof", "z3"),
        ("dafny", "code", "harness"),
        ("dafny", "spec", "harness"),
        ("dafny", "proof", "worker"),
        ("lean", "proof", "compile"),
        ("lean", "proof", "audit"),
        ("lean", "proof", "serve"),
        ("lean", "proof", "split"),
        ("lean", "code", "run"),
        ("lean", "spec", "attempt"),
    ],
)
def test_an_outage_is_undecided_and_a_kill_costs_nothing_from_the_same_cache(pose, language, job, victim):
    task, reply, grader = pose(job, language), RIGHT[language, job], Grader(wall=20)
    pool.close()
    with striking(victim, signal.SIGKILL):
        verdict = grader.grade(task, reply)
    assert (verdict.category, verdict.reward()) == (Category.VERIFIER_ERROR, None)
    with striking(victim, signal.SIGKILL, times=1):
        assert grader.grade(task, reply).reward() == 1


def test_a_reply_that_is_killed_twice_gets_its_verdict_in_a_fresh_process(pose):
    task = pose("code")
    with striking("harness", signal.SIGTERM, times=2):
        assert Grader().grade(task, RIGHT["dafny", "code"]).reward() == 1


@pytest.mark.parametrize(("language", "victim"), [("dafny", "z3"), ("lean", "compile")])
def test_a_suspended_process_costs_no_verdict(pose, language, victim):
    task, reply, grader = pose("proof", language), RIGHT[language, "proof"], Grader(wall=10)
    pool.close()
    assert not grader.grade(task, task.text).passed
    with striking(victim, signal.SIGSTOP, times=1):
        verdict = grader.grade(task, reply)
    assert (verdict.reward(), verdict.backstop) == (1, None)


def test_a_suspended_worker_that_is_sent_a_long_reply_costs_no_verdict(pose, monkeypatch):
    task, grader = pose("proof"), Grader()
    monkeypatch.setattr(pool, "TRANSFER_SECONDS", 2)
    pool.close()
    assert not grader.grade(task, task.text).passed
    pool._idle[0].process.suspend()
    assert grader.grade(task, f"{'Let me think. ' * 100_000}\n```dafny\n{TWICE}\n```").passed


def test_an_outage_between_stages_is_undecided(pose):
    task, grader = pose("code+proof"), Grader()
    assert grader.grade(grader.pose_stage(task, "code"), TWICE).passed
    pool.close()
    with striking("worker", signal.SIGKILL):
        assert grader.grade(task, TWICE).reward() is None
    assert grader.grade(task, TWICE).reward() == 1


FILL_THE_DISK = """
import json, shutil, sys, tempfile
from pathlib import Path
from evalkit import Grader, load_suite

grader, filler = Grader(), Path(tempfile.gettempdir(), "filler")
for suite, job, reply, room in json.loads(sys.argv[1]):
    (task,) = load_suite(suite, job=job, grader=grader).values()
    filler.write_bytes(bytes(shutil.disk_usage(filler.parent).free - room))
    print(grader.grade(task, reply).category, end=" ")
    filler.unlink()
    print(grader.grade(task, reply).category)
"""


def test_a_full_disk_is_undecided_and_leaves_nothing_in_the_cache(pose, tmp_path):
    """With a little room left, Python does not turn to another folder, and Lean writes part of a module."""
    helpers = "\n".join(f"def plus{k} (n : Nat) := n + {k}" for k in range(6))
    cases = [
        (str(HALF), "code", marked(code_aux=helpers, code="  n / 2"), 12 << 10),
        (str(tmp_path / "twice.dfy"), "spec", RIGHT["dafny", "spec"], 4 << 10),
    ]
    (small := tmp_path / "small").mkdir()
    working = [way.program for way in confinement.candidates("bubblewrap") if not confinement.why_not(way)]
    if not working:
        pytest.skip("needs a bubblewrap that starts, to mount a small disk")
    with_a_small_disk = [working[0], "--dev-bind", "/", "/", "--size", str(32 << 20), "--tmpfs", small]
    printed = subprocess.check_output(
        [*with_a_small_disk, sys.executable, "-c", FILL_THE_DISK, json.dumps(cases)],
        env=os.environ | {"TMPDIR": str(small)},
        cwd=ROOT,
        text=True,
    )
    assert printed.splitlines() == ["VERIFIER_ERROR FULL_SUCCESS"] * 2


def test_a_crash_is_the_replys_and_repair_is_told_why(pose, tmp_path):
    told = []

    def model(messages):
        told.append(messages[-1]["content"])
        return TWICE if told[1:] else MARK + TWICE.replace("r := 0;", f"r := 0; assert {BAD_TRIGGER};")

    done = run(tmp_path / "twice.dfy", [model], turns=3, out=tmp_path / "run", progress=False)
    first = done.verdict("twice", "model", "base")
    assert (first.category, first.reward(), "Mark(j)" in first.program) == (Category.OTHER_VERIFICATION_FAIL, 0, True)
    assert "trigger must mention all quantified variables" in told[1]
    assert done.verdicts()["passed"].tolist() == [False, True]
    pool.close()
    assert (Grader().grade(done.tasks["twice"], done.replies()["text"][0]), pool._idle) == (first, [])


@pytest.mark.parametrize(
    ("job", "reply", "category"),
    [
        # Dafny crashes when it verifies this code.
        ("code+proof", f"{HEAD} {{ r := n + n; assert assigned(n); }}", Category.OTHER_VERIFICATION_FAIL),
        # This contract fits the limit on size, but not together with the reference's code.
        ("spec+proof", f"{HEAD} ensures var {'x' * 249_900} := 0; r == 2 * n", Category.SPEC_UNKNOWN),
    ],
    ids=["in code", "between stages"],
)
def test_no_stage_lets_a_crash_withhold_the_reward(pose, job, reply, category):
    verdict = Grader().grade(pose(job), reply)
    assert (verdict.reward(), verdict.stages[job.partition("+")[0]].category) == (0, category)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("while n > 12 { r := 1; } r := if n > 12 then 0 else 2 * n;", "does not finish"),
        ("if n >= 0 { " * 120 + "r := 1;" + "}" * 120, "could not be run"),
    ],
    ids=["hangs on a large input", "too deep for Python"],
)
def test_code_cannot_make_itself_untested(pose, grader, body, said):
    verdict = grader.grade(pose("code"), f"{HEAD} {{ {body} }}")
    assert (verdict.category, verdict.reward(), said in verdict.diagnostics[0].message) == (Category.TEST_FAIL, 0, True)


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("IO.Process.exit (128 + 9)", "signal 9"),
        ('for k in [0:99] do IO.FS.writeBinFile s!"{k}" ⟨.replicate 9000000 0⟩', "No space left"),
    ],
    ids=["ends as if killed", "fills its scratch folder"],
)
def test_a_lean_proof_that_imitates_a_fault_earns_nothing(ungated, half, program, said):
    verdict = ungated.grade(half("proof"), marked(proof_aux=f"#eval show IO Unit from do {program}", proof="  sorry"))
    assert verdict.reward() == 0
    assert said.lower() in verdict.diagnostics[0].message.lower()


def test_lean_code_that_sleeps_earns_nothing(half):
    verdict = Grader(wall=10).grade(half("code"), marked(code="  dbgSleep 4000000 fun _ => n / 2"))
    assert (verdict.category, verdict.backstop, verdict.reward()) == (Category.TIMEOUT, "wall", 0)


def test_lean_code_that_crashes_is_told_why_but_not_the_tasks_test(grader, half):
    verdict = grader.grade(half("code"), marked(code="  if n = 2 then 1 <<< (n * 10 ^ 30) else n / 2"))
    assert (verdict.reward(), verdict.diagnostics[0].message) == (0, "the code runs out of stack or memory on a test")


def test_a_resume_may_raise_the_wall_and_grades_again_what_met_it(pose, tmp_path, short_wall):
    calls = []

    def model(messages):
        calls.append(messages)
        return TWICE

    def go(wall, **more):
        grader = Grader(wall=wall, workers=1)
        done = run(tmp_path / "twice.dfy", [model], out=tmp_path / "run", grader=grader, progress=False, **more)
        again = rescore(done, out=tmp_path / "again", grader=grader, progress=False)
        return [one.verdicts()["category"].tolist() for one in (done, again)]

    load_suite(tmp_path / "twice.dfy")
    assert go(short_wall, k=2) == [["TIMEOUT"] * 2] * 2
    # A command that covers part of the run leaves the rest for a later one.
    assert go(60, k=1) == [["FULL_SUCCESS", "TIMEOUT"], ["FULL_SUCCESS"] * 2]
    assert go(60, k=2) == [["FULL_SUCCESS"] * 2] * 2
    assert len(calls) == (tmp_path / "run/verdicts.jsonl").read_text().count("\n") == 2
    with pytest.raises(InputError, match="wall was 60 and is now 30, and it may only be raised"):
        go(30)
