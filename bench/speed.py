"""Measure evalkit against one cold `dafny verify`, or `lean`, for each reply. docs/speed.md gives the method.

Run it on an idle machine. Name parts to run only those.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from random import Random

import psutil

from bench import cold
from bench.dafny import cold_seconds, libraries, one_lemma, vericoding, with_assert
from bench.lean import lean, lean_jobs, lean_soak
from bench.serving import CLIENTS, served_and_local
from bench.timing import seconds, show
from bench.turns import measure
from evalkit import Grader, Run, Task, load_suite
from evalkit.dafny import toolchain
from evalkit.workers import pool
from scripts import dafny_eval
from scripts.execute import one_message
from scripts.sources import checkout

SAMPLE = 20

type Pair = tuple[Task, str]


def rescore(replies: Path, suite: Path | str, out: Path) -> tuple[float, int, bool]:
    """The command's seconds, its own peak memory, and whether it started a worker."""
    command = [sys.executable, "-m", "evalkit", "rescore", str(replies), "--suite", str(suite), "--out", str(out)]
    start, peak, workers = time.perf_counter(), 0, False
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
            workers = workers or any("evalkit.workers.worker" in child.cmdline() for child in process.children())
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}")
    return time.perf_counter() - start, peak, workers


def distinct(count: int) -> list[Pair]:
    """The references of `core` in turn, each with an assert of its own."""
    tasks = islice(cycle(load_suite("core").values()), count)
    return [(task, with_assert(task.source, n)) for n, task in enumerate(tasks)]


def recorded(scratch: Path) -> None:
    source = checkout(dafny_eval.SOURCE)
    replies, suite = source / "results/results_master.jsonl", source / "solutions"
    empty, _, _ = rescore(replies, suite, scratch / "empty")
    full, _, workers = rescore(replies, suite, scratch / "full")
    run = Run(scratch / "empty")
    keys = run.verdicts()[["task", "model", "prompt", "sample"]].to_numpy().tolist()
    baseline = statistics.mean(
        cold_seconds(run.verdict(*key).program, scratch) for key in Random(0).sample(keys, SAMPLE)
    )
    ratio = len(keys) * baseline / empty
    show("630 replies, empty cache", f"{empty:.1f} s; cold {baseline:.2f} s each; {ratio:.0f}x of 100x", ratio >= 100)
    show("630 replies, full cache", f"{full:.2f} s; worker started: {workers}", full < 3 and not workers)


def programs(scratch: Path) -> None:
    pairs = distinct(400)
    baseline = statistics.mean(cold_seconds(reply, scratch) for _, reply in pairs[:SAMPLE])
    pool.close()
    grader = Grader(workers=1)
    first = seconds(grader.grade_all, pairs[:300]) / 300
    warm = seconds(grader.grade_all, pairs[300:]) / 100
    if not all(verdict.strict for verdict in grader.grade_all(pairs)):
        raise SystemExit("a program of the benchmark did not pass")
    ratio = baseline / first
    show("300 programs, one worker", f"{first:.3f} s each; cold {baseline:.2f} s; {ratio:.1f}x of 12x", ratio >= 12)
    solver = statistics.mean(z3_seconds(reply, scratch) for _, reply in pairs[300:310])
    show("100 more, warm", f"{warm:.3f} s each; Z3 alone {solver:.3f} s; {warm / solver:.2f}x of 3x", warm < 3 * solver)


def z3_seconds(program: str, scratch: Path) -> float:
    (scratch / "logged.dfy").write_text(program)
    cold.verify(scratch / "logged.dfy", f"--solver-log:{scratch / 'queries.smt2'}")
    return statistics.median(seconds(toolchain.execute, toolchain.Z3, scratch / "queries.smt2") for _ in range(5))


def scale(scratch: Path) -> None:
    pairs, times, peak = distinct(50), {}, 0
    Grader().grade_all(pairs)
    for count in (10_000, 100_000):
        with (scratch / "many.jsonl").open("w") as file:
            for n, (task, reply) in enumerate(islice(cycle(pairs), count)):
                # One reply in a hundred is new text around a known program.
                prose = f"Attempt {n if n % 100 == 0 else 0}. " + "The invariants follow from the loop. " * 25
                print(json.dumps({"task": task.name, "text": f"{prose}\n```dafny\n{reply}\n```"}), file=file)
        times[count], peak, _ = rescore(scratch / "many.jsonl", "core", scratch / str(count))
    growth = times[100_000] / times[10_000]
    measured = f"{times[10_000]:.1f} s and {times[100_000]:.1f} s, {growth:.1f}x; peak {peak >> 20} MB"
    show("10,000 and 100,000 replies", measured, growth < 12 and peak < 1 << 30)


def soak(scratch: Path) -> None:
    pairs, grader, me, readings = distinct(5000), Grader(), psutil.Process(), []
    for start in range(0, len(pairs), 250):
        grader.grade_all(pairs[start : start + 250])
        family = [me, *me.children(recursive=True)]
        memory = sum(process.memory_info().rss for process in family) >> 20
        readings.append((memory, sum(process.num_threads() for process in family), len(family)))
    half = len(readings) // 2
    early, late = ([max(column) for column in zip(*part, strict=True)] for part in (readings[:half], readings[half:]))
    flat = all(after <= 1.15 * before for before, after in zip(early, late, strict=True))
    show("5,000 verifications", f"peak MB, threads and processes {early} in the first half, then {late}", flat)


def turns(scratch: Path) -> None:
    short, long = (measure(scratch / str(count), count) for count in (16, 160))
    for name, unit, scale in (("disk", "MB", 1e6), ("memory", "MB", 1e6), ("seconds", "s", 1)):
        before, after = getattr(short, name) / scale, getattr(long, name) / scale
        measured = f"{before:.2f} and {after:.2f} {unit}; {after / before:.1f}x, where linear is 10x"
        show(f"Resuming 16 and 160 turns, {name}", measured, after <= 11 * before)


def serving(scratch: Path) -> None:
    served, local = served_and_local(scratch, seconds=300)
    differing = sum(served.verdicts[number] != local.verdicts.get(number) for number in served.verdicts)
    counts = f"{len(served.verdicts):,} verdicts; {served.lost} lost, {differing} unlike the local one"
    show(f"{CLIENTS} clients for five minutes, a worker killed", counts, not (served.lost or differing))
    first, second = (max(half) / 1e6 for half in (served.memory[:150], served.memory[150:]))
    show(
        "The server's memory", f"{first:.0f} MB in the first half, {second:.0f} MB in the second", second <= 1.1 * first
    )
    ours, theirs = (len(one.verdicts) / one.seconds for one in (served, local))
    show("Its throughput", f"{ours:.1f} a second; in process {theirs:.1f}; {ours / theirs:.0%}", ours >= 0.9 * theirs)


PARTS = {
    part.__name__: part
    for part in (
        recorded,
        programs,
        libraries,
        one_lemma,
        vericoding,
        scale,
        turns,
        soak,
        serving,
        lean,
        lean_jobs,
        lean_soak,
    )
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    for name in parser.parse_args().parts or PARTS:
        pool.close()
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["EVALKIT_CACHE"] = f"{scratch}/cache"
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    with one_message():
        main()
