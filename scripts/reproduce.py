"""Recompute data/ from a checkout of each source, then figures/ from data/."""

import argparse
import shutil
from pathlib import Path

import pandas as pd

from evalkit.cli.execution import shown
from scripts import dafny_eval, dafnybench, vericoding
from scripts.execute import NOTEBOOKS, ROOT, RUNS, execute, one_message
from scripts.sources import checkout

SOURCES = (dafny_eval.SOURCE, dafnybench.SOURCE, vericoding.SOURCE)
# Each takes the folder for its figures as the parameter `out`.
FIGURE_NOTEBOOKS = ("04_figures.ipynb", "06_dafnybench_audit.ipynb", "12_vericoding_audit.ipynb")
SCRATCH = RUNS / "reproduce"


def redraw() -> None:
    """The notebooks also save tables, which are not published."""
    drawn = SCRATCH / "figures"
    shutil.rmtree(drawn, ignore_errors=True)
    for name in FIGURE_NOTEBOOKS:
        execute(NOTEBOOKS / name, SCRATCH / name, out=str(drawn))
    for path in (*drawn.glob("*.png"), *drawn.glob("*.pdf")):
        shutil.copy(path, ROOT / "figures")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.reproduce", description=__doc__)
    for source in SOURCES:
        otherwise = f"../shared/data/{source.name}, else a clone under runs/sources"
        about = f"a checkout of {source.url} at {source.commit[:12]} (default: {otherwise})"
        parser.add_argument(f"--{source.name}", dest=source.name, type=Path, metavar="DIR", help=about)
    named = vars(parser.parse_args())
    checkouts = {source: checkout(source, named[source.name]) for source in SOURCES}

    # data/ is touched only once every table has been computed.
    tables: dict[str, pd.DataFrame] = {}
    for source, folder in checkouts.items():
        print(f"Grading the replies in {shown(folder)}", flush=True)
        shutil.rmtree(SCRATCH / source.name, ignore_errors=True)
        tables |= source.tables(folder, SCRATCH / source.name)
    for name, table in tables.items():
        table.to_csv(ROOT / "data" / name, index=False, lineterminator="\n")
        print(f"Wrote {shown(ROOT / 'data' / name)}: {len(table)} rows", flush=True)
    redraw()
    print(f"Redrew {shown(ROOT / 'figures')}/. `git status` shows whether anything differs from what is published.")


if __name__ == "__main__":
    with one_message():
        main()
