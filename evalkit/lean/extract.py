"""Find, in a reply, the parts that a stage asks for. It may mark them as VERINA's files do, or be a whole file.

A part comes from the last block that gives it, with that block's helpers. Other blocks add only what that one lacks.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from evalkit import fences
from evalkit.lean import source
from evalkit.lean.problem import HYPOTHESIS, imports_of
from evalkit.lean.source import Command, Passage

# Without fences, the code ends where a paragraph of prose begins.
PROSE = re.compile(r"\n[ \t]*\n(?=[A-Z][a-z]*,? [a-z`]|\*\*|#+ )")
NOT_HELPERS = ("import", "example")
SCOPES = ("namespace", "section", "end")


@dataclass(frozen=True)
class Part:
    helpers: list[Passage]
    body: Passage
    declaration: Command | None = None
    """The reply's own, if the task's header will not do in its place."""

    @property
    def is_sorry(self) -> bool:
        return source.masked(self.body.text).split() in (["sorry"], ["by", "sorry"])


@dataclass(frozen=True)
class Found:
    parts: dict[str, Part]
    imports: list[str]
    rewritten: set[str]
    """The task's declarations that the reply gave another text, which is ignored."""


class Block:
    def __init__(self, passage: Passage) -> None:
        self.passage, self.pieces = passage, list(source.sections(passage))
        self.sections = dict(self.pieces)

    @cached_property
    def loose(self) -> list[Command]:
        """The commands outside any section."""
        return [command for name, piece in self.pieces if not name for command in source.commands(piece)]

    def part(self, section: str, name: str) -> Part | None:
        """Without its helpers."""
        marked = self.sections.get(section)
        own = _last(self.loose, name)
        if marked is not None:
            own = _last(source.commands(marked), name) or self._around(section, name)
        body = marked if own is None else source.body(own) or own.passage
        return Part([], body, own) if body and source.masked(body.text).strip() else None

    def _around(self, section: str, name: str) -> Command | None:
        """The declaration around a marked section, if it says more than the task's header does."""

        def declaration(*shown: str) -> Command | None:
            lines = ("\n" * piece.text.count("\n") if one not in shown else piece.text for one, piece in self.pieces)
            return _last(source.commands(Passage("\n".join(lines), self.passage.line)), name)

        if (frame := declaration("")) is None:
            return None
        header, rest = frame.code.split(), source.masked((source.body(frame) or frame.passage).text).split()
        starts_with_by = source.masked(self.sections[section].text).split()[:1] == ["by"]
        is_plain = rest == (["by"] if frame.keyword in ("theorem", "lemma") and not starts_with_by else [])
        is_renamed = "_precond" in frame.code and HYPOTHESIS not in frame.code and section != "precond"
        is_modified = header[0] in ("open", "set_option") or "partial" in header
        return declaration("", section) if is_renamed or is_modified or not is_plain else None


def extract(
    reply: str, wanted: Mapping[str, str], fixed: Collection[str], given: Collection[Command], *, bare: bool = False
) -> Found:
    """`wanted` has the name of the declaration for each section.

    A reply's copy of a command that is `given` is left out, and so is whatever it calls by a `fixed` name. With `bare`,
    a fenced block that declares nothing is the body of the first section, if no block gives one.
    """
    text = reply.replace("\r\n", "\n").encode(errors="replace").decode()
    fenced = [Block(Passage(one.text, one.line)) for one in fences.blocks(text) if one.text.strip()]
    blocks = fenced or [_unfenced(text)]
    seen = {tuple(command.words) for command in given if command.keyword not in SCOPES}

    def is_own(command: Command) -> bool:
        is_copy = {*command.names} & {*fixed, *wanted.values()} or tuple(command.words) in seen
        return not is_copy and command.keyword not in NOT_HELPERS

    parts: dict[str, Part] = {}
    for section, name in wanted.items():
        offers = {block: part for block in blocks if (part := block.part(section, name))}
        if bare and not offers and section == next(iter(wanted)) and not any(len(one.pieces) > 1 for one in blocks):
            offers = {block: Part([], block.passage) for block in fenced if not block.loose}
        if offers:
            final = max(reversed(offers), key=lambda block: not offers[block].is_sorry)
            aux = "proof_aux" if section == "refutation" else f"{section}_aux"
            helpers = _helpers(blocks, offers, final, aux, name, is_own)
            parts[section] = Part(helpers, offers[final].body, offers[final].declaration)
            if section == "precond":
                seen |= {tuple(one.words) for helper in helpers for one in source.commands(helper) if one.name}
    originals = {command.name: command for command in given if command.name in fixed}
    copies = (command for block in blocks for command in block.loose if command.name in originals)
    rewritten = {command.name for command in copies if _differs(command, originals[command.name])}
    return Found(parts, [name for block in blocks for name in imports_of(block.passage.text)], rewritten)


def _helpers(
    blocks: list[Block],
    offers: Mapping[Block, Part],
    final: Block,
    aux: str,
    name: str,
    is_own: Callable[[Command], bool],
) -> list[Passage]:
    """A block that offers the part too is a draft, and gives only the helpers that are named."""
    holders = [block for block in blocks if aux in block.sections and block not in offers]
    marked = (final if aux in final.sections or not holders else holders[-1]).sections.get(aux, Passage(""))
    in_aux, target = source.commands(marked), _last(final.loose, name)
    own = final.loose[: final.loose.index(target)] if target else final.loose
    declared = {one for command in (*own, *in_aux) for one in command.names}
    borrowed: dict[tuple[str, ...], Command] = {}
    for block in blocks[: blocks.index(final)]:
        for command in [*block.loose, *source.commands(block.sections.get(aux, Passage("")))]:
            if (
                not declared & {*command.names}
                and command.keyword not in SCOPES
                and (command.name or block not in offers)
            ):
                identity = tuple(command.names or command.words)
                borrowed.pop(identity, None)
                borrowed[identity] = command._replace(has_attributes=command.has_attributes and block not in offers)
    repeated = {tuple(command.words) for command in (*own, *in_aux)}
    candidates = [*(one for one in borrowed.values() if tuple(one.words) not in repeated), *_closed(own)]
    part = offers[final]
    users = [marked.text, (part.declaration.passage if part.declaration else part.body).text]
    loose = [command.passage for command in source.needed(filter(is_own, candidates), users)]
    # A marked section stands as it is, unless it holds a copy.
    kept = [command.passage for command in in_aux if is_own(command)]
    return [*loose, *([marked] if len(kept) == len(in_aux) else kept)]


def _last(commands: list[Command], name: str) -> Command | None:
    return next((one for one in reversed(commands) if name in (each.rpartition(".")[2] for each in one.names)), None)


def _unfenced(reply: str) -> Block:
    text, line, _ = fences.answer(reply)
    first = re.search(rf"^{source.HEAD}|{source.MARKER.pattern}", text, re.MULTILINE)
    prose = PROSE.search(source.masked(text), first.end() if first else 0)
    return Block(Passage(text[: prose.start() if prose else None], line))


def _closed(commands: list[Command]) -> list[Command]:
    """Without the namespaces that are still open at the end, so that what comes next has the name that is expected."""
    unclosed: list[int] = []
    for at, command in enumerate(commands):
        if command.keyword in ("namespace", "section"):
            unclosed.append(at)
        elif command.keyword == "end" and unclosed:
            unclosed.pop()
    left_out = set(unclosed)
    return [command for at, command in enumerate(commands) if at not in left_out]


def _differs(command: Command, original: Command) -> bool:
    bodies = [source.body(one) for one in (command, original)]
    texts = [source.without_comments(body.text).split() for body in bodies if body]
    return len(texts) == 2 and bool(texts[0]) and texts[0] != texts[1]
