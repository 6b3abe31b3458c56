"""The driver's processes that keep their libraries imported, each in the sandbox. This runs in a worker.

No reply can affect another's verdict through one. The auditor and the parser run nothing of a reply's. The forker
reads nothing of a reply's: its copy does the work. It has one copy at a time, its folders are emptied after each, and
it is replaced unless that copy is known to have left nothing behind.
"""

import json
import os
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, ClassVar

import psutil

from evalkit.errors import ToolLostError
from evalkit.lean.toolchain import Setup
from evalkit.workers.groups import Group
from evalkit.workers.meter import own_memory
from evalkit.workers.sandbox import Finished, overflow, watching

LEAST_SERVERS, MOST_SERVERS = 3, 8
"""One reply needs one of each kind."""
MOST_BYTES = 1 << 30
"""Those that wait count toward the worker's cap on memory, so the other tasks' servers may not use much of it."""


class Server:
    mode: ClassVar[str]

    def __init__(self, setup: Setup, imports: tuple[str, ...]) -> None:
        folder = Path(tempfile.mkdtemp()).resolve()
        self._group, self._log = Group(scratch=str(folder)), folder / "log"
        self._given, self._scratch = folder / "given", folder / "scratch"
        self._given.mkdir()
        self._scratch.mkdir()
        self._sandbox = setup.sandbox(self._given)
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                self._sandbox.command([setup.driver, self.mode, *imports], scratch=self._scratch),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._scratch,
                env=self._sandbox.environment,
                process_group=self._group.id,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory(self) -> int:
        """Its bytes, counted as the worker's cap counts them."""
        with suppress(psutil.Error):
            return own_memory(psutil.Process(self._process.pid))
        return 0

    def close(self) -> None:
        if not self._group.is_killed:
            self._group.kill()
            self._process.communicate()

    def _send(self, request: bytes) -> IO[bytes]:
        """Send a request, and return the stream on which its answer comes, unless the server has died."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        with suppress(BrokenPipeError):
            self._process.stdin.write(request)
            self._process.stdin.flush()
        return self._process.stdout

    def _ending(self) -> str:
        """Return how the server ended, once it has."""
        return Finished(self._process.wait(), "", self._log.read_text(errors="replace")).ending


class Answerer(Server):
    """A server that answers a line of JSON with another."""

    title: ClassVar[str]

    def ask(self, request: str) -> dict[str, Any]:
        if not (answer := self._send(f"{request}\n".encode()).readline()).endswith(b"\n"):
            raise ToolLostError(f"{self.title} {self._ending()}")
        return dict(json.loads(answer))


class Auditor(Answerer):
    mode, title = "audit", "Lean's kernel, checking what was compiled,"


class Parser(Answerer):
    mode, title = "split", "Lean's parser"


class Forker(Server):
    """The other end of driver/serve.c."""

    mode = "serve"

    def run(self, files: Mapping[str, bytes], cpu_seconds: int, made: str) -> tuple[Finished, bytes]:
        """Have a copy answer the `request` among the files. Return how it finished, and the file `made`, if any."""
        for name, data in files.items():
            (self._given / name).write_bytes(data)
        with ExitStack() as stack:
            # They are open before the copy starts, so it cannot put links in their place.
            output, errors = (
                stack.enter_context((self._scratch / name).open("w+", errors="replace", encoding="utf-8"))
                for name in ("output", "errors")
            )
            with watching(self._scratch, self._group) as overflowed:
                ending = self._await_copy(cpu_seconds)
            if overflowed.is_set():
                self.close()
                return overflow(output.read()), b""
            if ending is None:
                raise ToolLostError(f"Lean {self._ending()}")
            status, has_left_a_process = ending
            finished = Finished(status, output.read(), errors.read())
        if has_left_a_process or not self._sandbox.shields_first_process:
            self._process.kill()
            self._process.wait()
        data = _read_plain_file(self._scratch / made)
        if not (self.alive and _empty(self._given) and _empty(self._scratch)):
            self.close()
        return finished, data

    def _await_copy(self, cpu_seconds: int) -> tuple[int, bool] | None:
        # Other lines are what a library printed as it was imported.
        for line in self._send(struct.pack("I", cpu_seconds)):
            if line.startswith(b"ended "):
                _, status, has_left_a_process = line.split()
                return int(status), has_left_a_process == b"1"
        return None


def _read_plain_file(path: Path) -> bytes:
    """Return a file's bytes, or none if it is missing or is a link. The copy may have left a process to swap it."""
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read() or b""
    return b""


def _empty(folder: Path) -> bool:
    """Remove all that is in a folder, and return whether that could be done."""
    try:
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    except (OSError, RecursionError):
        return False
    return True


_idle: dict[tuple[type[Server], Setup, tuple[str, ...]], Server] = {}


@contextmanager
def server_for[S: Server](kind: type[S], setup: Setup, imports: tuple[str, ...]) -> Iterator[S]:
    """Yield a server that holds these imports. Those used last are kept, and none that was in use at an error."""
    server = _idle.pop((kind, setup, imports), None)
    if server and not server.alive:
        server.close()
    if not (isinstance(server, kind) and server.alive):
        server = kind(setup, imports)
    try:
        yield server
    except BaseException:
        server.close()
        raise
    _idle[kind, setup, imports] = server
    while len(_idle) > MOST_SERVERS or (
        len(_idle) > LEAST_SERVERS and sum(one.memory for one in _idle.values()) > MOST_BYTES
    ):
        _idle.pop(next(iter(_idle))).close()
