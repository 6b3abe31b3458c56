"""Check that speed changes no verdict: DafnyBench's references, warm against cold.

The corrections change what Z3 is asked, so the fast paths are held to cold Dafny without them. What the corrections
change is then listed. The cold results are kept in runs/parity, so that a second pass costs only the warm side.
"""

import json
import os
import random
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

from bench import cold
from bench.cold import Summary
from bench.uncorrected import uncorrected_evalkit
from evalkit import Grader, load_suite
from evalkit.fences import fenced
from evalkit.suites.finding import find_suite
from evalkit.workers.threads import in_order
from scripts import dafnybench
from scripts.sources import checkout

RESULTS = Path("runs/parity")


class Warm(NamedTuple):
    asked: dict[str, Summary]
    reused: dict[str, Summary]


def verify_cold(suite: Path, workers: int) -> dict[str, Summary]:
    """Leave out a file that the wall clock stops, or that has nothing to verify."""
    files = {name: task.file for name, task in find_suite(suite).tasks.items()}
    RESULTS.mkdir(parents=True, exist_ok=True)
    missing = [name for name in files if not (RESULTS / f"{name}.json").exists()]
    in_order(lambda name: (RESULTS / f"{name}.json").write_text(json.dumps(cold.verify(files[name]))), missing, workers)
    results = {name: json.loads((RESULTS / f"{name}.json").read_text()) for name in files}
    ended = {name: cold.summary(result) for name, result in results.items() if result["exit"] is not None}
    summaries = {name: summary for name, summary in ended.items() if summary != (True, 0, set())}
    print(f"Cold Dafny ends on {len(ended)} of {len(files)}, and {len(ended) - len(summaries)} have nothing to verify.")
    return summaries


def verify_warm(suite: Path, names: list[str], workers: int) -> Warm:
    """Grade the references in the order of `names`, and then again from the answers that Z3 gave."""
    grader = Grader(workers=workers, wall=cold.WALL)
    tasks = load_suite(suite, strip="nothing", grader=grader)

    def grade(addition: str) -> dict[str, Summary]:
        verdicts = grader.grade_all((tasks[name], fenced(tasks[name].source + addition, "dafny")) for name in names)
        return {name: cold.summary_of(one) for name, one in zip(names, verdicts, strict=True) if not one.backstop}

    # The lemma makes another program with the same obligations.
    return Warm(asked=grade(""), reused=grade("\nlemma Added'() {}"))


def compare(title: str, expected: dict[str, Summary], found: dict[str, Summary]) -> int:
    """Print the differences. Return how many differ in their outcomes."""
    names = sorted(expected.keys() & found.keys())
    different = [name for name in names if expected[name] != found[name]]
    outcomes = [name for name in different if expected[name][::2] != found[name][::2]]
    print(f"\n{title}: of {len(names)}, {len(names) - len(outcomes)} have the same outcomes,", end=" ")
    print(f"and {len(names) - len(different)} the same count too. {len(expected) - len(names)} met the backstop.")
    for name in different:
        print(f"  {name}: {expected[name]}, then {found[name]}")
    return len(outcomes)


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--dafnybench", type=Path, metavar="DIR")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0, help="chooses the order")
    options = parser.parse_args()
    suite = checkout(dafnybench.SOURCE, options.dafnybench)
    baseline = verify_cold(suite, options.workers)
    names = random.Random(options.seed).sample(list(baseline), len(baseline))
    with uncorrected_evalkit() as process:
        uncorrected = process.submit(verify_warm, suite, names, options.workers).result()
    corrected = verify_warm(suite, names, options.workers)

    # A count alone may differ here, since cold Dafny does not always agree with itself.
    changed_by_speed = compare("Cold, then warm without the corrections", baseline, uncorrected.asked)
    compare("Asked, then reused", corrected.asked, corrected.reused)
    compare("Without the corrections, then with them", uncorrected.asked, corrected.asked)
    return bool(changed_by_speed or any(corrected.reused.get(name) != one for name, one in corrected.asked.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["EVALKIT_CACHE"] = cache
        sys.exit(main())
