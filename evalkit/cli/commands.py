"""What each command does. Each returns its exit status, and imports only what it needs, since start-up is felt."""
# ruff: noqa: PLC0415

from __future__ import annotations

import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import evalkit
from evalkit import jobs
from evalkit.cli.verdict_text import verdict_lines
from evalkit.errors import InputError, ToolchainError, counted
from evalkit.files import read_text
from evalkit.grading.languages import LANGUAGES
from evalkit.notices import printable, tell
from evalkit.store.reading import header_to_resume, read_verdicts
from evalkit.store.rows import Key, is_strict, key_of
from evalkit.verdict import UNDECIDED

if TYPE_CHECKING:
    import pandas as pd


class Outcome(NamedTuple):
    """What became of one turn of a sample."""

    strict: bool
    passed: bool
    category: str
    spec_changed: bool


def run(options: Namespace) -> int:
    from evalkit.cli.models import models_and_prover
    from evalkit.grid.choices import parameters_to_resume
    from evalkit.grid.settings import NAMES

    folder = Path(options.out)
    stored = parameters_to_resume(folder, header_to_resume(folder))
    models, prover = models_and_prover(options, stored)
    arguments: dict[str, Any] = _given(options, *NAMES) | {
        "models": models,
        "prover": prover,
        "grader": _grader(options),
    }
    if options.dry_run:
        print(printable(str(evalkit.dry_run(**arguments))))
        return 0
    return _summarise(evalkit.run(**arguments))


def rescore(options: Namespace) -> int:
    arguments = _given(options, "out", "suite", "job", "strip", "language", "defective")
    done = evalkit.rescore(options.replies, grader=_grader(options), **arguments)
    if "turns" in done.parameters:  # Only a run says what it was meant to hold.
        from evalkit.store.cautions import what_is_unfinished

        for note in what_is_unfinished(done):
            tell(note)
    return _summarise(done)


def report(options: Namespace) -> int:
    from evalkit.cli.report import report

    flags = {name: getattr(options, name) for name in ("floor", "references", "html")}
    print(printable(report(options.folders, options.by, options.skip, **flags)))
    return 0


def study(options: Namespace) -> int:
    try:
        from evalkit.cli.execution import NotebookError
        from evalkit.cli.study_file import read_setting
        from evalkit.cli.study_run import run_study
    except ModuleNotFoundError as error:
        raise ToolchainError(f"a study needs {error.name}. Install evalkit with its extra `notebooks`.") from None
    overrides, out = dict(map(read_setting, options.set)), options.out and Path(options.out)
    try:
        run_study(
            Path(options.file),
            overrides,
            out,
            replace=options.replace,
            key_free=options.key_free,
            only_price=options.dry_run,
            pay_again=options.pay_again,
        )
    except NotebookError as error:
        print(printable(f"evalkit: {error}"), file=sys.stderr)
        return 1
    return 0


def show(options: Namespace) -> int:
    from evalkit.cli.show import show

    print(printable(show(options.folder, options.task, options.model, options.prompt, options.sample)))
    return 0


def check(options: Namespace) -> int:
    grader, reply = _grader(options), read_text(options.reply)
    verdict = grader.grade(_one_task(options, options.task, grader), reply)
    print(printable("\n".join(verdict_lines(verdict))))
    return 0 if (verdict.strict if options.strict else verdict.passed) else 1


def serve(options: Namespace) -> int:
    from evalkit.cli.training import serve

    serve(options, _grader(options))
    return 0


def export(options: Namespace) -> int:
    from evalkit.cli.training import export

    export(options, _grader(options))
    return 0


def strip(options: Namespace) -> int:
    print(_one_task(options, options.file, evalkit.Grader()).text, end="")
    return 0


def generate(options: Namespace) -> int:
    folder = evalkit.generate(grader=_grader(options), **_given(options, "family", "level", "n", "seed", "out"))
    print(f"{folder} is a suite of {counted(options.n, 'verified task')}.")
    return 0


def twins(options: Namespace) -> int:
    folder = evalkit.make_twins(grader=_grader(options), **_given(options, "suite", "problems", "seed", "out"))
    print(f"{folder} is a suite of twins. twins.csv there says what was changed.")
    return 0


def promote(options: Namespace) -> int:
    names = evalkit.promote(options.folder, options.suite, grader=_grader(options))
    print(f"Promoted: {', '.join(names)}." if names else "No task without a reference has a strict pass in this run.")
    return 0


def init(options: Namespace) -> int:
    from evalkit.cli.study import init

    print(f"{init(options.folder)} is a study. Its README.md says where to start.")
    return 0


def audit(options: Namespace) -> int:
    from evalkit.audit import audit, summary

    findings = audit(
        options.suite, grader=_grader(options), **_given(options, "problems", "language", "subsets", "defective")
    )
    print(printable(summary(findings)))
    return 0 if findings["expected"].all() else 1


def calibrate(_: Namespace) -> int:
    from evalkit import checks

    return _show(checks.calibrate()[["expected", "got", "ok"]], "probes")


def selftest(options: Namespace) -> int:
    from evalkit import checks

    grader = _grader(options, cache=options.suite is not None)
    return _show(checks.selftest(options.suite, grader=grader, **_given(options, "job", "strip", "language")), "tasks")


def guardtest(_: Namespace) -> int:
    from evalkit import checks

    cases = checks.guardtest()
    print(cases.groupby(["language", "kind", "category"]).size().to_string())
    for language in LANGUAGES.values():
        if language.name not in {*cases["language"]}:
            print(f"{language.title} is not installed, so its cases were not run.")
    return _show(cases.drop(columns="why"), "cases", only_wrong=True)


def setup(options: Namespace) -> int:
    from evalkit.cli.doctor import wanted_languages

    for language in wanted_languages():
        language.toolchain.install()
    return doctor(options)


def doctor(_: Namespace) -> int:
    from evalkit.cli.doctor import examine

    findings = list(examine())
    for status, line in findings:
        print(f"{status:7} {line}")
    return 1 if any(status == "PROBLEM" for status, _ in findings) else 0


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the named flags that were given."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def _grader(options: Namespace, *, cache: bool = True) -> evalkit.Grader:
    flags = _given(options, "rlimit", "wall", "workers", "scheduler", "lake")
    return evalkit.Grader(cache=cache, **flags)


def _one_task(options: Namespace, task: str, grader: evalkit.Grader) -> evalkit.Task:
    from evalkit.suites.listing import task_at

    suite = getattr(options, "suite", None)
    if suite is None and not (Path(task).is_file() or task_at(Path(task))):
        raise InputError(f"{task}: no such file.")
    posing = _given(options, "job", "strip", "comments", "language")
    posed, *others = evalkit.load_suite(
        suite or task, problems=[task] if suite else None, defective=True, grader=grader, **posing
    ).values()
    if others:
        raise InputError(f"{task} holds several tasks. Give it as --suite, with the name of one.")
    return posed


def _summarise(done: evalkit.Run) -> int:
    """Print a run's counts, and return its exit status. pandas takes longer to load than a cached run to grade."""
    samples: dict[Key, Outcome] = {}
    for row in read_verdicts(done.folder):
        sample = key_of(row)._replace(turn=0)
        outcome = Outcome(is_strict(row), row["passed"], row["category"], row.get("spec_changed", False))
        best = samples.get(sample, outcome)
        if (outcome.strict, outcome.passed) >= (best.strict, best.passed):
            samples[sample] = outcome
    outcomes, job = samples.values(), done.parameters["job"]
    passed, strict = sum(one.passed for one in outcomes), sum(one.strict for one in outcomes)
    unchanged = f", {strict} of them keeping the task's own code" if jobs.keeps_code(job) else ""
    within = f" within {turns} turns" if (turns := done.parameters.get("turns", 1)) > 1 else ""
    so_far = " so far" if done.stopped else ""
    print(f"{passed} of {len(samples)} passed{within}{so_far}{unchanged}. For rates: evalkit report {done.folder}")
    for category, count in Counter(one.category for one in outcomes if one.category in UNDECIDED).items():
        print(f"{count} ended in {category}, which is not the model's doing.", file=sys.stderr)
    if job == "proof" and 2 * sum(one.spec_changed for one in outcomes) > len(samples):
        print("Most replies changed the contract, which was put back. To judge it, use --job spec.", file=sys.stderr)
    return 1 if done.stopped else 0


def _show(table: pd.DataFrame, things: str, *, only_wrong: bool = False) -> int:
    shown = table[~table["ok"]] if only_wrong else table
    if len(shown):
        print(printable(shown.to_string(index=False)))
    print(f"{table['ok'].sum()} of {len(table)} {things} are as they should be.")
    return 0 if table["ok"].all() else 1
