"""Execute the committed notebooks in place, and keep only what is the same on every run and machine."""

import argparse
import json
from pathlib import Path
from typing import Any

from evalkit.cli.execution import shown
from evalkit.errors import InputError, suggest
from scripts.execute import NOTEBOOKS, RUNS, execute, one_message

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
WIDGET = "application/vnd.jupyter.widget-view+json"

type Json = dict[str, Any]


def scrubbed(notebook: Json) -> Json:
    """Without timings, versions, run records or widgets. Tag a cell that shows a widget nbval-ignore-output."""
    return notebook | {"metadata": METADATA, "cells": [_scrubbed_cell(cell) for cell in notebook["cells"]]}


def _scrubbed_cell(cell: Json) -> Json:
    tags = cell["metadata"].get("tags")
    clean = cell | {"metadata": {"tags": tags} if tags else {}}
    if "outputs" in cell:
        outputs: list[Json] = []
        for output in cell["outputs"]:
            # Where the kernel cuts a stream into messages is a matter of timing.
            if output["output_type"] == "stream" and outputs and outputs[-1].get("name") == output["name"]:
                text = "".join([*outputs[-1]["text"], *output["text"]])
                outputs[-1] = output | {"text": text.splitlines(keepends=True)}
            elif WIDGET not in output.get("data", {}):
                outputs.append(output)
        clean["outputs"] = outputs
    return clean


def refresh(notebook: Path) -> None:
    """A notebook that fails is left as it was."""
    executed = RUNS / "refresh" / notebook.name
    execute(notebook, executed)
    clean = scrubbed(json.loads(executed.read_text("utf-8")))
    notebook.write_text(json.dumps(clean, indent=1, sort_keys=True, ensure_ascii=False) + "\n", "utf-8")


def chosen(names: list[str]) -> list[Path]:
    known = {path.stem: path for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    stems = [Path(name).stem for name in names]
    if unknown := [stem for stem in stems if stem not in known]:
        raise InputError(f'no notebook "{unknown[0]}" in {shown(NOTEBOOKS)}. {suggest(unknown[0], known)}')
    return [known[stem] for stem in stems or known]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.refresh_notebooks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NOTEBOOK", help="such as 02_grid (default: all)")
    for notebook in chosen(parser.parse_args().names):
        refresh(notebook)
        print(f"Refreshed {shown(notebook)}", flush=True)


if __name__ == "__main__":
    with one_message():
        main()
