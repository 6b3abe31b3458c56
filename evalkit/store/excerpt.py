"""Copy some of a run's samples into a run folder of their own, for reading. The run itself is not changed."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from evalkit.store.reading import read_header, read_rows
from evalkit.store.rows import KEY, Key, Parameters, key_of


def write_excerpt(
    run: Path, folder: Path, parameters: Parameters, tasks: set[str], is_kept: Callable[[Key], bool]
) -> None:
    """Write the `tasks` and the rows that are kept, under the run's header with these `parameters` changed."""
    folder.mkdir(parents=True, exist_ok=True)
    header = read_header(run)
    header["parameters"] |= parameters
    (folder / "run.json").write_text(json.dumps(header, indent=2) + "\n")
    with suppress(FileNotFoundError):
        shutil.copyfile(run / "openings.jsonl", folder / "openings.jsonl")
    kept = {"tasks.jsonl": (row for row in read_rows(run / "tasks.jsonl", ["name"]) if row["name"] in tasks)}
    for name in ("replies.jsonl", "steps.jsonl", "verdicts.jsonl"):
        kept[name] = (row for row in read_rows(run / name, KEY) if is_kept(key_of(row)))
    for name, rows in kept.items():
        with (folder / name).open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
