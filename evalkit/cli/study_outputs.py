"""Keep a study's folder free of outputs that it would no longer write. Files of the user's own are always kept."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evalkit.cli.study_file import Study
from evalkit.cli.study_grid import EXCERPTS
from evalkit.notices import tell
from evalkit.store.contents import FILES

WRITTEN = ".written"
"""In an analysis's folder, the files that its last execution wrote, one to a line."""


def remove_dropped_analyses(study: Study, folder: Path) -> None:
    """Their figures would otherwise pass for those of the study as it is now."""
    for dropped in [path.parent for path in folder.glob(f"*/{WRITTEN}") if path.parent.name not in study.analyses]:
        _remove_outputs(dropped)
        if dropped.name not in study.grids:
            dropped.with_name(f"{dropped.name}.ipynb").unlink(missing_ok=True)
        _remove_if_empty(dropped)
        tell(f"The file no longer lists the analysis {dropped.name}, so what it wrote is removed.")


def remove_excerpts(folder: Path, grids: Iterable[str]) -> None:
    """Those that are still needed are then written again."""
    for excerpt in (folder / EXCERPTS / name for name in grids):
        for name in FILES:
            (excerpt / name).unlink(missing_ok=True)
        _remove_if_empty(excerpt)
    _remove_if_empty(folder / EXCERPTS)


@contextmanager
def replacing_outputs(folder: Path) -> Iterator[None]:
    """Remove what the analysis wrote last time, lest an outdated figure stay, and list what it writes now."""
    _remove_outputs(folder)
    kept = _files_in(folder)
    try:
        yield
    finally:
        if folder.exists():
            (folder / WRITTEN).write_text("\n".join(sorted(_files_in(folder) - kept)))


def _remove_outputs(folder: Path) -> None:
    if (listing := folder / WRITTEN).exists():
        for name in _files_in(folder) & {*listing.read_text().splitlines(), WRITTEN}:
            (folder / name).unlink()


def _remove_if_empty(folder: Path) -> None:
    if folder.exists() and not _files_in(folder):
        shutil.rmtree(folder)


def _files_in(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
