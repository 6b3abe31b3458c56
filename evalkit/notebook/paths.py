"""Where a notebook's relative paths start: at the study's root, the folder that holds notebooks/."""

import os
from pathlib import Path

from evalkit.files import BUNDLED, NOTEBOOK_VARIABLE, PathLike
from evalkit.notices import tell

_started_in: dict[Path, Path] = {}
"""By each root that this process has gone to, the folder in which it worked before."""


def study_root() -> Path:
    """Return the folder above the notebooks/ that holds this notebook, or else the working folder."""
    if Path.cwd() in _started_in:
        return Path.cwd()
    # JupyterLab starts a kernel beside its notebook.
    notebook = os.environ.get(NOTEBOOK_VARIABLE)
    return root_above(Path(notebook).parent if notebook else Path.cwd())


def root_above(folder: Path) -> Path:
    """Return the root for the notebooks in a folder. Who runs evalkit's own from elsewhere has their study there."""
    root = folder.resolve().parent
    is_borrowed = root == BUNDLED.resolve() and not Path.cwd().is_relative_to(root)
    return root if folder.name == "notebooks" and not is_borrowed else Path.cwd()


def go_to_root() -> None:
    root = study_root().resolve()
    _started_in.setdefault(root, Path.cwd())
    os.chdir(root)


def in_study(path: PathLike) -> Path:
    """Return a path from the root. What exists only where the kernel was started is found there."""
    if Path(path).is_absolute():
        return Path(path)
    wanted, earlier = study_root() / path, _started_in.get(Path.cwd(), Path.cwd()) / path
    if earlier.exists() and not wanted.exists():
        tell(f"{path} is not in {study_root()}, so it means {earlier}.")
        wanted = earlier
    elif earlier.exists() and not earlier.samefile(wanted):
        tell(f"{path} means {wanted}. There is another at {earlier}, which is left alone.")
    return Path(os.path.relpath(wanted))
