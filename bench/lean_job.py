"""Print the seconds that one worker takes for a reply to a job of the `lean` suite: `python lean_job.py JOB`.

It uses only public names, so that it can also time an earlier evalkit.
"""

import sys
import time

from evalkit import Grader, load_suite

ROUNDS = 2
SECTIONS = {"code": "code", "spec": "postcond"}


def seconds_each(job: str) -> float:
    grader, start = Grader(workers=1), f"-- !benchmark @start {SECTIONS[job]}\n"
    tasks = list(load_suite("lean", job=job, grader=grader).values())
    replies = [
        (task, task.source.replace(start, f"{start}  let _round := {number}\n"))
        for number in range(ROUNDS)
        for task in tasks
    ]
    grader.grade(tasks[0], tasks[0].source)
    began = time.perf_counter()
    if not all(verdict.passed for verdict in grader.grade_all(replies)):
        raise SystemExit(f"a reply to the job {job} did not pass")
    return (time.perf_counter() - began) / len(replies)


if __name__ == "__main__":
    print(seconds_each(sys.argv[1]))
