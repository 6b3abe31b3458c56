"""Dafny, hosted in this process through pythonnet and bridge/*.cs.

This is the only module that touches .NET, and it does so only inside a worker: Dafny can abort or
hang the process that holds it.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

from evalkit.dafny import toolchain
from evalkit.dafny.batches import Batch, batches_from_json
from evalkit.dafny.syntax import Tree
from evalkit.errors import InputError, ToolLostError
from evalkit.task import digest
from evalkit.workers.cache import Cache

MAX_BYTES = 250_000
MAX_BRACKETS = 200
MAX_DEPTH = 600

DIRECTIVES = "preprocessor directives (#if) can hide text from Dafny"
BRACKETS = {"(": 1, "[": 1, "{": 1, "{:": 1, ")": -1, "]": -1, "}": -1}

RUNTIME_SETTINGS = {
    "DOTNET_TieredPGO": "0",
    "DOTNET_gcConcurrent": "0",
    "DOTNET_GCgen0size": "0x4000000",
    "DOTNET_ThreadPool_UnfairSemaphoreSpinLimit": "0",
    "DOTNET_EnableDiagnostics": "0",
}

type Message = tuple[str, int | None]
"""What Dafny said, and the byte offset that it points at."""


class Guess(NamedTuple):
    """A model in which an obligation fails. Z3's models are often wrong, so only running it shows anything."""

    formals: dict[str, int | bool]
    numbers: list[int]
    """Those that it puts in collections and on the heap."""


class SourceError(Exception):
    """A text cannot be taken further. The arguments are messages."""

    def __init__(self, *messages: Message) -> None:
        super().__init__(*messages)
        self.messages = messages


class ParseError(SourceError):
    """The text breaks Dafny's grammar, or a limit on its size or depth."""


class ResolutionError(SourceError):
    """The text parses, but a name or a type in it is wrong."""


class CompileError(SourceError):
    """With no message, the fault is not the text's: it uses a feature that Dafny cannot compile to Python."""


class DirectiveError(SourceError):
    """The text holds `#if` or the like, so Dafny would read something other than what is written."""


@cache
def _bridge() -> Any:
    """Load .NET, Dafny and the bridge, once, and return the class `Session` of bridge/Session.cs."""
    from pythonnet import load  # noqa: PLC0415

    os.environ.update(toolchain.DOTNET_SETTINGS | RUNTIME_SETTINGS)
    sys.setrecursionlimit(40 * MAX_DEPTH)
    folder = toolchain.PRECOMPILED if toolchain.PRECOMPILED.exists() else toolchain.DAFNY.parent
    load("coreclr", runtime_config=str(folder / "Dafny.runtimeconfig.json"))
    import clr  # noqa: PLC0415

    _fix_hash_seed()
    clr.AddReference(str(folder / "DafnyDriver.dll"))
    clr.AddReference(str(folder / "DafnyPipeline.dll"))  # It holds the standard libraries.
    clr.AddReference(str(toolchain.bridge()))
    from Evalkit import Session  # noqa: PLC0415

    return Session


def _fix_hash_seed() -> None:
    """Make .NET hash alike in every process.

    Boogie orders axioms by a hash, and .NET hashes integers past 32 bits with a seed drawn anew in each process.

    Z3's work depends on that order, so with a random seed a verdict could differ from worker to worker.
    """
    from System import Type  # noqa: PLC0415
    from System.Reflection import BindingFlags  # noqa: PLC0415
    from System.Reflection.Emit import DynamicMethod, OpCodes  # noqa: PLC0415

    # The field is read-only, which reflection respects and emitted code need not.
    seed = Type.GetType("System.HashCode").GetField("s_seed", BindingFlags.Static | BindingFlags.NonPublic)
    setter = DynamicMethod("FixSeed", None, Type.EmptyTypes, True)
    code = setter.GetILGenerator()
    code.Emit(OpCodes.Ldc_I4_0)
    code.Emit(OpCodes.Stsfld, seed)
    code.Emit(OpCodes.Ret)
    setter.Invoke(None, None)


def clean(text: str) -> str:
    """Return the text with plain line ends, no byte-order mark, and none of the lone surrogates that abort .NET."""
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def scan(text: str) -> tuple[list[str], list[int]]:
    """Return the tokens of any clean text, and their byte offsets."""
    found, starts, _ = _scan_despite_emoji(text)
    return found, starts


def tokens_of(text: str) -> list[str]:
    """Return the tokens of any clean text."""
    found, _ = scan(text)
    return found


def _scan_despite_emoji(text: str) -> tuple[list[str], list[int], str]:
    """Return the tokens, their offsets, and the text that was scanned.

    An emoji outside a string or comment makes Dafny's scanner throw.

    Such a text cannot parse, so its emoji become other stray bytes, as many, to get an ordinary error.
    """
    bridge = _bridge()
    from System import IndexOutOfRangeException  # noqa: PLC0415

    try:
        words, starts = json.loads(bridge.Scan(text))
    except IndexOutOfRangeException:
        text = "".join("§§" if character > "\uffff" else character for character in text)
        words, starts = json.loads(bridge.Scan(text))
    return words, starts, text


def has_directives(text: str) -> bool:
    return bool(_bridge().HasDirectives(text))


def _open_session(text: str, flags: Sequence[str]) -> Any:
    from System import ArgumentException  # noqa: PLC0415

    try:
        return _bridge()(text, list(flags))
    except ArgumentException as error:
        options = " ".join(flags[len(toolchain.flags(0)) :])
        raise InputError(f"Dafny refuses the options `{options}`: {error.Message.partition('.')[0]}.") from None


class Program:
    """A clean text that parses. With no `libraries`, its includes are not followed.

    What the text cannot reach of them is left out, unless they are wanted `whole`.
    """

    last_verified: ClassVar["Program | None"] = None
    """Only this one can be asked what is `vacuous`: all programs share one solver and one prelude."""

    def __init__(
        self, text: str, flags: Sequence[str], libraries: Mapping[str, str] | None = None, *, whole: bool = False
    ) -> None:
        self.inputs = text, tuple(flags), libraries
        if len(text.encode()) > MAX_BYTES:
            raise ParseError((f"the code is longer than the limit of {MAX_BYTES:,} bytes", None))
        if has_directives(text):
            raise DirectiveError((DIRECTIVES, None))
        words, starts, text = _scan_despite_emoji(text)
        if max(accumulate(BRACKETS.get(word, 0) for word in words), default=0) > MAX_BRACKETS:
            raise ParseError((f"brackets nest deeper than the limit of {MAX_BRACKETS}", None))
        self._session = _open_session(text, flags)
        for path, library in (libraries or {}).items():
            self._session.AddLibrary(path, library)
        errors, rows = json.loads(self._session.Parse(libraries is None, whole, MAX_DEPTH))
        if rows is None:
            raise ParseError(*errors or [(f"the code nests deeper than the limit of {MAX_DEPTH} levels", None)])
        self.tree = Tree(text, words, starts, rows)

    def resolve(self) -> Tree:
        """Return the tree, now with bindings, types and ghostness."""
        if not self.tree.resolved:
            errors, facts, traps = json.loads(self._session.Resolve())
            if errors:
                raise ResolutionError(*errors)
            self.tree.add_resolution(facts, traps)
        return self.tree

    def members(self) -> list[Any]:
        """Return a row for each `Member` of members.py. Call it before `verify` or `translate`."""
        self.resolve()
        return list(json.loads(self._session.ListMembers()))

    def use_cache(self, cache: Cache) -> None:
        """Have `verify` and `vacuous` ask Z3 nothing that it has answered before, for whatever program."""
        from System import Action, Func, String  # noqa: PLC0415

        if cache.enabled:
            _, flags, _ = self.inputs
            key = partial(digest, "answer", toolchain.verifier_key(flags))
            recall = Func[String, String](lambda query: cache.get(key(query)))
            self._session.UseCache(recall, Action[String, String](lambda query, answer: cache.put(key(query), answer)))

    def verify(self, total_limit: int, *, only: str = "", seed: int = 0) -> list[Batch[int | None]]:
        """Verify the program and return its batches, placed by byte offsets. Call it once.

        No batch starts once `total_limit` is spent. Only declarations with `only` in their names are verified.
        """
        self.resolve()
        Program.last_verified = self if (only, seed) == ("", 0) else None
        batches = batches_from_json(json.loads(self._session.Verify(total_limit, only, seed)))
        for batch in batches:
            if batch.outcome == "Undetermined":
                raise ToolLostError(f"Z3 gave no answer for `{batch.declaration}`")
        return batches

    def guesses(self, total_limit: int, only: str) -> list[Guess] | None:
        """Return the values for which Z3 thinks that a declaration fails, or None if it verifies. Call it once."""
        self.resolve()
        is_valid, models = json.loads(self._session.Guess(total_limit, only))
        return None if is_valid else [Guess(dict(formals), numbers) for formals, numbers in models]

    def vacuous(self, limit: int) -> list[str]:
        """Return the methods and lemmas with a postcondition that `verify` proved from a contradiction."""
        return list(json.loads(self._session.Vacuous(limit)))

    def translate(self, names: Sequence[str]) -> list[Any]:
        """Return the program as Python, as bridge/Translator.cs describes. Call it once, and not with `verify`."""
        self.resolve()
        errors, made = json.loads(self._session.Translate(list(names)))
        if errors or made is None:
            raise CompileError(*errors)
        return list(made)
