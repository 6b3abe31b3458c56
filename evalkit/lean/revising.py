"""Put an agent's changed declarations into the file that it sent before. No verdict rests on this.

What comes out is graded like any reply, so a wrong merge can only fail. Extraction drops the helpers that are not used.
"""

from evalkit.lean import source
from evalkit.lean.commands import SCOPES, Command, Split
from evalkit.lean.source import Passage


def revise(split: Split, posed: str, earlier: str, changes: str) -> str:
    """Return `earlier` with the declarations of `changes`, as a whole file with no markers.

    If `earlier` adds nothing to the task that `changes` does not replace, `changes` is returned as it is.
    """
    given = _commands(split, posed, posed)
    as_given, of_task = {command.words for command in given}, {name for one in given for name in one.short_names}
    sent = [one for one in _commands(split, posed, changes) if one.keyword not in SCOPES]
    if _is_only_sections(split, changes):
        sent = [one for one in sent if one.words not in as_given]
    names = {name for one in sent for name in one.short_names}
    merged = _with_commands(given, _commands(split, posed, earlier), of_task)
    work = [one for one in merged if one.words not in as_given and one.short_names and not one.short_names & names]
    if not sent or (not work and names & of_task):
        return changes
    return "\n\n".join(command.passage.text.strip("\n") for command in _with_commands(merged, sent, of_task))


def _commands(split: Split, posed: str, text: str) -> list[Command]:
    """Return the commands of a text. Sections that are sent alone are first set in the task's file."""
    if _is_only_sections(split, text):
        sections = {name: piece for name, piece in source.split_sections(Passage(text)) if name}
        text = "".join(sections.get(name, piece).text for name, piece in source.split_sections(Passage(posed)))
    return split(Passage(source.MARKER.sub("", text)))


def _is_only_sections(split: Split, text: str) -> bool:
    pieces = list(source.split_sections(Passage(text)))
    return len(pieces) > 1 and not any(one.names for name, piece in pieces if not name for one in split(piece))


def _with_commands(commands: list[Command], sent: list[Command], of_task: set[str]) -> list[Command]:
    """Return the commands with each that was sent in its namesake's place. A new one goes before what follows it."""
    merged, waiting = list(commands), list[Command]()
    for command in sent:
        if command.keyword in SCOPES or (not command.names and any(command.words == one.words for one in merged)):
            continue
        place = next((at for at, one in enumerate(merged) if one.short_names & command.short_names), None)
        if command.keyword == "import":
            merged.insert(0, command)
        elif place is None:
            waiting.append(command)
        else:
            merged[place : place + 1], waiting = [*waiting, command], []
    users = (at for at, one in enumerate(merged) if any(map(one.mentions, waiting)))
    last = max((at for at, one in enumerate(merged) if one.short_names & of_task), default=len(merged))
    place = next(users, last)
    return [*merged[:place], *waiting, *merged[place:]]
