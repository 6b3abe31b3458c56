"""The ways to confine a program, and the first of them that works on this machine.

Landlock needs Linux 5.13, and bubblewrap needs user namespaces or a setuid build. Many machines have only one of the
two: containers and Ubuntu 24.04 the first, and clusters on older kernels the second.
"""

import marshal
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from evalkit.errors import InputError, ToolchainError, ToolLostError
from evalkit.files import in_environment

SETTING = "EVALKIT_SANDBOX"
"""This variable may name one way, or the path of a bwrap, or opt out."""
OPTED_OUT = "none"
SYSTEM_PATHS = ("/usr/bin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
ADVICE = {
    "Linux": (
        "Use Linux 5.13 or later with Landlock on (see /sys/kernel/security/lsm), in Docker 23 or later if in a "
        "container, and install libseccomp. Or install the system's bubblewrap, and allow user namespaces."
    ),
    "other": "Use Linux for that work, in a virtual machine or a container if need be.",
}
OPT_OUT = f"To let models' text run with all your rights, pass --no-sandbox, or set {SETTING}={OPTED_OUT}."


class NoSandboxError(ToolchainError):
    """Nothing on this machine can confine a program."""


@dataclass(frozen=True)
class Landlock:
    version: int = 3
    """The newest version of it to use. Later ones add nothing that the seccomp filter does not refuse already."""

    def __str__(self) -> str:
        return "Landlock and seccomp"

    def command(self, readable: Sequence[Path], scratch: Path | None, environment: Mapping[str, str]) -> list[str]:
        """Return what goes before a program's own command line."""
        own = in_environment("lib/libseccomp.so.2")
        library = str(own) if own.exists() else own.name
        rules = [*SYSTEM_PATHS, *map(str, readable)], str(scratch) if scratch else None, library, self.version
        script = Path(__file__).with_name("landlock.py")
        return [sys.executable, "-IS", str(script), marshal.dumps((rules, dict(environment))).hex()]


@dataclass(frozen=True)
class Bubblewrap:
    program: str

    def __str__(self) -> str:
        return f"bubblewrap ({self.program})"

    def command(self, readable: Sequence[Path], scratch: Path | None, environment: Mapping[str, str]) -> list[str]:
        """Return what goes before a program's own command line. Version 0.4, and a setuid build, have these options."""
        options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        options += [word for pair in environment.items() for word in ("--setenv", *pair)]
        options += [word for path in (*SYSTEM_PATHS, *map(str, readable)) for word in ("--ro-bind-try", path, path)]
        options += ["--bind", str(scratch), str(scratch)] if scratch else []
        options += ["--proc", "/proc", "--dev", "/dev"]
        options += [word for path in ("/proc", "/dev", "/") for word in ("--remount-ro", path)]
        return [self.program, *options, "--chdir", str(scratch or "/")]


type Confinement = Landlock | Bubblewrap


def is_opted_out() -> bool:
    return os.environ.get(SETTING) == OPTED_OUT


@contextmanager
def opting_out() -> Iterator[None]:
    """Within this, every grader that is made does without a sandbox."""
    before, os.environ[SETTING] = os.environ.get(SETTING, ""), OPTED_OUT
    try:
        yield
    finally:
        os.environ[SETTING] = before


def require() -> Confinement:
    """Return the way to confine a program, once it has been seen to work here, or raise NoSandboxError."""
    return _first_that_works(os.environ.get(SETTING, ""))


def candidates(setting: str = "") -> Iterator[Confinement]:
    """Yield the ways that the setting allows, best first. Ubuntu's AppArmor profile covers only its own bwrap."""
    if os.sep in setting:
        yield Bubblewrap(setting)
    elif setting not in ("", OPTED_OUT, "landlock", "bubblewrap"):
        raise InputError(
            f'{SETTING} must be landlock, bubblewrap, the path of a bwrap, or {OPTED_OUT}, not "{setting}".'
        )
    elif platform.system() == "Linux":
        if setting != "bubblewrap":
            yield Landlock()
        places = (in_environment("bin/bwrap"), "/usr/bin/bwrap", "bwrap") if setting != "landlock" else ()
        yield from map(Bubblewrap, dict.fromkeys(filter(None, map(shutil.which, map(str, places)))))


def why_not(way: Confinement) -> str | None:
    """Try a way, and return why it does not work here, or None."""
    try:
        trial = subprocess.run([*way.command((), None, {}), "/bin/sh", "-c", ":"], capture_output=True, check=False)
    except (FileNotFoundError, PermissionError) as error:
        return error.strerror
    if not 0 <= trial.returncode <= 128:
        raise ToolLostError("the trial of the sandbox was killed")
    last_words = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    return last_words or f"status {trial.returncode}" if trial.returncode else None


@cache
def _first_that_works(setting: str) -> Confinement:
    causes = []
    for way in candidates(setting):
        if (cause := why_not(way)) is None:
            return way
        causes.append(f"{way} fails with: {cause}")
    system = platform.system()
    nothing = "bubblewrap is not installed" if system == "Linux" else f"evalkit has none for {system}"
    raise NoSandboxError(
        f"no sandbox can start, and Lean and Dafny's code and spec jobs need one: {'; '.join(causes) or nothing}. "
        f"{ADVICE.get(system, ADVICE['other'])} {OPT_OUT}"
    )
