"""Lay out a study outside the checkout. Nothing that is already there is changed."""

from pathlib import Path

from evalkit.errors import InputError
from evalkit.files import BUNDLED, PathLike
from evalkit.notices import tell

STARTER = BUNDLED / "examples" / "study"
# These keep their places, so that the notebooks' links lead somewhere.
COPIED = (
    "notebooks/*.ipynb",
    "docs/*.md",
    "data/README.md",
    "examples/*.yaml",
    "examples/studies/*.yaml",
    "examples/studies/*.py",
    "examples/lean_task/*",
    "environment*.yml",
)


def init(folder: PathLike) -> Path:
    """Put the notebooks, the manual, a parameter file and an example task into `folder`, where they are missing."""
    study = Path(folder)
    sources = {path.relative_to(STARTER): path for path in STARTER.rglob("*") if path.is_file()}
    sources |= {path.relative_to(BUNDLED): path for pattern in COPIED for path in BUNDLED.glob(pattern)}
    try:
        if any((study / "tasks").glob("*")):  # One more file there would change the user's suite.
            sources = {name: path for name, path in sources.items() if name.parts[0] != "tasks"}
        for parent in sorted({(study / name).parent for name in sources}):
            if parent.exists() and not parent.is_dir():
                raise InputError(f"{parent} is a file, and a study needs a folder there. Choose another folder.")
        kept = [name for name in sorted(sources) if not _write_if_missing(study / name, sources[name].read_bytes())]
    except OSError as error:
        raise InputError(
            f"cannot write to {error.filename or study}: {error.strerror}. Choose another folder."
        ) from None
    if kept:
        tell(f"Kept as they were, though evalkit's own differ: {', '.join(map(str, kept))}.")
    return study


def _write_if_missing(path: Path, content: bytes) -> bool:
    """Write the file unless something has its name. Return whether it now holds `content`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            try:
                file.write(content)
                file.flush()
            except BaseException:
                path.unlink()  # The next attempt would take half a file for the user's.
                raise
    except FileExistsError:
        return path.is_file() and path.read_bytes() == content
    return True
