"""Compare this machine's tools with the ones that calibration was run on."""

import platform
import tomllib
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

from evalkit import sandbox
from evalkit.dafny import toolchain
from evalkit.errors import ToolchainError
from evalkit.files import BUNDLED, read_text
from evalkit.grader import Grader
from evalkit.lean import toolchain as lean

# A verdict depends on the exact version of these. Of the others, only the leading parts must agree.
SIGNIFICANT_PARTS = {"dotnet": 1, "python": 2, "pythonnet": 1}
PROBE = "lemma Probe(x: int) ensures x + 1 > x {}"


def examine() -> Iterator[tuple[bool, str]]:
    """Whether each tool is right, and a line that says so or names the fix."""
    needed = toolchain.installed() | {"python": platform.python_version(), "pythonnet": _package("pythonnet")}
    found = needed | {"lean": lean.installed()}
    for tool, locked in tomllib.loads(read_text(BUNDLED / "versions.lock")).items():
        here, parts = found[tool], SIGNIFICANT_PARTS.get(tool)
        fix = (toolchain.FIXES | {"lean": lean.FIX}).get(tool, "see docs/install.md")
        if here is None and tool not in needed:
            yield True, f"{tool} is not installed. Only Lean tasks need it: {fix}"
        elif here is None:
            yield False, f"{tool} is missing (calibrated on {locked}): {fix}"
        elif here.split(".")[:parts] != locked.split(".")[:parts]:
            yield False, f"{tool} is {here}, but calibration was run on {locked}: {fix}"
        else:
            yield True, f"{tool} {here}" + ("" if here == locked else f" (calibrated on {locked})")
    try:
        sandbox.require()
        yield True, "the sandbox starts"
    except ToolchainError as error:
        yield True, f"{error} Only Lean, and Dafny's `code` job, need one."
    if all(needed.values()):
        try:
            verdict = Grader(cache=False).grade(PROBE, PROBE)
            yield verdict.passed, f"a worker grades a true lemma as {verdict.category}"
        except ToolchainError as error:
            yield False, str(error).removesuffix(" Run `evalkit doctor`.")


def _package(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
