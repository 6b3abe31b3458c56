"""Execute a notebook through papermill, and end a script with one message if that fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import papermill
import zmq
from traitlets.config import Config

from evalkit import InputError, ToolchainError

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = ROOT / "notebooks"
RUNS = ROOT / "runs"


class NotebookError(RuntimeError):
    """A cell raised."""


def execute(notebook: Path, output: Path, **parameters: object) -> None:
    """Write the executed copy to `output`, even if a cell raises."""
    output.parent.mkdir(parents=True, exist_ok=True)
    # The kernel warns on every start if its connection is not encrypted.
    config = Config({"KernelManager": {"transport_encryption": "auto" if zmq.has("curve") else "disabled"}})
    try:
        papermill.execute_notebook(
            notebook,
            output,
            parameters,
            kernel_name="python3",
            cwd=ROOT,
            config=config,
            progress_bar={"desc": notebook.stem, "unit": "cell"} if sys.stderr.isatty() else False,
        )
    except papermill.PapermillExecutionError as error:
        raise NotebookError(f"{notebook.name} failed: {error.ename}: {error.evalue}\nSee {shown(output)}") from None


def shown(path: Path) -> str:
    """The path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@contextmanager
def one_message() -> Iterator[None]:
    """Exit with a message and no traceback: 1 for a failed notebook, 2 for bad input or a missing tool."""
    try:
        yield
    except (NotebookError, InputError, ToolchainError) as error:
        print(error, file=sys.stderr)
        sys.exit(1 if isinstance(error, NotebookError) else 2)
