"""A worker process: call each function that arrives on the connection, and send back what came of it."""

import signal
import sys
from multiprocessing.connection import Connection

from evalkit.errors import InputError, ToolchainError


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send(("returned", function(*arguments)))
        except (InputError, ToolchainError) as error:
            connection.send(("refused", error))
        except Exception as error:  # noqa: BLE001
            connection.send(("crashed", f"{type(error).__name__}: {error}".partition("\n")[0]))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
