"""Run a tool of either toolchain, and build a part of one. Nothing here is given a model's text."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

from filelock import FileLock

from evalkit.errors import ToolchainError
from evalkit.workers import address_space
from evalkit.workers.groups import STARTING

MAX_OUTPUT = 2000
"""How much a message quotes of what a failing tool said."""


def execute(*command: str | Path, **environment: str) -> str:
    """Run a command with these variables added, and return what it prints. Raise ToolchainError if it fails."""
    try:
        with STARTING:
            process = subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, env=os.environ | environment)
    except OSError as error:
        raise ToolchainError(f"{command[0]} cannot be run: {error.strerror}.") from None
    output, errors = process.communicate()
    if process.returncode:
        said = (output + errors).strip()[:MAX_OUTPUT]
        raise ToolchainError(f"{Path(command[0]).name} failed:\n{said}{address_space.advice()}")
    return output


def contents_digest(files: Iterable[Path]) -> str:
    found = hashlib.sha256()
    for path in files:
        found.update(path.read_bytes())
    return found.hexdigest()[:16]


def make_once(product: Path, home: Path, make: Callable[[], object]) -> Path:
    """Return `product`, calling `make` first if it is missing. Processes that write in `home` take turns."""
    if not product.exists():
        try:
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(home / ".lock"):
                if not product.exists():
                    make()
        except OSError as error:
            raise ToolchainError(
                f"cannot write to {home}: {error.strerror}. Run `evalkit setup` as the owner of {sys.prefix}, "
                "or install evalkit in a venv or conda environment of your own."
            ) from None
    return product


def build_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Return `folder`, building it first if it is missing. It appears whole or not at all.

    `fill` is given an empty folder, whose parent is for scratch files.
    """

    def make() -> None:
        with TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            fill(draft)
            draft.replace(folder)

    return make_once(folder, folder.parent, make)
