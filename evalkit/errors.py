"""The ways that evalkit refuses to go on. Each message names the thing, the cause and the way out."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral, Real

PAPERMILL_LISTS = "With papermill, pass lists with -y or -f, not -p."
MAX_NAMED = 12
"""How many items of a list a message names."""


class ShownAsMessage:
    """An exception that Jupyter shows as its message alone."""

    def _render_traceback_(self) -> list[str]:
        # Jupyter would obey an escape sequence in a name that the message quotes.
        return [f"{type(self).__name__}: {self}".replace("\x1b", "\\x1b")]


class Interrupted(ShownAsMessage, KeyboardInterrupt):
    """An interrupt, with what had been stored by then."""


class InputError(ShownAsMessage, ValueError):
    """Something that the user supplied cannot be used."""


class ToolchainError(ShownAsMessage, RuntimeError):
    """A verifier is missing, of the wrong version, or will not start."""


class ToolLostError(ToolchainError):
    """A tool ended without an answer. A worker that raises this is replaced, with all that it remembers."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """Return the sentence that follows "no such name": the likeliest meaning, or else the choices."""
    known = list(choices)
    likely = [choice for choice in known if name and choice.startswith(name + "_")]
    likely += get_close_matches(name, known, n=1)
    return f'Did you mean "{likely[0]}"?' if likely else f"Choose from: {some_of(known)}."


def counted(count: int, noun: str) -> str:
    """Return "1 task" or "2 tasks"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some_of(names: Sequence[str]) -> str:
    """Join the first few names, and count the rest."""
    first, rest = ", ".join(names[:MAX_NAMED]), names[MAX_NAMED:]
    return f"{first} and {len(rest)} more" if rest else first


def require_positive(kind: type = int, /, **values: object) -> None:
    """Raise InputError unless every value is a finite number above 0.

    Args:
        kind: `int` for whole numbers, or `float` for any.
        **values: The numbers, each under the name that the message should give it.
    """
    wanted = "a positive whole number" if kind is int else "a positive number"
    for name, value in values.items():
        is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
        if not (is_number and 0 < float(str(value)) < math.inf):
            raise InputError(f"{name} must be {wanted}, not {value!r}.")


def require_list[T](name: str, values: Iterable[T]) -> list[T]:
    """Return an argument as a list that is not empty. A string is refused: `papermill -p` makes one of a list."""
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not {values!r}. {PAPERMILL_LISTS}")
    if not (items := list(values)):
        raise InputError(f"{name} is empty.")
    return items


def require_names(name: str, values: Iterable[str]) -> list[str]:
    """Return an argument as a list of names. YAML reads 007 as 7 and 010 as 8, so a number cannot be taken for one."""
    for item in (items := require_list(name, values)):
        if not isinstance(item, str):
            raise InputError(f'{name} holds {item!r}, which is not text. In YAML, put a name such as "007" in quotes.')
    return items
