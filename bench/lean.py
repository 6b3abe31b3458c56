"""The parts of the benchmark that time Lean. docs/speed.md gives the method."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from bench.timing import seconds, show, show_ratio, skip
from evalkit import Grader, Task, load_suite
from evalkit.lean import toolchain
from evalkit.lean.problem import imports_of, without_imports
from scripts.execute import ROOT
from scripts.sources import BESIDE

ROUNDS = 3
REPL = "LEAN_REPL"
"""This variable may name a build of leanprover-community/repl."""
STARTED_FOR_EACH_REPLY = "4c16579"
"""The last commit at which every compilation started Lean anew."""
PROOF_END = "  -- !benchmark @end proof\n"
IMPORT_END = "-- !benchmark @end import"


def lean(scratch: Path) -> None:
    grader = Grader(workers=1)
    own = list(load_suite("lean", grader=grader).values())
    _time_proofs("Lean, the `lean` suite", own, grader, scratch, target=2.4)
    if not (BESIDE / "verina").is_dir():
        return skip("Lean, VERINA's references", f"there is no checkout in {BESIDE / 'verina'}")
    proved = _proved_references(BESIDE / "verina", grader, scratch)
    _time_proofs(f"Lean, {len(proved)} of VERINA's references", proved, grader, scratch, target=5)
    for task in proved:
        folder = shutil.copytree(next((BESIDE / "verina").rglob(task.name)), scratch / "importing" / task.name)
        (folder / "task.lean").write_text(task.source.replace(IMPORT_END, f"import Lean\n{IMPORT_END}", 1))
    importing = list(load_suite(scratch / "importing", grader=grader).values())
    return _time_proofs("Lean, the same under `import Lean`", importing, grader, scratch, target=8)


def _proved_references(verina: Path, grader: Grader, scratch: Path) -> list[Task]:
    """Return the tasks whose own proof both evalkit and plain `lean` accept."""
    tasks = (task for task in load_suite(verina, grader=grader).values() if task.has_reference)
    return [task for task in tasks if grader.grade(task, task.source).passed and _plain(task.source, scratch)]


def _plain(text: str, scratch: Path) -> bool:
    (scratch / "plain.lean").write_text(text)
    command = [toolchain.prefix() / "bin/lean", scratch / "plain.lean"]
    return not subprocess.run(command, capture_output=True, check=False).returncode


def _distinct(task: Task, number: int) -> str:
    return task.source.replace(PROOF_END, f"  all_goals have : {number} = {number} := rfl\n{PROOF_END}")


def _time_proofs(work: str, tasks: list[Task], grader: Grader, scratch: Path, target: float) -> None:
    """Time evalkit, plain `lean` and the REPL, of which the first and the last have made their imports.

    They take turns on each reply, so that a change in the machine's speed falls on all.
    """
    ours, plain, theirs = [], [], []
    grader.grade_all((task, task.source) for task in tasks)
    with _repl() as ask_repl:
        for number, task in enumerate(tasks * ROUNDS):
            text = _distinct(task, number)
            plain.append(seconds(_plain, text, scratch))
            ours.append(seconds(grader.grade, task, text))
            theirs += [ask_repl(text)] if ask_repl else []
            if not grader.grade(task, text).strict:
                raise SystemExit(f"the proof of {task.name} did not pass")
    show_ratio(work, statistics.mean(ours), "plain", statistics.mean(plain), target)
    if theirs:
        show_ratio(work, statistics.mean(ours), "the REPL", statistics.mean(theirs), 1 / 1.25)
    else:
        skip(f"{work}, against the REPL", f"{REPL} names no build of it")


@contextmanager
def _repl() -> Iterator[Callable[[str], float] | None]:
    """Yield what times the REPL on a file. Its imports are made once, and not timed."""
    if not (program := os.environ.get(REPL)):
        yield None
        return
    environment = os.environ | {"LEAN_SYSROOT": str(toolchain.prefix())}
    headers: dict[str, object] = {}
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True) as repl:

        def ask(request: dict[str, object]) -> object:
            assert repl.stdout is not None
            print(json.dumps(request, ensure_ascii=False), end="\n\n", file=repl.stdin, flush=True)
            answer = json.loads("".join(iter(lambda: repl.stdout.readline().strip(), "")))  # type: ignore[union-attr]
            if any(message["severity"] == "error" for message in answer.get("messages", [])):
                raise SystemExit(f"the REPL rejects a proof: {answer['messages']}")
            return answer["env"]

        def time_file(text: str) -> float:
            header = "".join(f"import {name}\n" for name in imports_of(text))
            if header not in headers:
                headers[header] = ask({"cmd": header})
            return seconds(ask, {"cmd": without_imports(text), "env": headers[header]})

        yield time_file


def lean_jobs(scratch: Path) -> None:
    archive = subprocess.run(["git", "archive", STARTED_FOR_EACH_REPLY], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        return skip("Lean's code and spec", f"this checkout lacks commit {STARTED_FOR_EACH_REPLY}")
    subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
    for job, target in (("code", 2.4), ("spec", 1.5)):
        command = [sys.executable, "-P", str(Path(__file__).with_name("lean_job.py")), job]
        ours, before = (
            float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(root)}))
            for root in (ROOT, scratch)
        )
        show_ratio(f"Lean's {job}", ours, "with a start for each step", before, target)
    return None


def lean_soak(scratch: Path) -> None:
    grader, me, readings = Grader(), psutil.Process(), []
    tasks = islice(cycle(load_suite("lean", grader=grader).values()), 5000)
    pairs = [(task, _distinct(task, number)) for number, task in enumerate(tasks)]
    for start in range(0, len(pairs), 250):
        if not all(verdict.strict for verdict in grader.grade_all(pairs[start : start + 250])):
            raise SystemExit("a proof did not pass")
        readings.append(sum(process.memory_full_info().pss for process in [me, *me.children(recursive=True)]) >> 20)
    early, late = max(readings[: len(readings) // 2]), max(readings[len(readings) // 2 :])
    show("5,000 Lean proofs", f"at most {early} MB in the first half, and {late} MB in the second", late <= 1.1 * early)
