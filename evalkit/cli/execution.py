"""Execute a notebook through papermill."""

import sys
from collections.abc import Mapping
from pathlib import Path

import papermill
import zmq
from traitlets.config import Config


class NotebookError(RuntimeError):
    """A cell raised."""


def execute(notebook: Path, output: Path, parameters: Mapping[str, object], cwd: Path | None = None) -> None:
    """Write the executed copy to `output`, even if a cell raises."""
    output.parent.mkdir(parents=True, exist_ok=True)
    # The kernel warns on every start if its connection is not encrypted.
    config = Config({"KernelManager": {"transport_encryption": "auto" if zmq.has("curve") else "disabled"}})
    try:
        papermill.execute_notebook(
            notebook,
            output,
            dict(parameters),
            kernel_name="python3",
            cwd=cwd,
            config=config,
            progress_bar={"desc": notebook.stem, "unit": "cell"} if sys.stderr.isatty() else False,
        )
    except papermill.PapermillExecutionError as error:
        raise NotebookError(f"{notebook.name} failed: {error.ename}: {error.evalue}\nSee {shown(output)}") from None


def shown(path: Path) -> str:
    """Return the path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
