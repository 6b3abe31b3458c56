"""The table of languages. Code outside a language's own folders asks this table, and never tests a name.

A language is a folder with three modules, `layout`, `toolchain` and `language`, which meet the protocols below. Each is
loaded on first use, so work in one language needs none of another's tools.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Protocol, cast

from evalkit.errors import InputError, suggest
from evalkit.task import Task
from evalkit.workers.groups import STARTING

if TYPE_CHECKING:
    from evalkit.jobs import Written
    from evalkit.jobs.marks import Marks
    from evalkit.verdict import Verdict
    from evalkit.workers.engine import Engine


@dataclass(frozen=True, kw_only=True)
class Language:
    name: str
    """As in `Task.language`, a code fence and the names of its folders."""
    title: str
    task_form: str
    """What one task is on the disk, for messages."""
    checks_whole_task: bool
    """A verdict's `program` is the task with the reply set into it, and not the reply's part alone."""
    carries_includes: bool
    """A task holds the text of the files that it includes. Otherwise the grader's set-up must provide them."""

    @property
    def layout(self) -> Layout:
        return cast("Layout", _module(f"evalkit.{self.name}.layout"))

    @property
    def toolchain(self) -> Toolchain:
        return cast("Toolchain", _module(f"evalkit.{self.name}.toolchain"))

    @property
    def grading(self) -> Grading:
        return cast("Grading", _module(f"evalkit.{self.name}.language"))

    def is_installed(self) -> bool:
        return all(self.toolchain.installed().values())


@cache
def _module(name: str) -> ModuleType:
    with STARTING:
        return import_module(name)


LANGUAGES = {
    language.name: language
    for language in (
        Language(name="dafny", title="Dafny", task_form=".dfy file", checks_whole_task=True, carries_includes=True),
        Language(name="lean", title="Lean", task_form=".lean file", checks_whole_task=False, carries_includes=False),
    )
}
DEFAULT_LANGUAGE = LANGUAGES[Task.language]
"""That of a task which is given as a text or a file that no other language claims."""


def language_named(name: str) -> Language:
    if name not in list(LANGUAGES):
        raise InputError(f'no language "{name}". {suggest(str(name), LANGUAGES)}')
    return LANGUAGES[name]


def language_of(text: str) -> Language:
    """Return the language of a task that is given as text."""
    return next((language for language in LANGUAGES.values() if language.layout.recognises(text)), DEFAULT_LANGUAGE)


class Layout(Protocol):
    """How tasks lie on the disk. Nothing here needs the language's tools."""

    SUFFIX: str

    def task_at(self, path: Path) -> tuple[str, Path] | None:
        """Return the name and the file of the one task that is at this path, if it is one."""

    def suite_folder(self, file: Path) -> Path:
        """Return the folder of the suite that a task's file belongs to."""

    def read(self, name: str, file: Path) -> Task:
        """Return the task with its `source`, not yet posed."""

    def includes(self, file: Path, folder: Path) -> list[Path]:
        """Return the files that a file of the suite in `folder` names for its own use. They need not exist."""

    def recognises(self, text: str) -> bool:
        """Return whether a text is surely in this language."""


class Toolchain(Protocol):
    """The tools, for `evalkit setup` and `evalkit doctor`."""

    FIXES: dict[str, str]
    """How to get each tool."""
    PROBE: str
    """A small task that passes as it is, for the doctor to grade. It is empty if a task cannot be one text."""

    def installed(self) -> dict[str, str | None]:
        """Return the version of each tool, or None where it is missing."""

    def versions(self) -> dict[str, str]:
        """Return the version of each tool. Raise ToolchainError, with the fix, if one is missing."""

    def install(self) -> None:
        """Fetch and build what evalkit adds to the tools."""


class Grading(Protocol):
    """Posing and grading, from the process that owns the workers and the cache."""

    PROMPTS: Path
    """A folder with `instructions/disproof.md`. Its own built-in prompts are in `JOB/NAME.md` or `holes/NAME.md`."""
    CRASH_ADVICE: str
    """For a model whose reply crashes the verifier."""

    def versions(self, engine: Engine) -> dict[str, str]:
        """Return the version of each tool and library that has a say in a verdict."""

    def runs_replies(self, job: str) -> bool:
        """Return whether grading this job runs what a model wrote, which needs the sandbox."""

    def pose(self, engine: Engine, task: Task, marks: Marks = ..., *, comments: bool = False) -> Task:
        """Return the task with its `text`: its source without the parts that its job asks for."""

    def pose_stage(self, engine: Engine, task: Task, stage: str, written: Written) -> Task:
        """Pose a part of a combined job, or a relation for a prover. `written` is the program that it builds on."""

    def grade(self, engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
        """Grade a reply to a task that poses one stage."""

    def task_alone(self, engine: Engine, task: Task) -> tuple[Task, str]:
        """Return a task and an answer that take the same steps as this stage, and hold nothing that a model wrote."""

    def instructions(self, task: Task) -> str:
        """Return what a prompt asks for, in the stage that the task poses."""

    def example(self, task: Task, number: int) -> str:
        """Return a worked example of the stage that the task poses, for a prompt."""

    def resource_limit(self, engine: Engine) -> int:
        """Return the limit on one proof, in the units of a verdict's `resource_count`."""

    def revise(self, engine: Engine, task: Task, earlier: str, changes: str) -> str:
        """Return the program that an agent means when, after `earlier`, it sends only the declarations that changed."""

    def tokens(self, engine: Engine, text: str) -> list[str]:
        """Split a text into its tokens, without its comments."""
