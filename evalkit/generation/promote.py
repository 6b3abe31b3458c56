"""Promote a strict pass to the reference of a task that has none, so that a suite grows as hard as its best solver.

The task's own file is left alone, and so is the task as posed: runs before and after stay comparable.
"""

import json
from pathlib import Path

from evalkit.errors import InputError
from evalkit.files import PathLike
from evalkit.grading.grader import Grader
from evalkit.store.reading import read_header, read_verdicts
from evalkit.store.rows import VerdictRow, is_strict, key_of
from evalkit.store.runs import Run
from evalkit.suites.finding import find_suite
from evalkit.task import Task


def promote(run: PathLike, suite: PathLike, *, grader: Grader | None = None) -> list[str]:
    """Give each task that has no verifying reference its cheapest strict pass, and return the names of those tasks.

    A pass that rests on a contradiction is passed over. A proof goes to `references/NAME.dfy` or `.lean`, and
    where it came from to `references/NAME.json`.

    Args:
        run: A run folder of the job `proof`.
        suite: The folder of that run's suite.
        grader: The grader that checks each proof again first. Limits that it was not given are the run's.
    """
    done = Run(run)
    grader = (grader or Grader()).for_run(done.parameters)
    found = find_suite(suite, next((task.language for task in done.tasks.values()), None))
    if done.parameters["job"] != "proof":
        raise InputError(f"{done.folder} is a run of the job {done.parameters['job']}. Only proofs can be promoted.")
    passes: dict[str, list[VerdictRow]] = {}
    for row in sorted(read_verdicts(done.folder), key=lambda row: (row["resource_count"], key_of(row))):
        if is_strict(row) and not row.get("vacuous"):
            passes.setdefault(row["task"], []).append(row)
    if unknown := sorted(passes.keys() - found.tasks.keys()):
        raise InputError(f"{done.folder} is a run of another suite: {found.no_such_task(unknown[0])}")
    tasks = found.pose(
        passes,
        grader,
        job=done.parameters["job"],
        strip=done.parameters["strip"],
        comments=done.parameters.get("comments", False),
    )
    proofs = {name: _first_that_holds(task, done.tasks[name], passes[name], grader) for name, task in tasks.items()}
    origin = {"run": done.folder.resolve().name, "toolchain": read_header(done.folder)["toolchain"]}
    promoted = {name: proof for name, proof in proofs.items() if proof}
    for name, proof in promoted.items():
        source = origin | {**key_of(proof).fields(), "strip": proof["strip"], "task_hash": proof["task_hash"]}
        _write(found.promoted_path(name), proof["program"], source)
    return sorted(promoted)


def _first_that_holds(task: Task, as_run: Task, passes: list[VerdictRow], grader: Grader) -> VerdictRow | None:
    """Return the first of the passes that passes again, or None if the task has a reference already."""

    def is_proof(program: str) -> bool:
        return grader.grade_program(task, program).strict

    if task.has_reference and is_proof(task.source):
        return None
    proof = next((row for row in passes if is_proof(row["program"])), None)
    if proof is None and as_run.hash != task.hash:
        raise InputError(f'task "{task.name}" has changed since the run, and none of its passes still holds.')
    return proof


def _write(path: Path, program: str, source: dict[str, object]) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".json").write_text(json.dumps(source, indent=2) + "\n")
        path.write_text(program, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Copy the suite to a folder of your own.") from None
