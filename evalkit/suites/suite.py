"""A suite that has been found: its tasks, and what its manifest says of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from evalkit import jobs
from evalkit.errors import InputError, counted, require_names, some_of, suggest
from evalkit.files import read_text
from evalkit.grading.grader import Grader
from evalkit.jobs.marks import Marks
from evalkit.notices import tell
from evalkit.suites.listing import REFERENCES, ListedTask, included_files
from evalkit.suites.manifest import Manifest, TaskEntry
from evalkit.task import Task
from evalkit.workers.threads import in_order

PROGRESS_FROM = 40
"""Fewer tasks than this are posed with no progress bar."""


@dataclass(frozen=True)
class Suite:
    name: str
    folder: Path
    """No task includes a file from outside it, but for the `libraries`."""
    manifest: Manifest
    tasks: dict[str, ListedTask]
    libraries: dict[str, str] = field(default_factory=dict)
    """Those that its manifest names, by their paths from its folder."""
    keeps_rejected: bool = False
    """A task that this toolchain rejects stays in it, with its defect."""

    @cached_property
    def library_paths(self) -> set[Path]:
        return {(self.folder / path).resolve() for path in self.libraries}

    def entry(self, name: str) -> TaskEntry:
        return self.manifest.tasks.get(name, self.tasks[name].entry)

    def marks(self, name: str) -> Marks:
        entry, manifest = self.entry(name), self.manifest
        return Marks(entry.targets, entry.holes, entry.given, manifest.find_holes, manifest.holes, manifest.given)

    def no_such_task(self, name: str) -> str:
        """Return the message for a name that is not one of its tasks."""
        return f'no task "{name}" in suite {self.name}. {suggest(name, self.tasks)}'

    def promoted_path(self, name: str) -> Path:
        """Return where a task's reference is kept, if it is not the task's own file."""
        task = self.tasks[name]
        own_name = task.file.name if self.has_own_file(name) else quote(name, safe="") + task.language.layout.SUFFIX
        return task.file.parent / REFERENCES / own_name

    def has_own_file(self, name: str) -> bool:
        """Return whether a task is a file of its own, and not a row of a table."""
        task = self.tasks[name]
        return task.file.suffix.lower() == task.language.layout.SUFFIX

    def choose(
        self, problems: Iterable[str] | None, subsets: Iterable[str] | None = None, *, defective: bool = False
    ) -> list[str]:
        """Return the names of the tasks that a user asks for. To name a defective one is to ask for it."""
        names = list(self.tasks if problems is None else dict.fromkeys(require_names("problems", problems)))
        if unknown := [name for name in names if name not in self.tasks]:
            raise InputError(self.no_such_task(unknown[0]))
        if subsets is not None:
            wanted, known = (
                require_names("subsets", subsets),
                sorted({task.subset for task in self.tasks.values()} - {""}),
            )
            if unknown := [subset for subset in wanted if subset not in known]:
                hint = suggest(str(unknown[0]), known) if known else "It has none."
                raise InputError(f'no subset "{unknown[0]}" in suite {self.name}. {hint}')
            names = [name for name in names if self.tasks[name].subset in wanted]
        if problems is None and not defective and (flawed := {name for name in names if self.tasks[name].flaw}):
            tell(f"{self.name} marks {counted(len(flawed), 'task')} as defective. Only --defective takes them in.")
            names = [name for name in names if name not in flawed]
        if not names:
            raise InputError(f"that choice leaves no task of suite {self.name}.")
        return names

    def pose(
        self,
        names: Iterable[str],
        grader: Grader,
        *,
        job: str,
        strip: str | None,
        comments: bool,
        progress: bool = True,
    ) -> dict[str, Task]:
        """Read and pose the named tasks. One that cannot be posed has a `defect`."""
        jobs.parts(job)  # This refuses an unknown job.
        names, level = list(names), strip or self.manifest.strip

        def pose_one(name: str) -> Task:
            try:
                unposed = replace(self.read(name), job=job, strip=level)
            except InputError as error:
                about: dict[str, Any] = {
                    "suite": self.name,
                    "language": self.tasks[name].language.name,
                    "job": job,
                    "strip": level,
                }
                return Task(name=name, text="", source="", defect=str(error).removesuffix("."), **about)
            task = grader.pose(unposed, self.marks(name), comments=comments or self.manifest.comments)
            if (promoted := self.promoted_path(name)).is_file() and (job == "proof" or not task.has_reference):
                task = replace(task, source=read_text(promoted), has_reference=True)
            return task if task.defect or task.text.strip() else replace(task, defect="it declares nothing")

        tasks = in_order(pose_one, names, grader.threads, progress=progress and len(names) >= PROGRESS_FROM)
        return dict(zip(names, tasks, strict=True))

    def without_rejected(self, tasks: dict[str, Task]) -> dict[str, Task]:
        """Return the tasks that can be graded, and name the others. Raise InputError if there are none."""
        rejected = {name: task for name, task in tasks.items() if task.defect}
        if len(rejected) == len(tasks) and not self.keeps_rejected:
            name, task = next(iter(rejected.items()))
            place = self.tasks[name].file if self.has_own_file(name) else f'the task "{name}"'
            others = f" {len(rejected) - 1} more of its files cannot be posed either." if len(rejected) > 1 else ""
            raise InputError(f"{place} cannot be posed: {task.defect.removesuffix('.')}.{others}")
        unasked = [name for name, task in rejected.items() if task.defect == jobs.NOTHING_TO_ASK]
        if 0 < len(unasked) < len(tasks):
            job = rejected[unasked[0]].job
            tell(f"The job {job} has nothing to ask for in these tasks, which are left out: {some_of(unasked)}.")
            tasks = {name: task for name, task in tasks.items() if name not in unasked}
        if broken := [f"\n  {name}: {task.defect}" for name, task in tasks.items() if task.defect]:
            fate = "No reply to them can be graded" if self.keeps_rejected else "They are left out"
            tell(f"{len(broken)} of {counted(len(tasks), 'task')} cannot be posed. {fate}.{''.join(broken)}")
        return {name: task for name, task in tasks.items() if self.keeps_rejected or not task.defect}

    def read(self, name: str) -> Task:
        """Return a task with all that its suite says of it, not yet posed."""
        listed, entry, manifest = self.tasks[name], self.entry(name), self.manifest
        has_includes = listed.language.carries_includes and self.has_own_file(name)
        return replace(
            listed.read(),
            suite=self.name,
            subset=listed.subset,
            libraries=included_files(listed, self.folder, self.library_paths) if has_includes else {},
            options=tuple(manifest.options),
            rlimit=entry.rlimit or manifest.rlimit,
            wall=entry.wall or manifest.wall,
            impossible=manifest.impossible if entry.impossible is None else entry.impossible,
            needs_proof=manifest.needs_proof if entry.needs_proof is None else entry.needs_proof,
            **entry.model_dump(include={"description", "tier", "family"}, exclude_unset=True),
        )
