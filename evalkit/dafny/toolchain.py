"""Find, install and identify Dafny, Z3 and .NET. Nothing here starts Dafny.

All three live in the conda environment that runs Python, so nothing needs activating.
"""

import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock

from evalkit.errors import ToolchainError

DAFNY_VERSION = "4.11.0"

PREFIX = Path(sys.prefix)
DOTNET_ROOT = PREFIX / "lib/dotnet"
DOTNET = DOTNET_ROOT / "dotnet"
Z3 = PREFIX / "bin/z3"
TOOL_FOLDER = PREFIX / "opt/dafny"
DAFNY = TOOL_FOLDER / f".store/dafny/{DAFNY_VERSION}/dafny/{DAFNY_VERSION}/tools/net8.0/any/Dafny.dll"
PRECOMPILED = TOOL_FOLDER / f"precompiled-{DAFNY_VERSION}"
BRIDGE_SOURCES = sorted((Path(__file__).parent / "bridge").glob("*.cs"))

FIXES = {
    "dafny": "run `evalkit setup`",
    "z3": "run `make setup`, or install z3-solver=4.16 from conda-forge into this environment",
    "dotnet": "run `make setup`, or install dotnet-sdk=8 from conda-forge into this environment",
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
    runtimes = sorted(DOTNET_ROOT.glob("shared/Microsoft.NETCore.App/8.*"))
    return {
        "dafny": DAFNY_VERSION if DAFNY.exists() else None,
        "z3": execute(Z3, "--version").split()[2] if Z3.exists() else None,
        "dotnet": runtimes[-1].name if runtimes else None,
    }


@cache
def versions() -> dict[str, str]:
    """The version of each tool, all of which must be there."""
    found = installed()
    for tool, version in found.items():
        if version is None:
            raise ToolchainError(f"{tool} is not installed: {FIXES[tool]}.")
    return {tool: str(version) for tool, version in found.items()}


def install() -> None:
    """Take Dafny from NuGet if it is missing, and compile the bridge to it."""
    if not DOTNET.exists():
        raise ToolchainError(f"dotnet is not installed: {FIXES['dotnet']}.")
    if not DAFNY.exists():
        execute(DOTNET, "tool", "install", "dafny", "--version", DAFNY_VERSION, "--tool-path", TOOL_FOLDER)
    bridge()


@cache
def bridge_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in BRIDGE_SOURCES)).hexdigest()[:16]


def bridge() -> Path:
    """The compiled form of bridge/*.cs, built once for each version of those files."""
    target = TOOL_FOLDER / "bridge" / bridge_digest() / "Evalkit.dll"
    if not target.exists():
        versions()
        draft = target.parent / "draft" / target.name
        draft.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _compile(draft)
                draft.replace(target)
    return target


def _compile(target: Path) -> None:
    compiler = max(DOTNET_ROOT.glob("sdk/8.*/Roslyn/bincore/csc.dll"))
    framework = max(DOTNET_ROOT.glob("packs/Microsoft.NETCore.App.Ref/8.*/ref/net8.0"))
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
