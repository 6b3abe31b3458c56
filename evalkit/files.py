"""Read what users bring, write a folder for them, and find what evalkit ships with."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from evalkit.errors import InputError

type PathLike = str | os.PathLike[str]

PACKAGE = Path(__file__).parent
BUNDLED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
"""The checkout, or the folder of an installed package that holds its suites, cases, tables and notebooks."""
NOTEBOOK_VARIABLE = "EVALKIT_NOTEBOOK"
"""papermill's engine tells the kernel the path of its notebook in this."""


def in_environment(relative: str) -> Path:
    """Return a path in Python's environment or, if only that has it, in the one that this venv was made from."""
    own, base = Path(sys.prefix, relative), Path(sys.base_prefix, relative)
    return base if base.exists() and not own.exists() else own


def read_lines(path: PathLike) -> Iterator[str]:
    """Yield the lines of a UTF-8 file, which may be a .gz, or raise an InputError that says why it cannot be read."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end]
        raise InputError(f"{path} is not UTF-8 text, at {near!r}. Save the file as UTF-8.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def read_text(path: PathLike) -> str:
    return "".join(read_lines(path))


def write_folder(folder: Path, files: Mapping[str, str]) -> None:
    """Write all of the files that the folder lacks, or none. `files` maps relative paths to texts.

    A new folder appears whole. One that exists may be a mount or a working directory, so it is filled in place, in
    the order given.
    """
    try:
        target = folder.resolve()
        home = target if target.exists() else target.parent
        home.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".evalkit-", dir=home) as scratch:
            draft = Path(scratch, "draft")
            for name, text in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(text.encode())
            if home != target:
                draft.rename(target)
                return
            with ExitStack() as undo:
                for top in dict.fromkeys(Path(name).parts[0] for name in files):
                    if not (folder / top).exists():
                        moved = (draft / top).rename(folder / top)
                        undo.callback(moved.replace, draft / top)
                undo.pop_all()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
