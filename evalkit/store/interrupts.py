"""Say what a run folder holds when its writing is interrupted."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalkit.errors import Interrupted


@contextmanager
def saying_what_is_stored(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        counts = ", ".join(f"{kind} {_rows_in(folder / f'{kind}.jsonl')}" for kind in ("replies", "verdicts"))
        raise Interrupted(f"Stored in {folder}: {counts}. Run the same again to resume.") from None


def _rows_in(path: Path) -> int:
    with suppress(OSError), path.open("rb") as file:
        return sum(1 for _ in file)
    return 0
