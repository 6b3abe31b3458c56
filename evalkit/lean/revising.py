"""Put an agent's changed declarations into the file that it sent before. No verdict rests on this.

What comes out is graded like any reply, so a wrong merge can only fail.
"""

from collections.abc import Sequence

from evalkit.lean import source
from evalkit.lean.commands import SCOPES, Command, Split, in_their_namespaces, needed_helpers, only_if_named
from evalkit.lean.plain.commands import at_root, balanced
from evalkit.lean.source import Passage


def revise(split: Split, posed: str, earlier: str, changes: str) -> str:
    """Return `earlier` with the declarations of `changes`, and without its own helpers that nothing needs any more.

    If `changes` needs nothing of `earlier`, it is returned as it is.
    """
    given, old, sent = (_commands(split, posed, text) for text in (posed, earlier, changes))
    as_given, of_task = {command.words for command in given}, _names(given)
    if _is_only_sections(split, changes):
        sent = [one for one in sent if one.keyword in SCOPES or one.words not in as_given]
    if not of_task <= _names(old):
        old = _with_commands(given, old, of_task)
    replaced = _names([old[at] for one in sent if (at := _namesake(old, one)) is not None])
    rest = [one for one in old if one.names and replaced.isdisjoint(one.names)]
    helpers = [one for one in rest if of_task.isdisjoint(one.names)]
    users = [one.passage.text for one in (*sent, *rest) if one not in helpers]
    # A whole file leaves out even a helper that takes effect without being named, such as a simp lemma.
    needed = needed_helpers(only_if_named(helpers) if of_task <= replaced else helpers, users)
    unused = _names(helpers) - _names(needed)
    has_work = any(one.words not in as_given and unused.isdisjoint(one.names) for one in rest)
    if all(one.keyword in SCOPES for one in sent) or (not has_work and replaced & of_task):
        return changes
    merged = _with_commands([one for one in old if unused.isdisjoint(one.names)], sent, of_task)
    return "\n\n".join(command.passage.text.strip("\n") for command in merged)


def _commands(split: Split, posed: str, text: str) -> list[Command]:
    """Return the commands of a text. Sections that are sent alone are first set in the task's file."""
    if _is_only_sections(split, text):
        sections = {name: piece for name, piece in source.split_sections(Passage(text)) if name}
        text = "".join(sections.get(name, piece).text for name, piece in source.split_sections(Passage(posed)))
    return split(Passage(source.MARKER.sub("", text)))


def _is_only_sections(split: Split, text: str) -> bool:
    pieces = list(source.split_sections(Passage(text)))
    return len(pieces) > 1 and not any(one.names for name, piece in pieces if not name for one in split(piece))


def _names(commands: Sequence[Command]) -> set[str]:
    return {name for command in commands for name in command.names}


def _namesake(commands: Sequence[Command], sent: Command) -> int | None:
    """Return the position of the command that one replaces. It may have been sent without its namespace."""
    exact = [at for at, one in enumerate(commands) if {*one.names} & {*sent.names}]
    loose = [at for at, one in enumerate(commands) if {*one.written_names} & {*sent.names} and one.names]
    return exact[0] if exact else loose[0] if len(loose) == 1 else None


def _with_commands(commands: list[Command], sent: list[Command], of_task: set[str]) -> list[Command]:
    """Return the commands with each that was sent in its namesake's place. A new one goes before what follows it."""
    merged, waiting = list(commands), list[Command]()
    for command in sent:
        if not command.names and command.keyword not in SCOPES and any(command.words == one.words for one in merged):
            continue
        if command.keyword == "import":
            merged.insert(0, command)
        elif (place := _namesake(merged, command)) is None:
            waiting.append(command)
        else:
            old = merged[place]
            renamed = command._replace(passage=command.with_name(old.name)) if command.name and old.name else command
            moved = renamed._replace(written_names=old.written_names, namespace=old.namespace)
            merged[place : place + 1], waiting = [*_standing_in(command.namespace, waiting), moved], []
    users = (at for at, one in enumerate(merged) if any(map(one.mentions, waiting)))
    last = max((at for at, one in enumerate(merged) if of_task.intersection(one.names)), default=len(merged))
    place = next(users, last)
    return list(in_their_namespaces([*merged[:place], *_standing_in((), waiting), *merged[place:]]))


def _standing_in(namespace: tuple[str, ...], commands: list[Command]) -> list[Command]:
    """Return new commands as they must read in a namespace, without the scopes that reach beyond them."""
    matched = balanced(commands, is_at_top=False)
    placed = []
    for command, alone in zip(matched, in_their_namespaces(matched), strict=True):
        if command.names and command.name and command.namespace != (*namespace, *alone.namespace):
            placed.append(command._replace(passage=at_root(command), written_names=(f"_root_.{command.names[0]}",)))
        else:
            placed.append(command)
    return placed
