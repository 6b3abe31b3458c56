"""Compile, run and audit modules on a worker, through the cache."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from evalkit.lean import driver, toolchain
from evalkit.lean.answers import Declared, Head, Note, Outcome, Refusal
from evalkit.lean.commands import Command, commands_of
from evalkit.lean.problem import Problem, imports_of
from evalkit.lean.source import Passage
from evalkit.task import digest
from evalkit.workers.engine import Engine, Session

DEFAULT_HEARTBEATS = 200_000
"""Lean's own limit for a command."""
RLIMIT_PER_HEARTBEAT = 50
"""Chosen so that the grader's default resource limit gives Lean's default heartbeats."""
ANSWER = "Evalkit.answer"
"""The name under which the auditor looks for a proof."""
PLAIN_MODULE = "Task"
"""The task's file and the reply's have one name, so that their private names agree."""
HASHED = re.compile("Hash(Map|Set)")
# The fields with which the driver answers a compilation, for checking that answer.
RESULT_FIELDS = {"notes": list, "heartbeats": int, "declarations": str}
NOTE_FIELDS = {"kind": str, "line": int, "text": str}
MOST_SPLITS = 1024


@dataclass(frozen=True, kw_only=True)
class Module:
    """What came of compiling one text."""

    name: str
    key: str
    """Its name in the cache."""
    libraries: frozenset[str]
    """What it imports, directly or not, that is no module of the task's."""
    trusted: bool
    first_imports: tuple[str, ...] = ()
    """The libraries that it imports before any module of the task's, directly or not, in order."""
    notes: list[Note] = field(default_factory=list)
    heartbeats: int = 0
    declarations: str = ""
    """In the auditor's format. Empty unless it compiled."""
    olean: str = ""
    declared: list[Declared] = field(default_factory=list)
    """Of a plain file that was surveyed."""
    ended: str = "done"
    """As in `Outcome`, or `early` if Lean ended well but gave no whole answer."""


class FoundProof(NamedTuple):
    attempt: int
    """The position of the text that compiled, among those tried on its claim."""
    module: Module


class RejectedTaskError(Exception):
    """Lean rejects the task's own text."""


class Compiler:
    def __init__(self, engine: Engine, session: Session) -> None:
        self.setup = setup_of(engine)
        self.heartbeats = heartbeat_limit(engine)
        self._cpu_limit = max(int(engine.wall), 1)
        self._session = session
        self._splits = _recent_splits(engine)
        self._tools = (tool_versions(engine), self.setup.library.name, self.setup.driver.parent.name)

    def split(self, passage: Passage) -> list[Command]:
        """Return the commands of a text. It is parsed with the notation of every library that is at hand."""
        if not passage.text.strip():
            return []
        if (heads := self._splits.get(passage.text)) is None:
            libraries = [
                name for name in self.setup.libraries() if name not in ("Init", "Lean") and self.setup.has(name)
            ]
            heads = self._session.call(driver.split, self.setup, (*self._own_imports(), *libraries), passage.text)
            if len(self._splits) >= MOST_SPLITS:
                self._splits.clear()
            self._splits[passage.text] = heads
        return commands_of(passage, heads)

    def imports_for(self, problem: Problem) -> list[str]:
        return [*self._own_imports(), *problem.imports]

    def _own_imports(self) -> list[str]:
        return ["EvalkitRenamed"] if self.setup.has("Mathlib.Init") else ["EvalkitRenamed", "EvalkitStandIns"]

    def compile_trusted(self, problem: Problem, texts: Mapping[str, str]) -> list[Module]:
        """Compile the task's own modules, each importing those before it. Raise RejectedTaskError if one fails.

        The task's own text has Lean's default limit, whatever the grader's.
        """
        imports = " ".join(f"import {library}" for library in self.imports_for(problem))
        modules: list[Module] = []
        for name, text in texts.items():
            first_line = "" if modules else imports
            evaluated = problem.contract_names if name == "Cases" and "Reference" in texts else []
            whole = f"{first_line}\n{text}"
            module = self._compile(
                name, whole, modules, trusted=True, heartbeats=DEFAULT_HEARTBEATS, evaluated=evaluated
            )
            if not module.declarations:
                reason = next((note["text"] for note in module.notes if note["kind"] != "warning"), "Lean crashed")
                raise RejectedTaskError(("in its tests, " if name == "Cases" else "") + " ".join(reason.split())[:300])
            modules.append(module)
        return modules

    def compile_written(self, text: str, given: Module) -> Module:
        """Compile a reply's code or contract, behind the gate."""
        return self._compile("Written", text, [given], gated=True, heartbeats=self.heartbeats)

    def compile_proof(self, text: str, modules: Sequence[Module]) -> Module:
        """Compile a reply's proof, behind the gate. Only what `ANSWER` needs is kept for the auditor."""
        return self._compile("Proof", text, modules, gated=True, roots=[ANSWER], heartbeats=self.heartbeats)

    def try_proofs(
        self, head: str, claims: Sequence[Sequence[str]], modules: Sequence[Module], heartbeats: int
    ) -> tuple[dict[int, FoundProof], bool]:
        """Return, by the position of each claim, its first text that compiles after `head`, and if all were tried."""
        key, outcome = self._execute(
            "attempt", head, modules, gated=True, roots=[ANSWER], attempts=claims, heartbeats=heartbeats
        )
        libraries = _libraries_imported(head, modules)
        proofs = {}
        for line in outcome["lines"]:
            if "claim" in line:
                proof = Module(
                    name="Proof", key=key, libraries=libraries, trusted=False, declarations=line["declarations"]
                )
                proofs[line["claim"]] = FoundProof(line["attempt"], proof)
        return proofs, outcome["ended"] == "done"

    def first_to_compile(self, head: str, attempts: Sequence[str], heartbeats: int) -> int | None:
        """Return the position of the first of evalkit's own texts that compiles after the start of a plain file."""
        _, outcome = self._execute("attempt", head, [], roots=[], attempts=[attempts], heartbeats=heartbeats)
        return next((line["attempt"] for line in outcome["lines"] if "claim" in line), None)

    def run_main(
        self, modules: Sequence[Module], arguments: Sequence[str], cpu_seconds: int, claims: Sequence[str] = ()
    ) -> Outcome[Any]:
        """Run the `Evalkit.main` of the modules on these constants. Its lines are `CodeResult`s or `CaseResult`s.

        If the solver finds values for which one of the `claims` fails, inputs are also drawn near those.
        """
        limit = min(cpu_seconds, self._cpu_limit)
        _, outcome = self._execute(
            "run", "", modules, limit, roots=arguments, attempts=[claims], heartbeats=DEFAULT_HEARTBEATS
        )
        return outcome

    def branch_starts(self, text: str, given: Module) -> list[int]:
        """Return the byte at which each branch of the code in a text starts."""
        _, outcome = self._execute("branches", text, [given], heartbeats=DEFAULT_HEARTBEATS)
        shift = len(_with_imports("", [given]))
        return [start - shift for line in outcome["lines"] for start in line["branches"]]

    def audit(self, modules: Sequence[Module], claims: Iterable[Sequence[str]], *roots: str) -> Refusal | None:
        """Have the auditor check the modules, and return its refusal, or None.

        A claim is a constant, the trusted statement that must be its type, and that statement's arguments. The `roots`
        must rest on the standard axioms alone. With none, so must all that was written.
        """
        request = {
            "trusted": [module.declarations for module in modules if module.trusted],
            "written": [module.declarations for module in modules if not module.trusted],
            "roots": roots,
            "claims": list(claims),
            "heartbeats": 10 * self.heartbeats,
        }
        refusal, _ = self._ask_auditor(modules, request)
        return refusal

    def compile_file(
        self, text: str, trusted_up_to: int, code: Sequence[str], tests: Sequence[tuple[int, int]]
    ) -> Module:
        """Compile a plain file with a reply in it, behind the gate from that byte on.

        `code` must be computable, and the task's own tests, which are between these bytes, must pass.
        """
        asked: dict[str, Any] = {"trustedUpTo": trusted_up_to, "code": code, "tests": tests, "roots": []}
        return self._compile(PLAIN_MODULE, text, [], action="whole", heartbeats=self.heartbeats, **asked)

    def survey(self, text: str, trusted_up_to: int) -> Module:
        """Compile a task's plain file, and list what it declares."""
        heartbeats = max(self.heartbeats, DEFAULT_HEARTBEATS)
        return self._compile(PLAIN_MODULE, text, [], True, "survey", heartbeats=heartbeats, trustedUpTo=trusted_up_to)

    def compare(self, task: Module, written: Module, **asked: object) -> tuple[Refusal | None, list[str]]:
        """Have driver/Comparator.lean check a plain file, and return its refusal or the given axioms that were used."""
        request = {"task": task.declarations, "written": written.declarations, "heartbeats": 10 * self.heartbeats}
        return self._ask_auditor([task, written], request | asked)

    def _ask_auditor(self, modules: Sequence[Module], request: Mapping[str, Any]) -> tuple[Refusal | None, list[str]]:
        libraries = tuple(sorted({name for module in modules for name in module.libraries}))
        answer = self._session.call(driver.audit, self.setup, libraries, json.dumps(request))
        return Refusal(*answer["refusal"]) if "refusal" in answer else None, answer.get("axioms", [])

    def _compile(
        self,
        name: str,
        text: str,
        imports: Sequence[Module],
        trusted: bool = False,
        action: str = "compile",
        **more: Any,
    ) -> Module:
        if HASHED.search(text) and action == "compile":
            text = f"import EvalkitHashed {text}"
        key, outcome = self._execute(action, text, imports, module=name, trusted=trusted, **more)
        # A proof can write what it likes here. Only the auditor is believed.
        last_line = outcome["lines"][-1] if outcome["lines"] else {}
        fields = last_line if _is_whole_result(last_line) else {}
        ended = "early" if outcome["ended"] == "done" and not fields else outcome["ended"]
        libraries = _libraries_imported(text, imports)
        if action == "survey" and fields.get("declarations"):
            fields = fields | outcome["lines"][-2]
        return Module(
            name=name,
            key=key,
            libraries=libraries,
            trusted=trusted,
            first_imports=_first_imports(text, imports),
            olean=outcome["olean"],
            ended=ended,
            **fields,
        )

    def _execute(
        self,
        action: str,
        text: str,
        imports: Sequence[Module],
        cpu_seconds: int = 0,
        trusted: bool = False,
        **more: Any,
    ) -> tuple[str, Outcome[Any]]:
        """Run one action of the driver, through the cache, and return its key and its outcome."""
        request: dict[str, Any] = {"action": action, "module": "Proof", "text": _with_imports(text, imports)}
        request |= {"gated": False, "roots": None} | more
        key = digest(self._tools, request, [module.key for module in imports], cpu_seconds)
        oleans = tuple((one.name, one.olean) for one in imports)
        call = driver.Call(_first_imports(text, imports), json.dumps(request), oleans, cpu_seconds)
        function = driver.execute_trusted if trusted else driver.execute
        # A proof's declarations can be large, and its verdict is cached instead.
        is_kept = action not in ("compile", "whole") or request["roots"] is None
        return key, self._session.call_cached(
            [key], function, self.setup, call, keep=lambda outcome: is_kept and outcome["ended"] == "done"
        )


def _is_whole_result(line: dict[str, Any]) -> bool:
    has_shape = line.keys() == RESULT_FIELDS.keys() and _has_fields(line, RESULT_FIELDS)
    return has_shape and all(_has_fields(note, NOTE_FIELDS) for note in line["notes"])


def _has_fields(value: object, kinds: Mapping[str, type]) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(name), kind) for name, kind in kinds.items())


def _with_imports(text: str, modules: Iterable[Module]) -> str:
    """Return the text with imports of these modules on its first line, so that its lines keep their numbers.

    That line must not start a declaration.
    """
    return "".join(f"import {module.name} " for module in modules) + text


def _first_imports(text: str, imports: Sequence[Module]) -> tuple[str, ...]:
    if imports:
        return imports[0].first_imports
    return tuple(re.findall(r"import (\S+)", text.partition("\n")[0]))


def _libraries_imported(text: str, imports: Iterable[Module]) -> frozenset[str]:
    own = imports_of(text.replace(" import ", "\nimport "))
    return frozenset(own).union(*(module.libraries for module in imports))


@contextmanager
def open_compiler(engine: Engine) -> Iterator[Compiler]:
    with engine.session(driver.start) as session:
        yield Compiler(engine, session)


@lru_cache(maxsize=64)
def setup_of(engine: Engine) -> toolchain.Setup:
    """Return an engine's set-up. It is read once for each grader, so a new one sees what Lake has built since."""
    return toolchain.setup(engine.lake, engine.sandbox)


@lru_cache(maxsize=4)
def _recent_splits(_: Engine) -> dict[str, list[Head]]:
    """Return a grader's table of parsed texts. Every reply to a task needs that task's, and a worker is slow to ask."""
    return {}


def heartbeat_limit(engine: Engine) -> int:
    """Return the limit for one command of a reply."""
    return max(engine.rlimit // RLIMIT_PER_HEARTBEAT, 1)


def tool_versions(engine: Engine) -> dict[str, str]:
    return {"lean": toolchain.version()} | ({"lake libraries": setup_of(engine).lake_digest} if engine.lake else {})
