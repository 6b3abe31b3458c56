"""Dafny with one task's options and libraries, for the texts that evalkit makes of that task. Use it in a worker."""

from typing import NamedTuple

from evalkit.dafny import host, steps, toolchain
from evalkit.dafny.batches import Batch
from evalkit.dafny.gate import RESERVED
from evalkit.dafny.syntax import Tree
from evalkit.task import Task
from evalkit.workers.cache import Cache
from evalkit.workers.engine import Engine


class Workbench(NamedTuple):
    flags: tuple[str, ...]
    libraries: tuple[tuple[str, str], ...]
    rlimit: int
    sandbox: bool
    cache: Cache

    @property
    def key(self) -> list[object]:
        """All of it that a cached result depends on, with the versions of the tools and of evalkit."""
        return [toolchain.fingerprint(), toolchain.verifier_key(self.flags), self.libraries]

    def tree(self, text: str) -> Tree:
        """Return the resolved tree of a text. Raise a SourceError if it does not parse or resolve."""
        return steps.resolved_tree(text, self.flags, self.libraries)

    def program(self, text: str, *, whole: bool = False) -> host.Program:
        program = host.Program(text, self.flags, dict(self.libraries), whole=whole)
        program.use_cache(self.cache)
        return program

    def verify(self, text: str, *, only: str = "", seed: int = 0) -> list[Batch[int | None]]:
        return self.program(text).verify(steps.TOTAL_BATCHES * self.rlimit, only=only, seed=seed)

    def proves(self, text: str, only: str = RESERVED) -> bool:
        """Return whether the text resolves, and its declarations with `only` in their names verify."""
        try:
            return all(batch.is_valid for batch in self.verify(text, only=only))
        except host.SourceError:
            return False

    @property
    def low_limit(self) -> str:
        """An attribute for a claim that may well be false, on which Z3 should not spend a whole batch."""
        return f"{{:resource_limit {max(self.rlimit // 10, 1)}}}"


def workbench(engine: Engine, task: Task) -> Workbench:
    return Workbench(
        steps.flags_of(task, engine.rlimit), tuple(task.libraries.items()), engine.rlimit, engine.sandbox, engine.cache
    )
