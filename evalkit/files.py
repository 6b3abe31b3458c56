"""Read what users bring, and find what evalkit ships with."""

import os
from collections.abc import Iterator
from pathlib import Path

from evalkit.errors import InputError

type PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
"""Holds solutions/, calibration/ and versions.lock: the checkout, or a folder inside an installed package."""


def read_lines(path: PathLike) -> Iterator[str]:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end]
        raise InputError(f"{path} is not UTF-8 text, at {near!r}. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def read_text(path: PathLike) -> str:
    return "".join(read_lines(path))
