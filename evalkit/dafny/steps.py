"""The steps of grading that need Dafny. They run in a worker, and take and return plain data."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from evalkit import jobs
from evalkit.dafny import extract, gate, hazards, host, members, outline, toolchain
from evalkit.dafny.batches import Batch, Failure, Related
from evalkit.dafny.classify import BODY_CHANGED, Note
from evalkit.dafny.hidden import hidden_of
from evalkit.dafny.stitch import Asked, Piece, stitch
from evalkit.dafny.surplus import without_surplus
from evalkit.dafny.syntax import FUNCTIONS, Tree
from evalkit.fences import Block
from evalkit.task import Task, digest
from evalkit.verdict import Category, Diagnostic, Verdict, new_failure
from evalkit.workers.cache import Cache

TOTAL_BATCHES = 10
"""A reply may spend this many times the resource limit of one batch, however it splits its proof."""

WARM_UP = """
method M(a: array<int>) returns (r: int) ensures forall k :: 0 <= k < a.Length ==> a[k] <= r {
  r := 0;
  for i := 0 to a.Length invariant forall k :: 0 <= k < i ==> a[k] <= r { if a[i] > r { r := a[i]; } }
}
"""


class Draft(NamedTuple):
    """A stitched reply."""

    text: str
    digest: str
    """The same for programs that differ only in layout and comments."""
    spec_changed: bool
    lines: list[tuple[int, int | None]]
    """For each token, its line here and in the reply."""


def start(rlimit: int) -> None:
    """Load Dafny and run all of it once, so that no reply's clock pays for that."""
    host.Program(WARM_UP, toolchain.flags(rlimit), {}).verify(rlimit)


@lru_cache(maxsize=64)
def resolved_tree(text: str, flags: tuple[str, ...], libraries: tuple[tuple[str, str], ...]) -> Tree:
    return host.Program(text, flags, dict(libraries)).resolve()


def flags_of(task: Task, rlimit: int) -> tuple[str, ...]:
    return (*toolchain.flags(rlimit), *task.options)


def tree_of(task: Task, rlimit: int) -> Tree:
    """Return the resolved tree of the task as posed."""
    return resolved_tree(task.text, flags_of(task, rlimit), tuple(task.libraries.items()))


def find_includes(words: list[str], includer: str) -> Iterator[tuple[int, str]]:
    """Yield the token and the path of each `include` in the file `includer`, whose tokens are `words`."""
    for at, (keyword, quoted) in enumerate(pairwise(words)):
        if keyword == "include":
            yield at, posixpath.normpath(posixpath.join(posixpath.dirname(includer), quoted.strip('@"')))


def draft(task: Task, reply: str, truncated: bool, rlimit: int) -> Draft | Verdict:
    """Extract a reply's code and stitch it into the task. A reply that cannot be stitched gets its verdict here."""
    posed = tree_of(task, rlimit)
    flags = flags_of(task, rlimit)
    if not posed.words:
        return _assemble_draft([Piece(task.text)], spec_changed=False)
    main, others = extract.find_blocks(host.clean(reply), posed)
    cut_off = new_failure(Category.TRUNCATED, "the reply hit its token limit before its code was complete")
    if main is None:
        return cut_off if truncated else new_failure(Category.EMPTY_OR_NO_CODE, "no code declares anything of the task")
    try:
        code = extract.parse(main, flags)
    except host.DirectiveError as error:
        return _refuse_block(Category.UNSOUND, error, main)
    except host.ParseError as error:
        return cut_off if truncated else _refuse_block(Category.PARSE_ERROR, error, main)
    for at, path in find_includes(code.tree.words, ""):
        if path not in task.libraries:
            unverified = host.SourceError(("an `include` brings in text that is not verified", code.tree.starts[at]))
            return _refuse_block(Category.UNSOUND, unverified, Block(code.tree.text, code.line))
    if name := _function_for_method(posed, code.tree, hidden_of(task).get("targets", task.holes)):
        return new_failure(
            Category.RESOLUTION_ERROR, f"`{name}` is a method in the task, so a function cannot take its place"
        )
    helpers = []
    for block in others:
        with suppress(host.SourceError):
            helpers.append(extract.parse(block, flags))
    code, *helpers = without_surplus(posed, [code, *helpers], flags)
    if given := hidden_of(task).get("given"):
        helpers.append(extract.Code(host.Program(given, flags).tree, 0))
    stitching = stitch(posed, code, helpers, _what_is_asked(task))
    return _assemble_draft(stitching.pieces(), stitching.spec_changed)


def _function_for_method(posed: Tree, reply: Tree, asked: Sequence[str]) -> str:
    """Return the name of a method that is asked for, and that the reply declares only as a function, or ""."""
    methods = (node for name, node in outline.by_name(posed).items() if name in asked and outline.is_method(node))
    written = outline.by_name(reply).values()
    kinds = {method.name: {node.kind for node in written if node.name == method.name} for method in methods}
    return next((str(name) for name, found in kinds.items() if found and found <= FUNCTIONS), "")


def _what_is_asked(task: Task) -> Asked:
    part = jobs.part_of(task)
    hidden = hidden_of(task)
    targets = frozenset(hidden.get("targets", ()))
    opened = targets if part == "spec" else frozenset(hidden.get("opened", ()))
    holes = frozenset(task.holes if part == "proof" else ())
    return Asked(part, targets, opened, holes, ignores_copies="obligations" in hidden)


def tokens(text: str) -> list[str]:
    return host.tokens_of(host.clean(text))


def line_at(text: str, offset: int) -> int:
    return text.encode().count(b"\n", 0, offset) + 1


def _refuse_block(category: Category, error: host.SourceError, block: Block) -> Verdict:
    """Return the verdict on a block that cannot be stitched, with the error's messages placed in the reply."""
    lines = block.text.split("\n")
    diagnostics = []
    for message, offset in error.messages[:20]:
        diagnostic = Diagnostic(kind=category, message=message)
        if offset is not None:
            line = line_at(block.text, offset)
            diagnostic = replace(
                diagnostic, line=line, reply_line=block.line + line - 1, source=lines[line - 1].strip()[:200]
            )
        diagnostics.append(diagnostic)
    return Verdict(category=category, diagnostics=tuple(diagnostics), program=block.text[: host.MAX_BYTES])


def _assemble_draft(pieces: list[Piece], spec_changed: bool) -> Draft:
    """Join the pieces into a draft, noting the line that each token stands on and the line that it came from."""
    text = "".join(piece.text for piece in pieces)
    words, starts = host.scan(text)
    lines: list[tuple[int, int | None]] = []
    offset, line = 0, 1
    for piece in pieces:
        for step, part in enumerate(piece.text.encode().splitlines(keepends=True)):
            offset += len(part)
            while len(lines) < len(starts) and starts[len(lines)] < offset:
                lines.append((line, piece.reply_line and piece.reply_line + step))
            if part.endswith(b"\n"):
                line += 1
    return Draft(text, digest(words), spec_changed, lines)


@lru_cache(maxsize=1)
def _parse_and_keep(text: str, flags: tuple[str, ...], libraries: tuple[tuple[str, str], ...]) -> host.Program:
    """Parse a program and keep it, since what the gate has resolved is what `verify` is asked about next."""
    return host.Program(text, flags, dict(libraries))


def review(task: Task, text: str, rlimit: int) -> list[Note]:
    """Return the gate's findings on a stitched program, or the reasons why it does not resolve."""
    posed = tree_of(task, rlimit)
    try:
        program = _parse_and_keep(text, flags_of(task, rlimit), tuple(task.libraries.items()))
    except host.SourceError as error:
        category = Category.UNSOUND if isinstance(error, host.DirectiveError) else Category.PARSE_ERROR
        return [Note(category, message, -1) for message, _ in error.messages]
    asked = _what_is_asked(task)
    unsound = list(gate.screen(posed, program.tree, asked.holes))
    changes: list[gate.Finding] = []
    for name, placeholder in hidden_of(task).get("placeholders", {}).items():
        hole = outline.by_name(program.tree).get(name)
        if hole and [program.tree.words[at] for at in outline.body_tokens(program.tree, hole)] == placeholder:
            unsound.append((gate.unfilled(name), hole))
    if asked.part in ("code", "spec"):
        unsound += gate.reserved_names(program.tree)
    if not unsound:
        try:
            unsound, changes = gate.review(posed, program.resolve(), asked.opened, asked.holes)
        except host.ResolutionError as error:
            _parse_and_keep.cache_clear()
            token_at = program.tree.token_at
            return [Note(Category.RESOLUTION_ERROR, message, token_at(at)) for message, at in error.messages]
    findings = {Category.UNSOUND: unsound, BODY_CHANGED: changes}
    return [Note(kind, reason, node.first) for kind, found in findings.items() for reason, node in found]


def find_axioms(task: Task, text: str, rlimit: int) -> list[str]:
    """Return the given axioms that a program which has passed the gate calls. For a disproof, all that it rests on."""
    program = _parse_and_keep(text, flags_of(task, rlimit), tuple(task.libraries.items()))
    known = members.by_name(program.members())
    if (obligations := hidden_of(task).get("obligations")) is None:
        return members.axioms_called(known, tree_of(task, rlimit), program.tree)
    return sorted(name for name in members.reached_from(known, task.holes[0]) - {*obligations} if known[name].is_axiom)


def verify(task: Task, text: str, rlimit: int, total_limit: int, cache: Cache) -> list[Batch[int]]:
    """Verify a stitched program and return its batches, placed by tokens and not by offsets."""
    program = _parse_and_keep(text, flags_of(task, rlimit), tuple(task.libraries.items()))
    _parse_and_keep.cache_clear()
    program.use_cache(cache)
    token_at = program.tree.token_at

    def with_tokens(failure: Failure[int | None]) -> Failure[int]:
        related = [Related(one.message, token_at(one.place)) for one in failure.related]
        return Failure(failure.obligation, failure.message, token_at(failure.place), related)

    batches = []
    for batch in program.verify(total_limit):
        failures = [with_tokens(failure) for failure in batch.failures]
        batches.append(Batch(batch.declaration, token_at(batch.place), batch.outcome, batch.resource_count, failures))
    return batches


def find_vacuous(task: Task, text: str, rlimit: int, total_limit: int, cache: Cache) -> list[str]:
    """Return what bridge/Vacuity.cs finds in a program that verifies. It is quickest straight after `verify`.

    A declaration that the task gives with `assume false` is left out, since that contradiction is no news.
    """
    inputs = text, flags_of(task, rlimit), task.libraries
    program = host.Program.last_verified
    if program is None or program.inputs != inputs:
        program = host.Program(*inputs)
        program.use_cache(cache)
        program.verify(total_limit)
    if not (vacuous := program.vacuous(rlimit)):
        return []
    declarations = outline.by_name(resolved_tree(text, inputs[1], tuple(task.libraries.items())))
    return [name for name in vacuous if name not in declarations or not hazards.is_unfinished(declarations[name])]
