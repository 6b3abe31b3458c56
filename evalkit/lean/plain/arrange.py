"""Put a reply's declarations where Lean can compile them: each in its hole's namespace, after all that it uses."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evalkit.lean.commands import THEOREMS, Command, needed_helpers, only_if_named
from evalkit.lean.plain.commands import as_named, at_root
from evalkit.lean.source import Passage


class Filling(NamedTuple):
    helpers: list[Command]
    declaration: Command
    keeps_namespaces: bool
    """Its block has namespaces of its own, so its names are whole as they stand."""


def arrange(task: Sequence[Command], chosen: dict[int, Filling], own: Sequence[Command]) -> dict[int, list[Passage]]:
    """Return what takes the place of the task's command at each position. `own` is all that the reply adds."""
    fillings = _with_late_helpers(task, _with_stray_helpers(chosen, own))
    written = {at: _passages(task, at, filling) for at, filling in fillings.items()}
    moved: set[int] = set()
    for at in sorted(fillings, reverse=True):
        if (later := _last_needed(task, at, fillings, moved)) is not None:
            # The theorem that it uses may itself need these helpers, so they stay if they can.
            helpers = fillings[at].helpers
            can_stay = all(one.name and not any(map(one.mentions, task[at:])) for one in helpers)
            staying, moving = (
                (written[at][: len(helpers)], written[at][len(helpers) :]) if can_stay else ([], written[at])
            )
            written[later], written[at] = [*written.get(later, []), *moving], staying
            moved.add(at)
    return written


def _last_needed(task: Sequence[Command], at: int, fillings: Mapping[int, Filling], moved: set[int]) -> int | None:
    """Return the later place to which a filling must move: a theorem that its proof uses is there."""
    declaration = fillings[at].declaration
    later = [other for other in fillings if other > at and task[other].namespace == task[at].namespace]
    # Its own name may end as another's does.
    proof = declaration._replace(masked=declaration.masked[declaration.value_start :])
    used = [other for other in later if task[other].keyword in THEOREMS and proof.mentions(task[other])]
    if declaration.keyword not in THEOREMS or not used:
        return None
    # One that has itself moved is somewhere after its own place.
    return max(used) if moved.isdisjoint(used) else max({*later} - moved)


def _with_late_helpers(task: Sequence[Command], fillings: Mapping[int, Filling]) -> dict[int, Filling]:
    """Hand on to the next hole each helper that speaks of what the task declares later, unless this hole needs it."""
    mended: dict[int, Filling] = {}
    late: list[Command] = []
    for at, filling in sorted(fillings.items()):
        helpers, late = [*late, *filling.helpers], []
        named = only_if_named(one for one in helpers if one.name)
        needed = {one.name for one in needed_helpers(named, [filling.declaration.passage.text])}
        for helper in helpers if at < max(fillings) else ():
            is_spare = helper.keyword in (*THEOREMS, "def", "abbrev") and helper.name not in needed
            if is_spare and any(map(helper.mentions, [*task[at:], *late])):
                late.append(helper)
        mended[at] = filling._replace(helpers=[one for one in helpers if one not in late])
    return mended


def _with_stray_helpers(chosen: dict[int, Filling], own: Sequence[Command]) -> dict[int, Filling]:
    """Give each filling the helpers that it names and lacks: those of other blocks, or that come after it."""
    spare = {one.names[0]: one for one in own if one.names}
    declared: set[str] = set()
    mended = {}
    for at, filling in sorted(chosen.items()):
        # A helper that two blocks give is declared once, before the first hole that has it.
        helpers = [one for one in filling.helpers if declared.isdisjoint(one.names)]
        declared |= {name for one in helpers for name in one.names}
        candidates = only_if_named(one for name, one in spare.items() if name not in declared and one.name)
        users = [one.passage.text for one in (*helpers, filling.declaration)]
        stray = needed_helpers(candidates, users)
        declared |= {name for one in stray for name in one.names}
        mended[at] = filling._replace(helpers=[*stray, *helpers])
    return mended


def _passages(task: Sequence[Command], at: int, filling: Filling) -> list[Passage]:
    """Return a filling as text for the namespace of its hole."""
    here = task[at].namespace
    passages, depth = [], 0
    for helper in filling.helpers:
        keyword = helper.keyword
        depth += (keyword in ("namespace", "section")) - (keyword == "end")
        is_elsewhere = (
            helper.namespace != here
            and not depth
            and (filling.keeps_namespaces or helper.namespace or "." in helper.name)
        )
        passages.append(at_root(helper) if is_elsewhere else helper.passage)
    own, given = filling.declaration, task[at]
    text = at_root(own) if own.names == task[at].names and own.name != given.name else as_named(own, at)
    if given.keyword == "instance" and own.names and not given.names:
        text = own.with_name("")
    has_prefixes = not given.prefixes or " ".join(given.prefixes.split()) in " ".join(own.prefixes.split())
    return [*passages, *([] if has_prefixes else [Passage(given.prefixes)]), text]
