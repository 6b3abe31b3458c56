"""Read what users bring, and find what evalkit ships with."""

import os
from pathlib import Path

from evalkit.errors import InputError

type PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
"""Holds solutions/, calibration/ and versions.lock: the checkout, or a folder inside an installed package."""


def read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
