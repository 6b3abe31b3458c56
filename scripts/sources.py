"""Find a checkout of someone else's data: the one named, else the one beside this project, else a clone."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from evalkit import InputError
from scripts.execute import ROOT, RUNS

BESIDE = ROOT.parent / "shared" / "data"
CLONES = RUNS / "sources"


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    """Also its option, as `--NAME DIR`, and its folder's name."""
    url: str
    commit: str
    needs: tuple[str, ...]
    """The paths that a checkout must hold."""
    tables: Callable[[Path, Path], dict[str, pd.DataFrame]]
    """From a checkout and an empty folder for runs, to tables by their file names in data/."""


def checkout(source: Source, named: Path | None = None, *, beside: Path = BESIDE, clones: Path = CLONES) -> Path:
    folder = named or beside / source.name
    if named is None and not folder.is_dir():
        folder = clones / f"{source.name}-{source.commit[:12]}"
        if not folder.is_dir():
            _clone(source, folder)
    if missing := [path for path in source.needs if not (folder / path).exists()]:
        why = f"it has no {missing[0]}" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a checkout of {source.name}: {why}. Name one with --{source.name} DIR.")
    return folder


def _clone(source: Source, folder: Path) -> None:
    """The folder appears only once it is at the pinned commit, so an interrupted clone is never mistaken for one."""
    print(f"Cloning {source.url} at {source.commit[:12]}", flush=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, source.name)
        try:
            _git("clone", "--quiet", "--no-checkout", "--config", "core.autocrlf=false", source.url, str(draft))
            _git("-C", str(draft), "checkout", "--quiet", "--detach", source.commit)
        except (OSError, subprocess.CalledProcessError) as error:
            why = " ".join(str(getattr(error, "stderr", error)).split()).rstrip(".")
            raise InputError(
                f"cannot clone {source.url} at {source.commit[:12]}: {why}. Name a checkout with --{source.name} DIR."
            ) from None
        draft.rename(folder)


def _git(*arguments: str) -> None:
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    subprocess.run(["git", *arguments], check=True, capture_output=True, text=True, env=environment)
