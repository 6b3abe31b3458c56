"""Find, install and identify Dafny, Z3 and .NET. Nothing here starts Dafny.

Z3 and .NET are those of the environment that runs Python, or of the one under its venv, so nothing needs activating.
.NET may also be the machine's. Z3 may not, since verdicts depend on its version. Dafny is installed in the running
environment, and nothing is written to any other.
"""

import shutil
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from evalkit.dafny.precompile import precompile
from evalkit.errors import ToolchainError
from evalkit.files import in_environment
from evalkit.workers import address_space, building
from evalkit.workers.engine import code_digest

DAFNY_VERSION = "4.11.0"
COMPILER = "sdk/8.*/Roslyn/bincore/csc.dll"
FRAMEWORK = "packs/Microsoft.NETCore.App.Ref/8.*/ref/net8.0"
RUNTIME = "shared/Microsoft.NETCore.App/8.*"


def _has_sdk(root: Path) -> bool:
    return all(any(root.glob(part)) for part in (COMPILER, FRAMEWORK, RUNTIME))


def _dotnet_root() -> Path:
    own = in_environment("lib/dotnet")
    command = shutil.which("dotnet")
    roots = [own, Path(command).resolve().parent] if command else [own]
    return next(filter(_has_sdk, roots), own)


PREFIX = Path(sys.prefix)
DOTNET_ROOT = _dotnet_root()
DOTNET = DOTNET_ROOT / "dotnet"
Z3 = in_environment("bin/z3")
TOOL_FOLDER = PREFIX / "opt/dafny"
DAFNY = TOOL_FOLDER / f".store/dafny/{DAFNY_VERSION}/dafny/{DAFNY_VERSION}/tools/net8.0/any/Dafny.dll"
PRECOMPILED = TOOL_FOLDER / f"precompiled-{DAFNY_VERSION}"
BRIDGE = "Evalkit.dll"
BRIDGE_SOURCES = sorted((Path(__file__).parent / "bridge").rglob("*.cs"))

FIXES = {
    "dafny": "run `evalkit setup`",
    "z3": "install z3-solver=4.16 from conda-forge into this environment, or `pip install 'z3-solver==4.16.*'`",
    "dotnet": "install dotnet-sdk=8 from conda-forge into this environment, or put a .NET 8 SDK's dotnet on PATH",
}
PROBE = "lemma Probe(x: int) ensures x + 1 > x {}"

# .NET needs no locale data here, and with it a verdict could depend on the machine's language.
DOTNET_SETTINGS = {
    "DOTNET_ROOT": str(DOTNET_ROOT),
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
}
# .NET's usual collector reserves 256 GB as it starts. Its older one reserves as it goes.
if address_space.limit():
    DOTNET_SETTINGS |= {"DOTNET_GCName": "libclrgc.so", **address_space.thrifty_settings()}


def flags(rlimit: int) -> list[str]:
    """Return the options of every verification, as `dafny verify` takes them."""
    return [
        "--cores:1",
        f"--resource-limit:{rlimit}",
        "--verification-time-limit:0",
        "--allow-warnings",
        "--solver-option:O:smt.refine_inj_axioms=false",  # Z3 #11435: that rewrite can strengthen an assumption.
        f"--solver-path:{Z3}",
    ]


def installed() -> dict[str, str | None]:
    """Return the version of each tool, or None where it is missing."""
    return {
        "dafny": DAFNY_VERSION if DAFNY.exists() else None,
        "z3": execute(Z3, "--version").split()[2] if Z3.exists() else None,
        "dotnet": max(DOTNET_ROOT.glob(RUNTIME)).name if _has_sdk(DOTNET_ROOT) else None,
    }


@cache
def versions() -> dict[str, str]:
    """Return the version of each tool. Raise ToolchainError, with the fix, if one is missing."""
    return _require_versions(*FIXES)


def verifier_versions() -> dict[str, str]:
    """Return the versions of the tools that have a say in a verdict. The .NET runtime has none."""
    return {tool: versions()[tool] for tool in ("dafny", "z3")}


def fingerprint() -> dict[str, str]:
    """Return the versions that a cached result depends on."""
    return verifier_versions() | {"evalkit code": code_digest()}


def _require_versions(*tools: str) -> dict[str, str]:
    found = installed()
    if missing := [tool for tool in reversed(tools) if found[tool] is None]:
        raise ToolchainError("\n".join(f"{tool} is not installed in {PREFIX}: {FIXES[tool]}." for tool in missing))
    return {tool: str(found[tool]) for tool in tools}


def install() -> None:
    """Take Dafny from NuGet if it is missing, compile the bridge to it, and precompile it if that can be done."""
    _require_versions("z3", "dotnet")
    building.make_once(DAFNY, TOOL_FOLDER, _download_dafny)
    bridge()
    runtime = max(DOTNET_ROOT.glob(RUNTIME))
    try:
        building.build_once(PRECOMPILED, partial(precompile, DAFNY.parent, DOTNET, runtime, execute))
    except ToolchainError as error:
        print(f"Dafny could not be precompiled, so workers will start more slowly. {error}", file=sys.stderr)


def _download_dafny() -> None:
    try:
        execute(DOTNET, "tool", "install", "dafny", "--version", DAFNY_VERSION, "--tool-path", TOOL_FOLDER)
    except ToolchainError as error:
        raise ToolchainError(
            f"Dafny {DAFNY_VERSION} could not be installed from NuGet. {error}\nRun `evalkit setup` again when "
            f"NuGet can be reached, or copy opt/dafny from an environment that has it to {TOOL_FOLDER}."
        ) from None


def verifier_key(options: Sequence[str]) -> list[object]:
    """Return all but the program that a verification depends on. Z3's path is left out, since it differs by machine."""
    return [verifier_versions(), bridge_digest(), [one for one in options if not one.startswith("--solver-path")]]


@cache
def bridge_digest() -> str:
    return building.contents_digest(BRIDGE_SOURCES)


def bridge() -> Path:
    """Return the path of the compiled bridge/*.cs, which is built once for each version of those files."""
    return building.build_once(TOOL_FOLDER / f"bridge-{bridge_digest()}", _compile_bridge) / BRIDGE


def _compile_bridge(folder: Path) -> None:
    versions()
    compiler, framework = max(DOTNET_ROOT.glob(COMPILER)), max(DOTNET_ROOT.glob(FRAMEWORK))
    references = [f"-reference:{path}" for path in (*framework.glob("*.dll"), *DAFNY.parent.glob("*.dll"))]
    options = ["-nologo", "-warn:0", "-optimize", "-target:library", f"-out:{folder / BRIDGE}"]
    execute(DOTNET, compiler, *options, *references, *BRIDGE_SOURCES)


def execute(*command: str | Path) -> str:
    """Run a command with .NET's settings, and return its output."""
    return building.execute(*command, **DOTNET_SETTINGS)
