"""How papermill runs a notebook that uses evalkit. Other notebooks run as ever.

Two things go wrong before any cell could mend them. papermill copies its parameters, and so a URL's password, into the
output file. And the kernel `python3` may be the user's own, in another environment.

papermill loads this module as it starts (see pyproject.toml), and has no other way to be given a default engine.
"""

import json
import re
from typing import Any

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.engines import NBClientEngine, papermill_engines

from evalkit.errors import InputError

LOGIN = re.compile(r'\w://([^/"]*@|[^\s"]*(@|[?&][\w-]*(key|token|password|secret|sig)\w*=))', re.IGNORECASE)


class OwnKernel(AsyncKernelManager):
    """Starts the kernel on the Python that is running papermill, which is known to have evalkit."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


class Engine(NBClientEngine):  # type: ignore[misc]
    @classmethod
    def execute_notebook(cls, nb: Any, kernel_name: str, **options: Any) -> Any:
        if any("evalkit" in cell.source for cell in nb.cells if cell.cell_type == "code"):
            _refuse_logins(nb.metadata.papermill.get("parameters", {}))
            if kernel_name == NATIVE_KERNEL_NAME:
                options.setdefault("kernel_manager_class", OwnKernel)
        return super().execute_notebook(nb, kernel_name, **options)


def _refuse_logins(parameters: dict[str, Any]) -> None:
    for name, value in parameters.items():
        if LOGIN.search(json.dumps(value, default=str)):
            raise InputError(
                f'the parameter "{name}" holds a URL with a password or a key, which papermill would copy into the '
                "executed notebook. Nothing was written. Put it in the environment, as in VLLM_BASE_URL."
            )


papermill_engines.register(None, Engine)
papermill_engines.register("nbclient", Engine)
