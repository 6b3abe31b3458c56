"""Execute a notebook through papermill, and end a script with one message if that fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalkit import InputError, ToolchainError
from evalkit.cli import execution
from evalkit.cli.execution import NotebookError

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = ROOT / "notebooks"
RUNS = ROOT / "runs"


def execute(notebook: Path, output: Path, **parameters: object) -> None:
    """Execute a notebook in the checkout."""
    execution.execute(notebook, output, parameters, cwd=ROOT)


@contextmanager
def one_message() -> Iterator[None]:
    """Exit with a message and no traceback: 1 for a failed notebook, 2 for bad input or a missing tool."""
    try:
        yield
    except (NotebookError, InputError, ToolchainError) as error:
        print(error, file=sys.stderr)
        sys.exit(1 if isinstance(error, NotebookError) else 2)
