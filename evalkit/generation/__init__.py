"""Write a suite of fresh tasks, each with a reference that has been verified.

The files depend on the family, the level, the seed and the toolchain, and not on the machine or the number of workers.
A larger `n` gives the same tasks and more.
"""

import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from random import Random

import tomli_w
from tqdm.auto import tqdm

from evalkit.dafny.layout import SUFFIX
from evalkit.dafny.steps import TOTAL_BATCHES
from evalkit.errors import InputError, ToolchainError, suggest
from evalkit.files import PathLike, read_text, write_folder
from evalkit.generation.families import FAMILIES
from evalkit.generation.families.text import TARGET
from evalkit.grading.grader import RLIMIT, Grader
from evalkit.jobs.marks import Marks
from evalkit.suites.listing import tasks_in
from evalkit.suites.manifest import MANIFEST
from evalkit.task import Task
from evalkit.verdict import UNDECIDED, Verdict
from evalkit.workers.threads import as_finished

LEVELS = range(1, 33)
SIZES = range(1, 1001)
SEEDS = range(2**64)
MAX_COST = RLIMIT // 3
"""The most that a reference may spend in all, which leaves a reply room for a clumsier proof."""
LAST_SHORT_LEVEL = 10
"""Past this level, a reference may spend a third of what a whole reply may, and not just of what one batch may."""


@dataclass(frozen=True)
class Attempt:
    """One draw from a family, and whether it is admitted to the suite."""

    number: int
    task: Task
    resource_count: int
    fault: str
    """Why the task is not admitted. It is empty if the task is admitted."""


def generate(
    family: str,
    *,
    level: int,
    n: int,
    seed: int = 0,
    out: PathLike,
    grader: Grader | None = None,
    progress: bool = True,
) -> Path:
    """Write a suite of fresh Dafny tasks, and return its folder. Nothing is written until every task is admitted.

    Args:
        family: `fold`, `basis`, `modular`, `adjoint` or `rewrite`.
        level: The size of the program and its proof, from 1 to 32. The references of `fold` verify only up to 16.
        n: How many distinct tasks to write.
        seed: Another seed gives other tasks.
        out: A folder that is new or empty, or holds this same generation.
        grader: The grader that verifies each reference. The default is `Grader()`.
        progress: Whether to show a progress bar.
    """
    if not isinstance(family, str) or family not in FAMILIES:
        raise InputError(f'no family "{family}". {suggest(str(family), FAMILIES)}')
    levels = LEVELS[: FAMILIES[family].last_level]
    for name, value, allowed in (("level", level, levels), ("n", n, SIZES), ("seed", seed, SEEDS)):
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) not in allowed:
            raise InputError(f"{name} must be a whole number from {allowed[0]} to {allowed[-1]:,}, not {value!r}.")
    folder = Path(out)
    stem = f"{family}_level{level}_seed{seed}"
    names = [f"{stem}_{number}" for number in range(1, n + 1)]
    # The manifest is written first: a suite does not load while a task that it lists is missing.
    files = {MANIFEST: _manifest_text(stem, family, level, names)}
    _require_usable_folder(folder, files)
    admitted = []
    with tqdm(total=n, unit="task", disable=not progress) as bar:
        for attempt in draw_attempts(family, level, n, seed, grader or Grader()):
            if not attempt.fault:
                admitted.append(attempt)
                bar.update()
    admitted.sort(key=lambda attempt: attempt.number)
    files |= {f"{name}{SUFFIX}": attempt.task.source for name, attempt in zip(names, admitted, strict=True)}
    _require_usable_folder(folder, files)
    write_folder(folder, files)
    return folder


def draw_attempts(family: str, level: int, n: int, seed: int, grader: Grader) -> Iterator[Attempt]:
    """Yield draws as they finish, until `n` are admitted. Which draws are made does not depend on that order."""
    limit, most_cost = 3 * n + 20, MAX_COST * (1 if level <= LAST_SHORT_LEVEL else TOTAL_BATCHES)
    drawn = 0
    last_fault = ""
    seen: set[str] = set()

    def draw(number: int) -> Task:
        source = FAMILIES[family].draw(Random(f"{family} {level} {seed} {number}"), int(level))
        return grader.pose(Task(name=family, text="", source=source, strip=FAMILIES[family].strip), Marks([TARGET]))

    def examine(number: int) -> Attempt:
        return Attempt(number, tasks[number], *_cost_and_fault(tasks[number], grader, most_cost))

    wanted = n
    while wanted:
        if drawn + wanted > limit:
            raise InputError(
                f"only {n - wanted} of {n} tasks of {family} at level {level} were admitted in {drawn} attempts; "
                f"in one of the others {last_fault}. Lower the level or n, or use the default resource limit."
            )
        tasks = dict(sorted(as_finished(draw, range(drawn, drawn + wanted), grader.threads)))
        drawn += wanted
        fresh = []
        for number, task in tasks.items():
            if task.text in seen and not task.defect:
                last_fault = "the task had been drawn before"
                yield Attempt(number, task, 0, last_fault)
            else:
                seen.add(task.text)
                fresh.append(number)
        for _, attempt in as_finished(examine, fresh, grader.threads):
            if attempt.fault:
                last_fault = attempt.fault
            else:
                wanted -= 1
            yield attempt


def _cost_and_fault(task: Task, grader: Grader, most_cost: int) -> tuple[int, str]:
    """Return what the reference costs, and why the task cannot be admitted."""
    if task.defect:
        return 0, f"Dafny rejected the program: {task.defect}"
    reference = _grade_repeatably(task, task.source, grader)
    cost = reference.resource_count
    if not reference.strict:
        return cost, f"the reference {'changed the code' if reference.passed else f'got {reference.category}'}"
    if cost > most_cost:
        return cost, f"the reference cost more than {most_cost:,} resource units"
    return cost, "the task needed no proof" if _grade_repeatably(task, task.text, grader).passed else ""


def _grade_repeatably(task: Task, program: str, grader: Grader) -> Verdict:
    """Grade a program, and raise if another machine might not repeat the verdict: to skip it would change the suite."""
    verdict = grader.grade_program(task, program)
    if verdict.backstop:
        raise InputError(
            f"a verification met the {verdict.backstop} backstop, so the suite would depend on this machine. "
            "Try again with a higher `wall` or fewer workers."
        )
    if verdict.category in UNDECIDED:
        raise ToolchainError(f"the verifier failed ({verdict.diagnostics[0].message}). Run `evalkit doctor`.")
    return verdict


def _manifest_text(name: str, family: str, level: int, tasks: list[str]) -> str:
    chosen = FAMILIES[family]
    head = {"name": name, "description": "Written by evalkit generate.", "strip": chosen.strip, "needs_proof": True}
    entry = {"description": chosen.description, "family": family, "tier": str(level), "targets": [TARGET]}
    return tomli_w.dumps(head | {"tasks": dict.fromkeys(tasks, entry)})


def _require_usable_folder(folder: Path, files: dict[str, str]) -> None:
    """Refuse a folder in which writing `files` would change or join anything but this same generation."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a folder. Choose another `out`.")
        existing = {path.name: path for path in folder.iterdir()} if nearest == folder else {}
        changed = [name for name in files if name in existing and not _has_text(existing[name], files[name])]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    ours = tomllib.loads(files[MANIFEST])["tasks"]
    strays = [task.file.name for task in tasks_in(folder) if task.name not in ours] if existing else []
    if existing and (MANIFEST not in existing or changed or strays):
        difference = f" ({min(changed + strays)} differs)" if MANIFEST in existing else ""
        raise InputError(f"{folder} is not empty and is not this generation{difference}. Choose another `out`.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another `out`.")


def _has_text(path: Path, text: str) -> bool:
    """Return whether a file has this text. A manifest may say the same in another layout."""
    if path.name != MANIFEST:
        return path.read_bytes() == text.encode()
    try:
        return tomllib.loads(read_text(path)) == tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
