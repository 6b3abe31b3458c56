"""A copy of evalkit with every fast path and none of the corrections, which can be held to cold Dafny.

It is unsound, as Dafny is. That is why it is a copy, and not a switch in the package.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

from evalkit.files import BUNDLED, PACKAGE

NO_CORRECTIONS = """
using Microsoft.Dafny;

namespace Evalkit;

class Corrections(Program program) {
  public Bpl.Program Translate(BoogieGenerator generator, ModuleDefinition module) =>
    generator.DoTranslation(program, module);
}
"""


@contextmanager
def uncorrected_evalkit() -> Iterator[Executor]:
    """Yield a process in which `import evalkit` finds the copy."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(PACKAGE, Path(folder, "evalkit")))
        (copy / "bundled").symlink_to(BUNDLED)
        (copy / "dafny/bridge/corrections/Corrections.cs").write_text(NO_CORRECTIONS)
        prelude = copy / "dafny/bridge/Prelude.cs"
        prelude.write_text(prelude.read_text().replace("Axioms.CorrectPrelude(program);", ""))
        sys.path.insert(0, folder)
        try:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                yield process
        finally:
            sys.path.remove(folder)
