"""Read one sample's rows from a file of a run, which may be far too large to parse for each request or to keep."""

import json
import re
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalkit.errors import InputError
from evalkit.store.reading import stamp_of
from evalkit.store.rows import Key

# How evalkit writes the start of a key. A quote inside a JSON string is escaped, so no reply's text can match.
# A row that was written another way is parsed.
STRING = rb'"(?:[ !#-\[\]-~]++|\\["\\u])*+"'
SAMPLE = re.compile(rb'"task": %b, "model": %b, "prompt": %b, "sample": \d+(?=,)' % (STRING, STRING, STRING))
HEAD_BYTES = 1000
DAMAGE_ERRORS = (ValueError, KeyError, TypeError)


class Index:
    """Knows where each sample's rows start in a file, and scans it again once it has changed."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._stamp: tuple[int, int, int] | None = None
        self._starts: dict[bytes, list[int]] = {}

    def rows(self, key: Key) -> list[Any]:
        """Return the rows of all the turns and stages of the key's sample, in the order of the file."""
        self.refresh()
        try:
            return self._read(_sample_id(key.fields()))
        except DAMAGE_ERRORS:
            raise InputError(f"{self.path} has a damaged line for {key.fields()}. Restore or remove it.") from None

    def refresh(self) -> None:
        with self._lock:
            if (stamp := stamp_of(self.path)) != self._stamp:
                self._starts, self._stamp = self._scan(), stamp

    def _scan(self) -> dict[bytes, list[int]]:
        starts = defaultdict[bytes, list[int]](list)
        start = 0
        with suppress(FileNotFoundError), self.path.open("rb", buffering=1 << 20) as file:
            for number, line in enumerate(file, 1):
                whole = line.endswith(b"\n")  # A crash can leave half a last line.
                try:
                    found = whole and SAMPLE.search(line, 0, HEAD_BYTES)
                    starts[found[0] if found else _sample_id(json.loads(line))].append(start)
                except DAMAGE_ERRORS:
                    if whole and line.strip():
                        raise InputError(f"{self.path}, line {number} is damaged. Restore or remove it.") from None
                start += len(line)
        return starts

    def _read(self, sample: bytes) -> list[Any]:
        """Return the rows at the sample's recorded places. Raise one of DAMAGE_ERRORS if they are no longer there."""
        rows = []
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for start in self._starts.get(sample, ()):
                file.seek(start)
                rows.append(json.loads(file.readline()))
        if any(_sample_id(row) != sample for row in rows):
            raise KeyError(sample)
        return rows


@lru_cache(maxsize=16)
def index_of(path: Path) -> Index:
    """Return the index of a file, which all who read it share. The path must be absolute."""
    return Index(path)


def _sample_id(row: Mapping[str, Any]) -> bytes:
    """Return the bytes that name a row's sample, as SAMPLE finds them in a line that evalkit wrote."""
    return json.dumps({name: row[name] for name in ("task", "model", "prompt", "sample")})[1:-1].encode()
