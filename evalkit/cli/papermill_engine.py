"""How papermill runs a notebook that uses evalkit. Other notebooks run as ever.

These go wrong where no cell could mend them. papermill copies its parameters, and so a URL's password, into the output
file. The kernel `python3` may be the user's own, in another environment. The kernel is not told where its notebook
is. The terminal shows no cost or progress. And papermill reports a mistake at the foot of its own traceback.

papermill loads this module as it starts (see pyproject.toml), and has no other way to be given a default engine.
"""

import json
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import TracebackType
from typing import IO, Any

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.engines import NBClientEngine, papermill_engines
from papermill.exceptions import PapermillExecutionError
from tqdm import tqdm

from evalkit.errors import InputError, ToolchainError
from evalkit.files import NOTEBOOK_VARIABLE
from evalkit.notices import TERMINAL_VARIABLE, printable

RELAY_SECONDS = 0.2
LOGIN = re.compile(r'\w://([^/"]*@|[^\s"]*(@|[?&][\w-]*(key|token|password|secret|sig)\w*=))', re.IGNORECASE)


class OwnKernel(AsyncKernelManager):
    """Starts the kernel on the Python that is running papermill, which is known to have evalkit."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


class Engine(NBClientEngine):  # type: ignore[misc]
    @classmethod
    def execute_notebook(cls, nb: Any, kernel_name: str, **options: Any) -> Any:
        if not any("evalkit" in cell.source for cell in nb.cells if cell.cell_type == "code"):
            return super().execute_notebook(nb, kernel_name, **options)
        if sys.excepthook is sys.__excepthook__:
            sys.excepthook = _show_mistake_alone
        _refuse_logins(nb.metadata.papermill.get("parameters", {}))
        if kernel_name == NATIVE_KERNEL_NAME:
            options.setdefault("kernel_manager_class", OwnKernel)
            # The kernel would log an interrupt as an error of its own.
            options.setdefault("extra_arguments", ["--IPKernelApp.log_level=CRITICAL"])
        # After `--cwd`, a relative path may no longer lead to the notebook, and then that folder counts.
        notebook = Path(str(nb.metadata.papermill.get("input_path"))).absolute()
        with kernel_variable(NOTEBOOK_VARIABLE, str(notebook) if notebook.is_file() else ""), _relaying_notices():
            return super().execute_notebook(nb, kernel_name, **options)


@contextmanager
def kernel_variable(name: str, value: str) -> Iterator[None]:
    """Set a variable for the kernel that is started meanwhile."""
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ.pop(name, None)


@contextmanager
def _relaying_notices() -> Iterator[None]:
    """Show in the terminal what the kernel hands to `tell_terminal`."""
    done = threading.Event()

    def relay(lines: IO[str]) -> None:
        is_last = False
        while not is_last:
            is_last = done.wait(RELAY_SECONDS)
            if text := lines.read():
                tqdm.write(text, file=sys.stderr, end="")

    with (
        NamedTemporaryFile("r", encoding="utf-8", errors="replace") as lines,
        kernel_variable(TERMINAL_VARIABLE, lines.name),
    ):
        thread = threading.Thread(target=relay, args=[lines], daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _show_mistake_alone(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    """End papermill with one message if that is all there is to say. Any other error keeps its traceback."""
    if isinstance(error, PapermillExecutionError) and error.ename in (InputError.__name__, ToolchainError.__name__):
        print(printable(f"evalkit: {error.evalue}"), file=sys.stderr)
    elif isinstance(error, InputError):
        print(printable(f"evalkit: {error}"), file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)


def _refuse_logins(parameters: dict[str, Any]) -> None:
    for name, value in parameters.items():
        if LOGIN.search(json.dumps(value, default=str)):
            raise InputError(
                f'the parameter "{name}" holds a URL with a password or a key, which papermill would copy into the '
                "executed notebook. Nothing was written. Put it in the environment, as in VLLM_BASE_URL."
            )


papermill_engines.register(None, Engine)
papermill_engines.register("nbclient", Engine)
