"""The ways to confine a program, and the first of them that works on this machine.

Landlock needs Linux 5.13, and bubblewrap needs user namespaces or a setuid build. Many machines have only one of the
two: containers and Ubuntu 24.04 the first, and clusters on older kernels the second.
"""

import errno
import marshal
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

from evalkit.errors import InputError, ToolchainError, ToolLostError
from evalkit.files import in_environment

SETTING = "EVALKIT_SANDBOX"
"""This variable may name one way, or the path of a bwrap, or opt out."""
OPTED_OUT = "none"
SYSTEM_PATHS = ("/usr/bin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
LONGEST_ARGUMENT = 100_000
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
class Access:
    """What a confined program may reach. Of the paths above a file, the nearest decides."""

    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    """One of these wins over the same path in the other two."""
    folder: Path = Path("/")
    """Where it starts."""
    environment: Mapping[str, str] | None = field(default_factory=dict)
    """None for a coding agent, which keeps its own environment and the network."""
    may_signal: bool = True
    """If not, Landlock lets nothing signal the first process, not even itself."""

    def kinds(self) -> dict[Path, str]:
        """Return "read", "write" or "hide" for each real path that exists, with the outer ones first."""
        given = {"read": [*map(Path, SYSTEM_PATHS), *self.readable], "write": self.writable, "hide": self.hidden}
        found = {path.resolve(): kind for kind, paths in given.items() for path in paths if os.access(path, os.F_OK)}
        return dict(sorted(found.items()))


@dataclass(frozen=True)
class Landlock:
    version: int = 6
    """The newest version of it to use."""

    def __str__(self) -> str:
        return "Landlock and seccomp"

    def command(self, access: Access) -> list[str]:
        """Return what goes before a program's own command line."""
        kinds, own = access.kinds(), in_environment("lib/libseccomp.so.2")
        hidden = [path for path, kind in kinds.items() if kind == "hide"]
        paths = dict(rule for path, kind in kinds.items() if kind != "hide" for rule in _around(path, kind, hidden))
        if access.environment is None:
            # Landlock keeps it from the files, memory and environment of any process outside.
            rules: Any = (paths | {"/proc": "read"}, None, self.version, True), None
        else:
            library = str(own) if own.exists() else own.name
            rules = (paths, library, self.version, access.may_signal), dict(access.environment)
        pieces = map("".join, batched(marshal.dumps(rules).hex(), LONGEST_ARGUMENT))
        return [sys.executable, "-IS", str(Path(__file__).with_name("landlock.py")), *pieces, "--"]


def _around(path: Path, kind: str, hidden: list[Path]) -> Iterator[tuple[str, str]]:
    """Yield rules for all of a folder but what is hidden in it. Landlock can only allow, so each neighbour is named."""
    if not (inside := [one for one in hidden if one.is_relative_to(path)]):
        yield str(path), kind
    elif path not in inside:
        yield str(path), "list"
        with suppress(PermissionError):
            for entry in path.iterdir():
                yield from () if entry.is_symlink() else _around(entry, kind, inside)


@dataclass(frozen=True)
class Bubblewrap:
    program: str

    def __str__(self) -> str:
        return f"bubblewrap ({self.program})"

    def command(self, access: Access) -> list[str]:
        """Return what goes before a program's own command line. Version 0.4, and a setuid build, have these options."""
        options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        options += ["--share-net"] if access.environment is None else []
        options += [word for pair in (access.environment or {}).items() for word in ("--setenv", *pair)]
        kinds = access.kinds()
        shown = [path for path, kind in kinds.items() if kind != "hide"]
        covers = [path for path, kind in kinds.items() if kind == "hide" and any(map(path.is_relative_to, shown))]
        for path, kind in kinds.items():
            if kind != "hide":
                options += ["--bind" if kind == "write" else "--ro-bind", str(path), str(path)]
            elif path in covers:
                options += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
        links = sorted(
            {path.absolute() for path in (*map(Path, SYSTEM_PATHS), *access.readable, *access.writable)} - kinds.keys()
        )
        for link in links:
            if link.resolve() in shown and not any(
                link.is_relative_to(other) for other in (*shown, *links) if other != link
            ):
                options += ["--symlink", str(link.resolve()), str(link)]
        options += ["--proc", "/proc", "--dev", "/dev"]
        sealed = ["/proc", "/dev", *(str(path) for path in covers if path.is_dir()), "/"]
        return [
            self.program,
            *options,
            *(word for path in sealed for word in ("--remount-ro", path)),
            "--chdir",
            str(access.folder),
        ]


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


def require_for_agent() -> Confinement:
    """Return the way to confine a coding agent. Bubblewrap comes first, since it hides more without a filter."""
    return _first_that_works(os.environ.get(SETTING, ""), bubblewrap_first=True)


def candidates(setting: str = "") -> Iterator[Confinement]:
    """Yield the ways that the setting allows, best first. Ubuntu's AppArmor profile covers only its own bwrap."""
    if os.sep in setting:
        yield Bubblewrap(str(Path(setting).absolute()))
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
        trial = subprocess.run([*way.command(Access()), "/bin/sh", "-c", ":"], capture_output=True, check=False)
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.ENOMEM):
            raise
        return error.strerror
    if not 0 <= trial.returncode <= 128:
        raise ToolLostError("the trial of the sandbox was killed")
    last_words = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    return last_words or f"status {trial.returncode}" if trial.returncode else None


@cache
def _first_that_works(setting: str, *, bubblewrap_first: bool = False) -> Confinement:
    causes = []
    for way in sorted(candidates(setting), key=lambda way: bubblewrap_first and isinstance(way, Landlock)):
        if (cause := why_not(way)) is None:
            return way
        causes.append(f"{way} fails with: {cause}")
    system = platform.system()
    nothing = "bubblewrap is not installed" if system == "Linux" else f"evalkit has none for {system}"
    raise NoSandboxError(
        f"no sandbox can start, which Lean, Dafny's code and spec jobs, and commands need: "
        f"{'; '.join(causes) or nothing}. {ADVICE.get(system, ADVICE['other'])} {OPT_OUT}"
    )
