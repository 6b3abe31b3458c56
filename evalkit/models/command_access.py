"""What a coding agent may read and write.

References lie in suites, in other runs and in git's history, which could be anywhere. So it is given what programs and
their settings need, and not everything but a list.
"""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from evalkit.files import BUNDLED
from evalkit.models.model import Model
from evalkit.workers.cache import Cache
from evalkit.workers.confinement import Access

SYSTEM = (
    "/usr",
    "/sbin",
    "/etc",
    "/opt",
    "/sys",
    "/nix",
    "/snap",
    "/run/systemd/resolve",
    "/run/NetworkManager",
    "/run/resolvconf",
)
# In the home folder: downloaded datasets, the tokens of running Jupyter servers, and deleted files.
NOT_SETTINGS = (".cache", ".local/share/jupyter", ".local/share/Trash", ".ipython", ".git")
SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts")


def access_for(model: Model, line: str, own: Path, answers: Path, folder: Path, hidden: Sequence[Path]) -> Access:
    """Return the access of one run of a command.

    Args:
        model: It says what else the user allows.
        line: The command. A script that it names may be read.
        own: The folder of this sample, in which it may write.
        answers: Where it reads what the verifier says.
        folder: Where it starts.
        hidden: The suite, the run and the other samples.
    """
    home = Path.home()
    never = [*hidden, Cache().folder, BUNDLED]
    allowed = [Path(path).expanduser().absolute() for path in model.readable or ()]
    writable = [Path(path).expanduser().absolute() for path in model.writable or ()]
    # The working folder may hold other runs. Unlike the rest, the user can allow it.
    guarded = [
        path
        for path in (Path.cwd(), *(home / name for name in NOT_SETTINGS))
        if path not in (*allowed, *writable, Path("/"))
    ]
    readable = [*map(Path, SYSTEM), *_programs(home), *_settings(home), *_scripts_named(line), *allowed, answers]
    return Access(readable, [own, *writable], [*never, *guarded], folder, environment=None)


def _programs(home: Path) -> Iterator[Path]:
    """Yield each folder on PATH, and the installation that it is the `bin` of."""
    for folder in (Path(sys.prefix, "bin"), Path(sys.base_prefix, "bin"), *map(Path, os.get_exec_path())):
        for path in (folder, folder.parent) if folder.name == "bin" else (folder,):
            if path.is_absolute() and not home.is_relative_to(path):
                yield path


def _settings(home: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from (
            path for path in home.iterdir() if path.name.startswith(".") and not home.is_relative_to(path.resolve())
        )


def _scripts_named(line: str) -> Iterator[Path]:
    """Only a script: any other file that a command names could be a reference."""
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    with suppress(ValueError):
        for path in map(Path, words):
            with suppress(OSError):
                if path.is_absolute() and path.is_file() and (path.suffix in SCRIPTS or _starts_a_script(path)):
                    yield path


def _starts_a_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))
