"""Results on disk, each in a file named by the hash of everything that it depends on.

A file appears whole or not at all, so any number of processes can share the folder, on a network file system too. That
rules out the libraries that keep a cache in SQLite. Each file carries a checksum: one that is damaged, or cannot be
read or written, is only a miss. The folder is bounded, and what was used longest ago goes first.
"""

import json
import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from platformdirs import user_cache_path

from evalkit.errors import InputError
from evalkit.task import digest

EDITION = 2
"""Part of each checksum. Entries without it may record a killed process or a full disk as a result."""
MEGABYTES = 1000
SHARDS = 256
"""Hashes spread evenly over these folders, so each is held to its own share of the bound."""
SLACK = 1 / 16
"""On average, a shard is trimmed each time that it has been given this part of its share."""
BLOCK = 4096
ENTRY = re.compile("[0-9a-f]{62}")


def _folder() -> Path:
    return Path(os.environ.get("EVALKIT_CACHE") or user_cache_path("evalkit")).absolute()


def _share_of_a_shard() -> float:
    megabytes = os.environ.get("EVALKIT_CACHE_MB") or str(MEGABYTES)
    if not (megabytes.isdecimal() and int(megabytes)):
        raise InputError(f"EVALKIT_CACHE_MB must be a positive whole number, not {megabytes!r}.")
    return int(megabytes) * 10**6 / SHARDS


@dataclass(frozen=True, kw_only=True)
class Cache:
    """It holds only its settings, so it can be sent to a worker."""

    enabled: bool = True
    folder: Path = field(default_factory=_folder)
    _share: float = field(default_factory=_share_of_a_shard)

    def get(self, key: str) -> Any:
        """Return the value stored under the key, or None."""
        if not self.enabled:
            return None
        with suppress(OSError, ValueError):
            checksum, text = self._path(key).read_text("ascii").split("\n")
            if checksum == digest(EDITION, key, text):
                with suppress(OSError):
                    os.utime(self._path(key))
                return json.loads(text)
        return None

    def put(self, key: str, value: object) -> None:
        if not self.enabled:
            return
        path, text = self._path(key), json.dumps(value)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete_on_close=False) as file:
                file.write(f"{digest(EDITION, key, text)}\n{text}")
                file.close()
                Path(file.name).replace(path)
            # The key is as good as a random number, and needs no count that processes would have to share.
            if int(key[2:10], 16) / 16**8 < _on_disk(len(text)) / (SLACK * self._share):
                self._trim(path.parent)

    def _trim(self, shard: Path) -> None:
        entries = []
        for path in shard.iterdir():
            with suppress(FileNotFoundError):  # Another process may be trimming too.
                entries += [(path.stat(), path)] if ENTRY.fullmatch(path.name) else []
        room = (1 - 2 * SLACK) * self._share
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            if (room := room - _on_disk(status.st_size)) < 0:
                path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key[2:]


def _on_disk(size: int) -> int:
    return (size // BLOCK + 1) * BLOCK


class Turns:
    """Makes threads that want the same result take turns, so that only the first computes it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._guard = threading.Lock()

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        with self._guard:
            turn = self._locks.setdefault(key, threading.Semaphore())
        with turn:
            yield
