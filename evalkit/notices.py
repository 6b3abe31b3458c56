"""Tell the user what a run is doing, through the `evalkit` logger, in text that a terminal only shows."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TERMINAL_VARIABLE = "EVALKIT_TERMINAL"
"""Under papermill, this names a file whose lines papermill's engine shows in the terminal."""
# What a terminal would obey, or use to reorder a line. Tabs and line feeds are not among them.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return the text with each control character spelt out."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def tell(message: str) -> None:
    """Log a message without tearing the progress bar."""
    from tqdm.auto import tqdm  # noqa: PLC0415  (Workers load this module, and never show a bar.)

    with tqdm.external_write_mode(file=sys.stderr):
        logging.getLogger("evalkit").warning(printable(message))
    tell_terminal(message)


@contextmanager
def silenced() -> Iterator[None]:
    """Log nothing, while something that has been told of already is worked out again."""
    logger = logging.getLogger("evalkit")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def tell_terminal(message: str) -> None:
    """Show a message to whoever started papermill, and sees none of the notebook's output. Elsewhere, do nothing."""
    if path := os.environ.get(TERMINAL_VARIABLE):
        with suppress(OSError), Path(path).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(printable(message) + "\n")
