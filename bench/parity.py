"""Check that speed changes no verdict: DafnyBench's references, warm against cold.

The cold results are kept in runs/parity, so that a second pass in another order costs only the warm side.
"""

import json
import os
import random
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from tqdm import tqdm

from bench import cold
from evalkit import Grader, load_suite
from evalkit.fences import fenced
from evalkit.suites.finding import find_suite
from evalkit.workers.threads import in_order
from scripts import dafnybench
from scripts.sources import checkout

RESULTS = Path("runs/parity")


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--dafnybench", type=Path, metavar="DIR")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0, help="chooses the order")
    options = parser.parse_args()
    suite = checkout(dafnybench.SOURCE, options.dafnybench)
    files = {name: task.file for name, task in find_suite(suite).tasks.items()}
    RESULTS.mkdir(parents=True, exist_ok=True)
    missing = [name for name in files if not (RESULTS / f"{name}.json").exists()]
    in_order(
        lambda name: (RESULTS / f"{name}.json").write_text(json.dumps(cold.verify(files[name]))),
        missing,
        options.workers,
    )
    baseline = {name: json.loads((RESULTS / f"{name}.json").read_text()) for name in files}

    grader = Grader(workers=options.workers, wall=cold.WALL)
    tasks = [
        task
        for task in load_suite(suite, strip="nothing", grader=grader).values()
        if baseline[task.name]["exit"] is not None
    ]
    random.Random(options.seed).shuffle(tasks)
    verdicts = grader.grade_all((task, fenced(task.source, "dafny")) for task in tqdm(tasks))
    # Another program with the same obligations, whose answers are all in the cache by now.
    reused = grader.grade_all((task, fenced(f"{task.source}\nlemma Added'() {{}}", "dafny")) for task in tqdm(tasks))
    compared = [(task.name, verdict) for task, verdict in zip(tasks, verdicts, strict=True) if not verdict.backstop]
    different = [
        (name, verdict) for name, verdict in compared if cold.summary_of(verdict) != cold.summary(baseline[name])
    ]
    faults = 0
    for task, asked, again in zip(tasks, verdicts, reused, strict=True):
        if not asked.backstop and cold.summary_of(asked) != cold.summary_of(again):
            faults += 1
            print(f"{task.name}: asked {cold.summary_of(asked)}, reused {cold.summary_of(again)}")
    for name, verdict in different:
        warm, first = cold.summary_of(verdict), cold.summary(baseline[name])
        # The count alone may differ, since the bridge corrects what Dafny asks of Z3.
        faults += warm[::2] != first[::2]
        print(f"{name}: cold {first}, warm {warm}")
    print(f"Of {len(compared)}, {len(compared) - faults} have the same outcomes,", end=" ")
    print(f"and {len(compared) - len(different)} the same count too. {len(files) - len(compared)} met the backstop.")
    return bool(faults)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["EVALKIT_CACHE"] = cache
        sys.exit(main())
