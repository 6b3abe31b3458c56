"""The command line: a thin shell over the functions that the notebooks call."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NoReturn

from evalkit.cli.parser import parser
from evalkit.errors import InputError, ToolchainError
from evalkit.notices import printable
from evalkit.workers import confinement


def execute(arguments: Sequence[str]) -> int:
    """Run one command. Bad input is one message and status 2."""
    options, unknown = parser().parse_known_args(arguments)
    if unknown:
        options.refuse(f"unrecognized arguments: {' '.join(unknown)}")
    from evalkit.cli import commands  # noqa: PLC0415

    try:
        with confinement.opting_out() if options.no_sandbox else nullcontext():
            status: int = getattr(commands, options.command)(options)
    except (InputError, ToolchainError) as error:
        print(printable(f"evalkit: {error}"), file=sys.stderr)
        return 2
    return status


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        advice = printable(str(interrupt)) or "Run the same command again to resume."
        print(f"evalkit: interrupted. {advice}", file=sys.stderr)
        status = 130
    except BrokenPipeError:
        status = 141
    # After an error, threads may still be waiting on verifications that nobody wants. Workers end with this process.
    if status > 1:
        os._exit(status)
    sys.exit(status)
