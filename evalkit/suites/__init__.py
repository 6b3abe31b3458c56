"""Files in, tasks out. finding.py finds a suite, suite.py poses its tasks, and each benchmark has a loader."""

from collections.abc import Iterable

from evalkit.errors import require_names
from evalkit.files import PathLike
from evalkit.grading.grader import Grader
from evalkit.suites.finding import find_suite
from evalkit.task import Task, natural

__all__ = ["load_suite", "natural"]


def load_suite(
    suite: PathLike,
    *,
    problems: Iterable[str] | None = None,
    job: str = "proof",
    strip: str | None = None,
    comments: bool = False,
    language: str | None = None,
    subsets: Iterable[str] | None = None,
    defective: bool = False,
    grader: Grader | None = None,
    progress: bool = True,
) -> dict[str, Task]:
    """Pose the tasks of a suite, and return them by name. One that cannot be posed is named and left out.

    Args:
        suite: The name of a built-in suite, a folder of tasks, one task, a table of tasks, or a benchmark's checkout.
        problems: The names of the tasks to pose. The default is all of them.
        job: What the model is to write: `proof`, `code`, `spec`, or several, as in `code+proof`.
        strip: How much of a proof to remove. The default is the suite's own level.
        comments: Whether to keep the comments, which can give a proof away.
        language: `dafny` or `lean`, for a suite that has both.
        subsets: The parts of the suite to take: a benchmark's sources or splits, or sub-folders.
        defective: Whether to take in the tasks that their benchmark marks as defective.
        grader: The grader whose workers pose the tasks. The default is a new one.
        progress: Whether to show a progress bar for a large suite.
    """
    problems = None if problems is None else require_names("problems", problems)
    found = find_suite(suite, language, problems or ())
    names = found.choose(problems, subsets, defective=defective)
    tasks = found.pose(names, grader or Grader(), job=job, strip=strip, comments=comments, progress=progress)
    return found.without_rejected(tasks)
