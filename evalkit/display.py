"""Tasks and verdicts as HTML. Every value passes through one template, which escapes it: text stays text."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evalkit.listing import listing
from evalkit.task import Task
from evalkit.verdict import UNSETTLED, Verdict

# Controls are invisible, directional overrides make code read in another order, and UTF-8 has no lone surrogates.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def task_html(task: Task) -> str:
    """The task as posed, with its libraries and its reference folded away."""
    return render("task_page", task)


def verdict_html(verdict: Verdict) -> str:
    """The outcome, and the text that was verified with each diagnostic on its line."""
    return render("verdict_page", verdict)


def render(macro: str, *arguments: object) -> str:
    """One macro of templates/display.html."""
    return str(getattr(_macros(), macro)(*arguments))


def printable(text: str) -> str:
    """With what cannot be shown written as its escape."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _finalize(value: object) -> object:
    return value if isinstance(value, Markup) else printable(str(value))


@cache
def _macros() -> Any:
    environment = Environment(
        loader=PackageLoader("evalkit"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("display.html", globals={"listing": listing, "UNSETTLED": UNSETTLED}).module
