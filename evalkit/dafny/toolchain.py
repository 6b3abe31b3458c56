"""Find, install and identify Dafny, Z3 and .NET. Nothing here starts Dafny.

Z3 and .NET are those of the environment that runs Python, or of the one under its venv, so nothing needs activating.
.NET may also be the machine's. Z3 may not, since verdicts depend on its version. Dafny is installed in the running
environment, and nothing is written to any other.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock

from evalkit.errors import ToolchainError
from evalkit.files import in_environment

DAFNY_VERSION = "4.11.0"
COMPILER = "sdk/8.*/Roslyn/bincore/csc.dll"
FRAMEWORK = "packs/Microsoft.NETCore.App.Ref/8.*/ref/net8.0"
RUNTIME = "shared/Microsoft.NETCore.App/8.*"


def _has_sdk(root: Path) -> bool:
    return all(any(root.glob(part)) for part in (COMPILER, FRAMEWORK, RUNTIME))


def _dotnet_root() -> Path:
    own, command = in_environment("lib/dotnet"), shutil.which("dotnet")
    roots = [own, Path(command).resolve().parent] if command else [own]
    return next(filter(_has_sdk, roots), own)


PREFIX = Path(sys.prefix)
DOTNET_ROOT = _dotnet_root()
DOTNET = DOTNET_ROOT / "dotnet"
Z3 = in_environment("bin/z3")
TOOL_FOLDER = PREFIX / "opt/dafny"
DAFNY = TOOL_FOLDER / f".store/dafny/{DAFNY_VERSION}/dafny/{DAFNY_VERSION}/tools/net8.0/any/Dafny.dll"
PRECOMPILED = TOOL_FOLDER / f"precompiled-{DAFNY_VERSION}"
BRIDGE_SOURCES = sorted((Path(__file__).parent / "bridge").glob("*.cs"))

FIXES = {
    "dafny": "run `evalkit setup`",
    "z3": "install z3-solver=4.16 from conda-forge into this environment, or `pip install 'z3-solver==4.16.*'`",
    "dotnet": "install dotnet-sdk=8 from conda-forge into this environment, or put a .NET 8 SDK's dotnet on PATH",
}

# .NET needs no locale data here, and with it a verdict could depend on the machine's language.
DOTNET_SETTINGS = {
    "DOTNET_ROOT": str(DOTNET_ROOT),
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
}


def flags(rlimit: int) -> list[str]:
    """The options of every verification, as `dafny verify` takes them."""
    return [
        "--cores:1",
        f"--resource-limit:{rlimit}",
        "--verification-time-limit:0",
        "--allow-warnings",
        f"--solver-path:{Z3}",
    ]


def installed() -> dict[str, str | None]:
    """The version of each tool, or None where it is missing."""
    return {
        "dafny": DAFNY_VERSION if DAFNY.exists() else None,
        "z3": execute(Z3, "--version").split()[2] if Z3.exists() else None,
        "dotnet": max(DOTNET_ROOT.glob(RUNTIME)).name if _has_sdk(DOTNET_ROOT) else None,
    }


@cache
def versions() -> dict[str, str]:
    """The version of each tool, all of which must be there."""
    return _require(*FIXES)


def _require(*tools: str) -> dict[str, str]:
    found = installed()
    if missing := [tool for tool in reversed(tools) if found[tool] is None]:
        raise ToolchainError("\n".join(f"{tool} is not installed in {PREFIX}: {FIXES[tool]}." for tool in missing))
    return {tool: str(found[tool]) for tool in tools}


@contextmanager
def installing() -> Iterator[None]:
    """Take turns with other processes at writing to the tool folder."""
    try:
        TOOL_FOLDER.mkdir(parents=True, exist_ok=True)
        with FileLock(TOOL_FOLDER / ".lock"):
            yield
    except OSError as error:
        raise ToolchainError(
            f"cannot write to {TOOL_FOLDER}: {error.strerror}. Run `evalkit setup` as the owner of {PREFIX}, "
            "or install evalkit in a venv or conda environment of your own."
        ) from None


def install() -> None:
    """Take Dafny from NuGet if it is missing, and compile the bridge to it."""
    _require("z3", "dotnet")
    if not DAFNY.exists():
        with installing():
            if not DAFNY.exists():
                _download()
    bridge()


def _download() -> None:
    try:
        execute(DOTNET, "tool", "install", "dafny", "--version", DAFNY_VERSION, "--tool-path", TOOL_FOLDER)
    except ToolchainError as error:
        raise ToolchainError(
            f"Dafny {DAFNY_VERSION} could not be installed from NuGet. {error}\nRun `evalkit setup` again when "
            f"NuGet can be reached, or copy opt/dafny from an environment that has it to {TOOL_FOLDER}."
        ) from None


@cache
def bridge_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in BRIDGE_SOURCES)).hexdigest()[:16]


def bridge() -> Path:
    """The compiled form of bridge/*.cs, built once for each version of those files."""
    target = TOOL_FOLDER / "bridge" / bridge_digest() / "Evalkit.dll"
    if not target.exists():
        versions()
        draft = target.parent / "draft" / target.name
        with installing():
            if not target.exists():
                draft.parent.mkdir(parents=True, exist_ok=True)
                _compile(draft)
                draft.replace(target)
    return target


def _compile(target: Path) -> None:
    compiler, framework = max(DOTNET_ROOT.glob(COMPILER)), max(DOTNET_ROOT.glob(FRAMEWORK))
    libraries = [*framework.glob("*.dll"), *DAFNY.parent.glob("*.dll")]
    references = [f"-reference:{path}" for path in libraries]
    execute(
        DOTNET,
        compiler,
        "-nologo",
        "-warn:0",
        "-optimize",
        "-target:library",
        f"-out:{target}",
        *references,
        *BRIDGE_SOURCES,
    )


def execute(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | DOTNET_SETTINGS, check=False)
    except OSError as error:
        raise ToolchainError(f"{command[0]} cannot be run: {error.strerror}.") from None
    if done.returncode:
        raise ToolchainError(f"{Path(command[0]).name} failed:\n{(done.stdout + done.stderr).strip()}")
    return done.stdout
