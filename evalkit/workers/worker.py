"""A worker process: call each function that arrives on the connection, and send back what came of it."""

import gc
import re
import signal
import sys
from multiprocessing.connection import Connection

from evalkit.errors import InputError, ToolchainError, ToolLostError


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Children inherit this. Z3 would catch the signal even if it were ignored, and say that it ran out of resources.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    # A parse tree is many objects that all stay alive, which Python would search for cycles every 700.
    gc.set_threshold(50_000)
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send(("returned", function(*arguments)))
        except ToolLostError as error:
            connection.send(("crashed", str(error)))
        except (InputError, ToolchainError) as error:
            connection.send(("refused", error))
        except Exception as error:  # noqa: BLE001
            connection.send(("crashed", _summary(error)))


def _summary(error: Exception) -> str:
    """Return an error on one line, without the indented causes and stack that follow in a .NET exception."""
    message = re.split(r"\n +(?:at |--->)", f"{type(error).__name__}: {error}")[0]
    return " ".join(dict.fromkeys(line.strip() for line in message.splitlines()))[:400]


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
