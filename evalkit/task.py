"""A task: one problem, exactly as a model is to see it."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


def digest(*parts: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Task:
    """Everything needed to pose a problem and to grade a reply, with no file at hand."""

    name: str
    text: str
    """The problem as posed."""
    source: str
    """The file as written, or a proof promoted in its place. It is the task's reference if it verifies."""
    suite: str = ""
    language: str = "dafny"
    job: str = "proof"
    strip: str = "nothing"
    description: str = ""
    tier: str = ""
    family: str = ""
    libraries: dict[str, str] = field(default_factory=dict)
    """Trusted files that the task includes, by path."""
    options: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    """The declarations that a pass takes on trust."""
    impossible: bool = False
    """Its author says that nothing may pass."""
    needs_proof: bool | None = None
    """Whether its author says that it fails as posed."""
    defect: str = ""
    """Why no reply can be graded, for a published task that this toolchain rejects."""
    stage: str = ""
    """The one stage of its job that `text` poses. It is empty if `text` poses the whole job."""
    context: str = ""
    """The reference's contract or code, for a prompt that shows it. It is never a part that the job asks for."""
    hidden: dict[str, Any] = field(default_factory=dict, repr=False)
    """What grading needs beside `text`, such as tests. It is JSON, of the language's own shape, and in no prompt."""

    def _repr_html_(self) -> str:
        from evalkit.display import task_html  # noqa: PLC0415

        return task_html(self)

    @cached_property
    def hash(self) -> str:
        """Changes when the problem does, and not when only its name or description does."""
        beyond = (self.stage, self.hidden) if self.stage or self.hidden else ()
        return digest(self.language, self.job, self.text, self.libraries, self.options, *beyond)[:16]
