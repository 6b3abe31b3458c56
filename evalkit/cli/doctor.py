"""Set up the languages that this machine has, and compare their tools with the ones that calibration was run on."""

import platform
import tomllib
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from typing import Literal, NamedTuple

from evalkit.errors import ToolchainError
from evalkit.files import BUNDLED, read_text
from evalkit.grading.grader import Grader
from evalkit.grading.languages import DEFAULT_LANGUAGE, LANGUAGES, Language
from evalkit.task import Task
from evalkit.workers import address_space, confinement

# A verdict depends on the exact version of the other tools. Of these, only so many leading parts must agree.
SIGNIFICANT_PARTS = {"dotnet": 1, "python": 2, "pythonnet": 1}


class Check(NamedTuple):
    status: Literal["ok", "LIMITED", "PROBLEM"]
    """With a limit, some work cannot be done here. With a problem, verdicts cannot be trusted."""
    line: str
    """What was found and, if it is wrong, the fix."""


def wanted_languages() -> list[Language]:
    """Return the languages of which this machine has any tool, or the default one if there is no such language."""
    present = [language for language in LANGUAGES.values() if any(language.toolchain.installed().values())]
    return present or [DEFAULT_LANGUAGE]


def examine() -> Iterator[Check]:
    locked, wanted = tomllib.loads(read_text(BUNDLED / "versions.lock")), wanted_languages()
    for language in LANGUAGES.values():
        for tool, here in language.toolchain.installed().items():
            fix = language.toolchain.FIXES[tool]
            if language in wanted:
                yield _compare(tool, here, locked[tool], fix)
            else:
                yield Check("ok", f"{tool} is not installed. Only {language.title} tasks need it: {fix}")
    for tool, here in {"python": platform.python_version(), "pythonnet": _package("pythonnet")}.items():
        yield _compare(tool, here, locked[tool], "see docs/install.md")
    yield _sandbox()
    if address_space.is_tight():
        yield Check("LIMITED", address_space.advice().strip())
    yield from (_probe(language) for language in wanted if language.toolchain.PROBE and language.is_installed())


def _sandbox() -> Check:
    if confinement.is_opted_out():
        return Check("LIMITED", "the sandbox is turned off, so models' text runs with all your rights")
    try:
        return Check("ok", f"the sandbox starts, with {confinement.require()}")
    except confinement.NoSandboxError as error:
        return Check("LIMITED", str(error))


def _compare(tool: str, here: str | None, locked: str, fix: str) -> Check:
    parts = SIGNIFICANT_PARTS.get(tool)
    if here is None:
        return Check("PROBLEM", f"{tool} is missing (calibrated on {locked}): {fix}")
    if here.split(".")[:parts] != locked.split(".")[:parts]:
        return Check("PROBLEM", f"{tool} is {here}, but calibration was run on {locked}: {fix}")
    return Check("ok", f"{tool} {here}" if here == locked else f"{tool} {here} (calibrated on {locked})")


def _probe(language: Language) -> Check:
    grader, text = Grader(cache=False), language.toolchain.PROBE
    try:
        verdict = grader.grade(grader.pose(Task(name="probe", text="", source=text, language=language.name)), text)
    except ToolchainError as error:
        return Check("PROBLEM", str(error).removesuffix(" Run `evalkit doctor`."))
    return Check(
        "ok" if verdict.passed else "PROBLEM", f"a worker grades a true {language.title} lemma as {verdict.category}"
    )


def _package(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
