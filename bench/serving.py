"""Load `evalkit serve` with many clients, kill a worker midway, and compare with grading in this process.

Every reply is a distinct program, and neither side may use a result of the other's.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from evalkit import Grader, Task, load_suite
from evalkit.task import digest
from evalkit.verdict import to_record
from evalkit.workers import pool

CLIENTS = 64


class Load(NamedTuple):
    verdicts: dict[int, str]
    """A hash of each, by the number of its reply."""
    lost: int
    seconds: float
    memory: list[int]
    """The server's own, each second."""


def reply_of(tasks: list[Task], number: int) -> tuple[Task, str]:
    """Return a reference with an assert of its own, which is false in one reply of four."""
    task = tasks[number % len(tasks)]
    return task, f"{task.source.rstrip()[:-1]} assert {number} < {number + bool(number % 4)}; }}"


def load(grader: Grader, tasks: list[Task], numbers: Iterator[int], watch: Callable[[float], bool]) -> Load:
    """Grade from all clients at once, until the numbers end or `watch`, which is given the seconds so far, says so."""
    asked: list[int] = []
    hashes: dict[int, str] = {}
    over, start = threading.Event(), time.perf_counter()

    def client() -> None:
        while not over.is_set() and (number := next(numbers, None)) is not None:
            asked.append(number)
            verdict = grader.grade(*reply_of(tasks, number))
            if verdict.reward() is not None:
                hashes[number] = digest(to_record(verdict))

    clients = [threading.Thread(target=client) for _ in range(CLIENTS)]
    for one in clients:
        one.start()
    for one in clients:
        while one.is_alive():
            one.join(1)
            if watch(time.perf_counter() - start):
                over.set()
    return Load(hashes, len(asked) - len(hashes), time.perf_counter() - start, [])


def served_and_local(scratch: Path, seconds: float) -> tuple[Load, Load]:
    tasks, memory, killed = list(load_suite("core").values()), list[int](), list[psutil.Process]()
    pool.close()
    command = [sys.executable, "-m", "evalkit", "serve", "--suite", "core", "--port", "0"]
    server = psutil.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"EVALKIT_CACHE": str(scratch / "served")}
    )

    def watch(elapsed: float) -> bool:
        memory.append(server.memory_info().rss)
        if elapsed > seconds / 2 and not killed:
            with suppress(psutil.Error, StopIteration):
                killed.append(next(one for one in server.children() if "evalkit.workers.worker" in one.cmdline()))
                killed[0].kill()
        return elapsed > seconds

    try:
        remote = Grader(url=server.stdout.readline().split()[-1])
        served = load(remote, tasks, count(), watch)._replace(memory=memory)
    finally:
        server.kill()
    if not killed:
        raise SystemExit("no worker was found to kill")
    grader = Grader()
    grader.grade_all(reply_of(tasks, -number) for number in (1, 2, 3))  # The server's workers had started too.
    return served, load(grader, tasks, iter(sorted(served.verdicts)), lambda _: False)
