"""Run the self-checks, a grid that needs no key, and the figures. Everything is written afresh to runs/demo."""

import argparse
import shutil
from pathlib import Path

import evalkit
from evalkit.cli.execution import shown
from evalkit.workers.confinement import NoSandboxError
from scripts.execute import NOTEBOOKS, RUNS, execute, one_message


def demo(folder: Path) -> None:
    grid, figures = folder / "grid", folder / "figures"
    steps: dict[str, tuple[str, dict[str, object]]] = {
        "01_calibration.ipynb": ("Checking the grader against known answers", {}),
        "02_grid.ipynb": ("Grading the oracle and none baselines on the core suite", {"out": str(grid)}),
        "04_figures.ipynb": ("Drawing the figures from the recorded replies' verdicts in data/", {"out": str(figures)}),
    }
    # An earlier demo's grid would be resumed, or refused if the suite has changed since.
    for earlier in (grid, figures):
        shutil.rmtree(earlier, ignore_errors=True)
    for name in steps:
        (folder / name).unlink(missing_ok=True)
    for number, (name, (doing, parameters)) in enumerate(steps.items(), 1):
        print(f"[{number}/{len(steps)}] {doing}", flush=True)
        execute(NOTEBOOKS / name, folder / name, **parameters)
    print(
        f"\n{_self_checks(folder)}\n\nFigures, each with a PDF beside it:",
        *map(shown, sorted(figures.glob("*.png"))),
        sep="\n  ",
    )
    print("Executed notebooks:", *(shown(folder / name) for name in steps), sep="\n  ")
    print(f"The grid's verdicts:\n  .conda/bin/evalkit report {shown(grid)}")


def _self_checks(folder: Path) -> str:
    try:
        evalkit.Grader().require_sandbox("dafny", "code")
    except NoSandboxError as error:
        names = shown(folder / "01_calibration.ipynb")
        return f"Every self-check that can run here passed. {names} names those that were skipped, because {error}"
    return "Every self-check passed."


if __name__ == "__main__":
    argparse.ArgumentParser(prog="python -m scripts.demo", description=__doc__).parse_args()
    with one_message():
        demo(RUNS / "demo")
