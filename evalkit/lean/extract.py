"""Find, in a reply, the parts that a stage asks for. It may mark them as VERINA's files do, or be a whole file."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from evalkit import fences
from evalkit.lean import source
from evalkit.lean.problem import imports_of
from evalkit.lean.source import Command, Passage

# Without fences, the code ends where a paragraph of prose begins.
PROSE = re.compile(r"\n[ \t]*\n(?=[A-Z][a-z]*,? [a-z`]|\*\*|#+ )")
NOT_HELPERS = ("import", "example")


@dataclass(frozen=True)
class Part:
    helpers: list[Passage]
    body: Passage
    declaration: Command | None = None
    """The reply's own, if the part was not marked."""


@dataclass(frozen=True)
class Found:
    parts: dict[str, Part]
    imports: list[str]
    rewritten: set[str]
    """The task's declarations that the reply gave another text, which is ignored."""


def extract(
    reply: str, wanted: Mapping[str, str], fixed: Collection[str], given: Collection[Command], *, bare: bool = False
) -> Found:
    """`wanted` has the name of the declaration for each section.

    A reply's copy of a command that is `given` is left out, and so is whatever it calls by a `fixed` name. With `bare`,
    a block that declares nothing is the body of the first section.
    """
    blocks = _blocks(reply.replace("\r\n", "\n").encode(errors="replace").decode())
    sections: dict[str, Passage] = {}
    loose: list[Command] = []
    for block in blocks:
        for name, passage in source.sections(block):
            # Some replies mark a whole declaration, and not only its body.
            if not name or (name in wanted and any(one.name == wanted[name] for one in source.commands(passage))):
                loose += source.commands(passage)
            elif source.masked(passage.text).split() not in ([], ["sorry"]) or name not in sections:
                sections[name] = passage
    same, rewritten = {tuple(command.words) for command in given}, set[str]()
    originals = {command.name: command for command in given if command.name}

    def is_own(command: Command) -> bool:
        if command.name in fixed and command.name in originals and _differs(command, originals[command.name]):
            rewritten.add(command.name)
        is_copy = command.name in fixed or command.name in wanted.values() or tuple(command.words) in same
        return not is_copy and command.keyword not in NOT_HELPERS

    parts: dict[str, Part] = {}
    taken: set[Passage] = set()
    for section, name in wanted.items():
        aux = sections.get(f"{section}_aux" if section != "refutation" else "proof_aux", Passage(""))
        declared = [at for at, command in enumerate(loose) if command.name.rpartition(".")[2] == name]
        target = loose[declared[-1]] if declared and section not in sections else None
        body = sections.get(section) if target is None else source.body(target) or target.passage
        if body is None or not source.masked(body.text).strip():
            continue
        before = _closed(loose[: declared[-1]] if declared else loose)
        latest = {(one.name, one.keyword != "namespace") if one.name else at: one for at, one in enumerate(before)}
        helpers = source.needed(filter(is_own, latest.values()), [aux.text, (target.passage if target else body).text])
        passages = [one.passage for one in helpers] + _kept(aux, is_own)
        fresh = [passage for passage in passages if passage not in taken]
        taken.update(fresh if section != "proof" else ())
        parts[section] = Part(fresh, body, target)
    if bare and not parts and not loose and not sections and blocks[-1].line != fences.answer(reply).line:
        parts[next(iter(wanted))] = Part([], blocks[-1])
    return Found(parts, [name for block in blocks for name in imports_of(block.text)], rewritten)


def _blocks(reply: str) -> list[Passage]:
    if found := [Passage(block.text, block.line) for block in fences.blocks(reply) if block.text.strip()]:
        return found
    text, line, _ = fences.answer(reply)
    first = re.search(rf"^{source.HEAD}|{source.MARKER.pattern}", text, re.MULTILINE)
    prose = PROSE.search(source.masked(text), first.end() if first else 0)
    return [Passage(text[: prose.start() if prose else None], line)]


def _kept(aux: Passage, is_own: Callable[[Command], bool]) -> list[Passage]:
    """A marked section stands as it is, unless it holds a copy of the task's."""
    commands = source.commands(aux)
    own = [command.passage for command in commands if is_own(command)]
    return [aux] if len(own) == len(commands) else own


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
