"""The parts of the benchmark that time Dafny's libraries, its reuse of answers, and other people's programs."""

import statistics
from collections.abc import Iterable
from pathlib import Path
from random import Random

from bench import cold
from bench.timing import seconds, show_ratio
from evalkit import Grader, Task, load_suite
from evalkit.dafny import host, outline, proof, toolchain
from evalkit.fences import fenced
from evalkit.generation import generate
from evalkit.grading.grader import RLIMIT
from scripts import vericoding as vericoding_data
from scripts.sources import checkout

STANDARD_LIBRARY = Path(__file__).with_name("standard_library")
LONGEST = 4
LEMMAS = 8
SOLUTIONS = 250


def cold_seconds(program: str, scratch: Path, *options: str) -> float:
    (scratch / "cold.dfy").write_text(program)
    return seconds(cold.verify, scratch / "cold.dfy", *options)


def with_assert(source: str, number: int) -> str:
    """Return a program with an assert of its own at the end of its last declaration."""
    return f"{source.rstrip()[:-1]} assert {number} < {number + 1}; }}"


def _seconds_to_pass(grader: Grader, task: Task, reply: str) -> float:
    verdicts = []
    spent = seconds(lambda: verdicts.append(grader.grade(task, reply)))
    if not verdicts[0].strict:
        raise SystemExit(f"a reply to {task.name} did not pass: {verdicts[0].diagnostics}")
    return spent


def libraries(scratch: Path) -> None:
    grader = Grader(workers=1)
    tasks = list(load_suite(STANDARD_LIBRARY, grader=grader).values())
    theirs = statistics.mean(cold_seconds(task.source, scratch, *task.options) for task in tasks)
    replies = ((task, with_assert(task.source, number)) for number, task in enumerate(tasks * 5))
    ours = statistics.mean(_seconds_to_pass(grader, *reply) for reply in replies)
    show_ratio("Dafny's standard libraries", ours, "cold", theirs, 12)


def one_lemma(scratch: Path) -> None:
    folders = [
        generate(family, level=10, n=LONGEST, out=scratch / family, progress=False) for family in ("adjoint", "rewrite")
    ]
    generated = [task for folder in folders for task in load_suite(folder).values()]
    for name, tasks in (("`hard`", load_suite("hard").values()), ("generated", generated)):
        reusing, fresh, ours, whole = Grader(workers=1), Grader(workers=1, cache=False), [], []
        for task in sorted(tasks, key=lambda task: -len(task.source))[:LONGEST]:
            _seconds_to_pass(reusing, task, task.source)
            replies = list(_with_each_lemma_changed(task.source))
            for reply in Random(0).sample(replies, min(len(replies), LEMMAS)):
                whole.append(_seconds_to_pass(fresh, task, reply))
                ours.append(_seconds_to_pass(reusing, task, reply))
        work = f"One of {len(ours)} lemmas changed, in the longest {name} references"
        show_ratio(work, statistics.mean(ours), "the whole file", statistics.mean(whole), 4)


def _with_each_lemma_changed(source: str) -> Iterable[str]:
    tree = host.Program(source, toolchain.flags(RLIMIT)).tree
    for number, node in enumerate(outline.by_name(tree).values()):
        if proof.is_lemma(node) and (body := node.part("Body")):
            at = tree.after(body.first)
            yield f"{tree.data[:at].decode()} assert {number} < {number + 1}; {tree.data[at:].decode()}"


def vericoding(scratch: Path) -> None:
    """A seeded sample of the published solutions, each to a task of its own, less those that the gate refuses."""
    source, grader = checkout(vericoding_data.SOURCE), Grader(workers=1)
    files = Random(0).sample(sorted((source / "vericoded").rglob("*.dfy")), SOLUTIONS)
    solutions = {file.stem.partition("_")[0]: file.read_text() for file in files}
    ours, theirs = [], []
    for name, task in load_suite(source, language="dafny", problems=list(solutions), grader=grader).items():
        spent = seconds(grader.grade, task, reply := fenced(solutions[name], "dafny"))
        if grader.grade(task, reply).declarations:
            ours.append(spent)
            theirs.append(cold_seconds(solutions[name], scratch, *task.options))
    show_ratio(f"{len(ours)} of vericoding's solutions", statistics.mean(ours), "cold", statistics.mean(theirs), 8)
