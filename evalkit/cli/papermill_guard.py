"""Keep a URL's password out of an executed notebook.

papermill copies its parameters into the output file before any cell runs, so no cell can prevent that. It loads this
module as it starts (see pyproject.toml), and has no other way to be given a default engine. Notebooks that do not use
evalkit run as ever.
"""

import json
import re
from typing import Any

from papermill.engines import NBClientEngine, papermill_engines

from evalkit.errors import InputError

LOGIN = re.compile(r"\w://[^\s\"]*@")


class GuardedEngine(NBClientEngine):  # type: ignore[misc]
    @classmethod
    def execute_notebook(cls, nb: Any, *arguments: Any, **options: Any) -> Any:
        uses_evalkit = any("evalkit" in cell.source for cell in nb.cells if cell.cell_type == "code")
        for name, value in nb.metadata.papermill.get("parameters", {}).items():
            if uses_evalkit and LOGIN.search(json.dumps(value, default=str)):
                raise InputError(
                    f'the parameter "{name}" holds a URL with a login, which papermill would copy into the executed '
                    "notebook. Nothing was written. Put that address in the environment, as in VLLM_BASE_URL."
                )
        return super().execute_notebook(nb, *arguments, **options)


papermill_engines.register(None, GuardedEngine)
papermill_engines.register("nbclient", GuardedEngine)
