"""The baseline: NuGet's `dafny verify`, unchanged, in a new process for each file."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalkit.dafny import toolchain
from evalkit.grading.grader import RLIMIT
from evalkit.verdict import Category, Verdict

WALL = 90

Summary = tuple[bool, int, set[str]]
"""Whether a program verified, its resource count, and the declarations that failed."""


def verify(path: Path, *flags: str, wall: float = WALL) -> dict[str, Any]:
    """Its exit status (None if the wall clock stopped it) and its JSON log."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log.json")
        command = [toolchain.DOTNET, toolchain.DAFNY, "verify", *toolchain.flags(RLIMIT), *flags]
        command += [f"--log-format:json;LogFileName={log}", path]
        quiet = subprocess.DEVNULL
        with subprocess.Popen([str(part) for part in command], stdout=quiet, stderr=quiet, process_group=0) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(wall)
            status = process.returncode
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        return {"exit": status, "log": log.read_text() if log.exists() else ""}


def summary(cold: dict[str, Any]) -> Summary:
    symbols = json.loads(cold["log"])["verificationResults"] if cold["log"] else []
    failed = {symbol["name"].partition(" (")[0].rstrip("#") for symbol in symbols if symbol["outcome"] != "Correct"}
    return cold["exit"] == 0, sum(symbol["resourceCount"] for symbol in symbols), failed


def summary_of(verdict: Verdict) -> Summary:
    failed = {name for name, category in verdict.declarations.items() if category != Category.FULL_SUCCESS}
    return verdict.passed, verdict.resource_count, failed
