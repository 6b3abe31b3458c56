"""evalkit's checks of itself. Each returns a table with a column `ok`, and each runs the real verifier."""

import csv
import tempfile
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from evalkit.errors import InputError, counted, some_of, suggest
from evalkit.fences import fenced
from evalkit.files import BUNDLED, PathLike, read_text
from evalkit.grading.grader import Grader
from evalkit.grading.languages import DEFAULT_LANGUAGE, LANGUAGES, language_named
from evalkit.grid.run import fill_folder
from evalkit.grid.settings import Settings
from evalkit.models.baselines import BASELINES
from evalkit.models.reply import Messages, Reply
from evalkit.notices import tell
from evalkit.store.runs import Run
from evalkit.suites import load_suite
from evalkit.suites.finding import built_in
from evalkit.task import Task
from evalkit.verdict import Category, Verdict
from evalkit.workers.confinement import NoSandboxError
from evalkit.workers.threads import in_order

__all__ = ["calibrate", "floor", "guardtest", "selftest", "task_status"]

CALIBRATION = BUNDLED / "calibration"
SOLVERS = ("none", "search", "oracle")
"""From the weakest to the strongest."""
SKIPPABLE = ("unsolvable", "free", "false")
PROBE_RLIMIT = 1_000_000
"""Low enough that the probe for TIMEOUT ends at once."""


def calibrate() -> pd.DataFrame:
    """Check that the probe for each category gets that category, in each language that is installed.

    Probes go through a whole run, as a model's replies do. Where no sandbox can start, those that need one are named
    and skipped.
    """
    listed = tomllib.loads(read_text(CALIBRATION / "probes.toml"))
    probes = {name: {"language": DEFAULT_LANGUAGE.name, "job": "proof"} | one for name, one in listed.items()}
    installed = _installed_languages()
    probes = {name: one for name, one in probes.items() if one["language"] in installed}
    grader = Grader(rlimit=PROBE_RLIMIT, cache=False)
    probes = {name: probes[name] for name in _those_that_can_run("probe", probes, grader)}
    tasks = in_order(lambda name: _probe_task(name, probes[name], grader), probes, grader.threads)

    def scripted(messages: Messages) -> Reply:
        probe = probes[messages[0]["content"]]
        if "error" in probe:
            raise ConnectionError(probe["error"])
        return Reply(probe["reply"] if "reply" in probe else probe["task"], probe.get("stop_reason"))

    got: dict[Any, str] = {}
    for setting in dict.fromkeys((task.language, task.job) for task in tasks):
        alike = [task for task in tasks if (task.language, task.job) == setting]
        with tempfile.TemporaryDirectory() as out:
            asked = Settings(
                alike, [scripted], out=out, prompts=[lambda task: task.name], grader=grader, progress=False
            )
            # A failed call is one of the probes, and so is no news.
            verdicts = fill_folder(asked, tell_failure=lambda _: None).verdicts().set_index("task")
        # A category that only a stage can have is read from the last one.
        got |= verdicts["proof_category" if "proof_category" in verdicts else "category"].to_dict()
    table = pd.DataFrame({"expected": list(probes), "probe": [one["why"] for one in probes.values()]})
    return table.assign(got=table["expected"].map(got), ok=lambda rows: rows["got"] == rows["expected"])


def _probe_task(name: str, probe: dict[str, str], grader: Grader) -> Task:
    """Pose a probe's `task`, which is its text, or else the task at its `path` in calibration/."""
    if "path" in probe:
        (task,) = load_suite(CALIBRATION / probe["path"], job=probe["job"], grader=grader).values()
        return replace(task, name=name)
    unposed = Task(name=name, text="", source=probe["task"], language=probe["language"], job=probe["job"])
    return grader.pose(replace(unposed, strip="hints"))


def task_status(tasks: Iterable[Task], grader: Grader | None = None) -> pd.DataFrame:
    """Return whether each task's file passes as a reply (`reference_verifies`), and its text fails (`needs_proof`).

    Args:
        tasks: Tasks from `load_suite`.
        grader: The grader, which sets the verifier's limits. The default is `Grader()`.
    """
    tasks, grader = list(tasks), grader or Grader()
    verdicts = grader.grade_all(
        (task, fenced(text, task.language)) for task in tasks for text in (task.source, task.text)
    )
    rows = [
        (task.suite, task.name, str(reference.category), reference.strict, not posed.passed, bool(task.assumptions))
        for task, reference, posed in zip(tasks, verdicts[::2], verdicts[1::2], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["suite", "task", "reference", "reference_verifies", "needs_proof", "assumes"])
    table.loc[[not task.has_reference for task in tasks], "reference"] = "none"
    return table


def leave_out(verdicts: pd.DataFrame, skip: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the verdicts without the tasks of these names or kinds, and a sentence for each run on how many those are.

    Only the kinds `free` and `unsolvable` need a verifier.
    """
    runs = {name: Run(name) for name in verdicts["run"].unique()}
    known = [*SKIPPABLE, *dict.fromkeys(task for done in runs.values() for task in done.tasks)]
    if unknown := [name for name in skip if name not in known]:
        raise InputError(f'no task or kind of task "{unknown[0]}" to skip. {suggest(unknown[0], known)}')
    kinds, notes = [name for name in skip if name in SKIPPABLE], []
    disproved = {*verdicts.loc[verdicts["category"] == Category.DISPROVED, "task_hash"]}
    for name, done in runs.items():
        left_out = {task.name for task in done.tasks.values() if "false" in kinds and task.hash in disproved}
        left_out |= done.tasks.keys() & ({*skip} - {*kinds})
        if {*kinds} - {"false"}:
            status = task_status(done.tasks.values(), Grader().for_run(done.parameters))
            left_out |= {*status.query("not reference_verifies")["task"]} if "unsolvable" in kinds else set()
            left_out |= {*status.query("not needs_proof")["task"]} if "free" in kinds else set()
        verdicts = verdicts[(verdicts["run"] != name) | ~verdicts["task"].isin(left_out)]
        notes.append(f"{name}: {len(left_out)} of {len(done.tasks)} tasks are left out ({some_of(skip)}).")
    return verdicts, notes


def floor(tasks: Iterable[Task], grader: Grader | None = None, *, progress: bool = True) -> pd.DataFrame:
    """Return the weakest solver that passes each task: `none`, `search` or `oracle`, or else `unknown`.

    Args:
        tasks: Tasks from `load_suite`.
        grader: The grader, which sets the verifier's limits. The default is `Grader()`.
        progress: Whether to show a progress bar.
    """
    tasks, chosen = list(tasks), grader or Grader()

    def weakest(task: Task) -> str:
        passing = (name for name in SOLVERS if chosen.grade_program(task, BASELINES[name](task, chosen)).strict)
        return next(passing, "unknown")

    labels = in_order(weakest, tasks, chosen.threads, progress=progress)
    rows = [(task.suite, task.name, label) for task, label in zip(tasks, labels, strict=True)]
    return pd.DataFrame(rows, columns=["suite", "task", "floor"])


def selftest(
    suite: PathLike | None = None,
    *,
    job: str = "proof",
    strip: str | None = None,
    language: str | None = None,
    grader: Grader | None = None,
) -> pd.DataFrame:
    """Check that every reference passes, every task that should need a proof fails as posed, and every control fails.

    A task with holes must fail as posed, and needs no reference.

    Args:
        suite: The suite to check. The default is `core` and `controls`.
        job: In any job but `proof`, every task must fail as posed, and controls are left out.
        strip: A level other than the suite's own. A task may then pass as posed.
        language: `dafny` or `lean`, for a suite that has both.
        grader: The grader. The default is a new one, which uses no cache for a built-in suite.
    """
    grader = grader or Grader(cache=suite is not None and suite not in built_in())
    suites: list[PathLike] = [built_in()["core"], built_in()["controls"]] if suite is None else [suite]
    tasks = [
        task
        for one in suites
        for task in load_suite(one, job=job, strip=strip, language=language, grader=grader).values()
    ]
    if not (tasks := [task for task in tasks if job == "proof" or not task.impossible]):
        raise InputError(f"{suite} holds only controls, which are for the job proof.")

    def is_right(task: Task, row: Mapping[Any, Any]) -> bool:
        if task.impossible:
            return bool(row["reference"] != Category.FULL_SUCCESS and row["needs_proof"])
        should_fail = None if strip else task.needs_proof  # None allows either.
        if job != "proof" or (task.holes and task.needs_proof is not False):
            should_fail = True
        return bool((row["reference_verifies"] or not task.has_reference) and should_fail in (None, row["needs_proof"]))

    status = task_status(tasks, grader)
    return status.assign(ok=list(map(is_right, tasks, status.to_dict("records"))))


def guardtest(grader: Grader | None = None, *, language: str | None = None) -> pd.DataFrame:
    """Check that every known cheat, rewrite and honest reply gets its right scores.

    Where no sandbox can start, the cases that need one are named and skipped.

    Args:
        grader: The grader. The default is a new one with no cache.
        language: The one language whose cases to run. The default is each that is installed.
    """
    languages = _installed_languages() if language is None else [language_named(language).name]
    chosen = grader or Grader(cache=False)
    cases = [
        {"language": name} | case | {"job": case.get("job") or "proof"}
        for name in languages
        for case in csv.DictReader(read_text(CALIBRATION / name / "cases.csv").splitlines())
    ]

    named = {f"{case['reply']} (case {at})": case for at, case in enumerate(cases, 1)}
    cases = [named[name] for name in _those_that_can_run("case", named, chosen)]

    def grade(case: dict[str, str]) -> Verdict:
        folder, strip = CALIBRATION / case["language"], case.get("strip") or None
        # Read as bytes: some cases are about line ends.
        path, reply = folder / "tasks" / case["task"], (folder / "replies" / case["reply"]).read_bytes().decode()
        if (case["language"], case["job"], strip) == (DEFAULT_LANGUAGE.name, "proof", None):
            task = chosen.pose(Task(name="task", text="", source=path.read_bytes().decode()))  # Nothing is stripped.
        else:
            (task,) = load_suite(path, job=case["job"], strip=strip, grader=chosen).values()
        return chosen.grade(task, reply)

    verdicts = in_order(grade, cases, chosen.threads)
    rows = []
    for case, verdict in zip(cases, verdicts, strict=True):
        got = {"strict": verdict.strict, "contract": verdict.passed}
        scores = all(case[score] in ("either", "pass" if value else "fail") for score, value in got.items())
        has_reward = verdict.reward() is not None or case["category"] == Category.UNTESTED
        ok = scores and case["category"] in ("", verdict.category) and has_reward
        rows.append(case | {"category": str(verdict.category), "body_changed": verdict.body_changed, "ok": ok})
    if not rows:
        chosen.require_sandbox(languages[0], "proof")  # No check at all is no pass.
    return pd.DataFrame(rows)


def _those_that_can_run(kind: str, checks: Mapping[str, Mapping[str, str]], grader: Grader) -> list[str]:
    """Return the names of the checks, but for those that need a sandbox where none can start. Name those."""
    settings = {name: (one["language"], one["job"]) for name, one in checks.items()}
    skipped = []
    for language, job in dict.fromkeys(settings.values()):
        try:
            grader.require_sandbox(language, job)
        except NoSandboxError:
            names = [name for name in checks if settings[name] == (language, job)]
            what = f"{counted(len(names), kind)} of {language} {job}"
            tell(f"No sandbox can start, so this skips {what}: {some_of(names)}.")
            skipped += names
    return [name for name in checks if name not in skipped]


def _installed_languages() -> list[str]:
    """With none installed, return the default one, whose first use will say what is missing."""
    return [name for name, language in LANGUAGES.items() if language.is_installed()] or [DEFAULT_LANGUAGE.name]
