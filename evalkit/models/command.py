"""A coding agent as a model: the user's command, in a fresh folder with the task and `./verify`.

Nothing in that folder is trusted. `./verify` only leaves a note there, and evalkit itself reads the task's file and
grades it, then and at the end. So to edit the script, or the specification, gains nothing.
"""

import json
import os
import re
import selectors
import shlex
import stat
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from evalkit.fences import fenced
from evalkit.grading.grader import MAX_REPLY
from evalkit.grading.languages import language_named
from evalkit.models.command_access import access_for
from evalkit.models.endpoint import scrub
from evalkit.models.failures import GenerationError
from evalkit.models.model import Model
from evalkit.models.prices import TOKENS
from evalkit.models.reply import Messages, Reply, Request, verify_messages
from evalkit.task import Task
from evalkit.workers import confinement, supervisor
from evalkit.workers.groups import STARTING

TIME_LIMIT = 1800.0
POLL_SECONDS = 0.05
MAX_OUTPUT = 1 << 20
"""So much of the end of a command's output is kept."""
NOT_STARTED = (126, 127)
"""The shell's statuses for a program that it cannot run or find."""
NOTE = ".verify-"
VERIFY = """#!/bin/sh
# Asks evalkit to grade {file}, and exits 0 if it passes.
cd "$(dirname "$0")" && answer={answers}/$(mktemp {note}XXXXXXXX) || exit 2
until [ -f "$answer" ]; do sleep 0.05; done
cat "$answer"
[ -f "$answer.passed" ]
"""
HOW_TO = """
Here, do not answer in a code block. Edit `{file}` in this folder instead, and run `./verify` to check it: that prints
the verdict and the diagnostics, and exits 0 on a pass. The file is graded as you leave it.
"""
OWN_FILES = ("PROMPT.md", "verify", "usage.json")


class Command:
    """Runs a model's command for each request. It cannot read the folders in `hidden`, unless `confined` is False."""

    def __init__(self, model: Model, hidden: Sequence[Path], *, confined: bool) -> None:
        self.model, self.hidden = model, hidden
        self.way = confinement.require_for_agent() if confined else None
        self.line = re.sub(r"(?<!\S)[\w.-]*[./][\w./-]+(?![^\s;&|)])", _absolute, model._name)
        self.home = TemporaryDirectory(prefix="evalkit-agents-", ignore_cleanup_errors=True)

    def __call__(self, request: Request) -> Reply:
        with (
            TemporaryDirectory(dir=self.home.name, ignore_cleanup_errors=True) as root,
            closing(Workspace(Path(root).resolve(), request)) as space,
        ):
            output = bytearray()
            status = self._run(space, output)
            said = scrub(output.decode(errors="replace"))
            program, usage = space.read(space.file.name), _usage(space.read("usage.json"))
        if status and program == request.task.text and not space.transcript:
            raise GenerationError(
                f"the command ended with status {status}, and did nothing: {said.strip()[-300:]}",
                may_be_billed=status not in NOT_STARTED,
            )
        return Reply(
            fenced(program, request.task.language),
            "time_limit" if status is None else "end_turn",
            steps=len(space.transcript) // 2,
            transcript=[*space.transcript, {"role": "assistant", "content": said}],
            **usage,
        )

    def _run(self, space: "Workspace", output: bytearray) -> int | None:
        """Run the command, and answer its notes. Return its exit status, or None if it was stopped at its limit."""
        access = access_for(
            self.model, self.line, space.writable, space.answers, space.folder, [*self.hidden, Path(self.home.name)]
        )
        command = [*(self.way.command(access) if self.way else ()), "/bin/sh", "-c", self.line]
        environment = (
            os.environ | {"PWD": str(space.folder)} | dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME"), str(space.temporary))
        )
        with STARTING:
            process = subprocess.Popen(
                [sys.executable, "-P", supervisor.__file__, *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,  # A file would be emptied by `> /dev/stderr`.
                stderr=subprocess.STDOUT,
                cwd=space.folder,
                env=environment,
                start_new_session=True,
            )
        assert process.stdin
        assert process.stdout
        # A timer, since this thread may be waiting for a verdict when the time is up.
        timer = threading.Timer(self.model.time_limit or TIME_LIMIT, process.stdin.close)
        timer.daemon = True
        with process:
            timer.start()
            try:
                while process.poll() is None:
                    space.answer_notes()
                    _read_more(process.stdout, output)
                _read_more(process.stdout, output)
                return None if process.stdin.closed else process.returncode
            finally:
                timer.cancel()


def _read_more(pipe: IO[bytes], output: bytearray) -> None:
    """Wait a moment for more output, and keep the end of it all."""
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        output += os.read(pipe.fileno(), MAX_OUTPUT) if selector.select(POLL_SECONDS) else b""
    del output[:-MAX_OUTPUT]


class Workspace:
    """The folders of one sample."""

    def __init__(self, root: Path, request: Request) -> None:
        task, self.verifier = request.task, request.verifier
        self.writable, self.answers = root / "own", root / "answers"
        self.temporary = self.writable / "tmp"
        # A library's path may start with `..`.
        depth = max((Path(path).parts.count("..") for path in task.libraries), default=0)
        self.folder = self.writable.joinpath("work", *["task"] * depth)
        self.file = self.folder / f"task{language_named(task.language).layout.SUFFIX}"
        self.transcript: Messages = []
        for folder in (self.folder, self.temporary, self.answers):
            folder.mkdir(parents=True)
        self._fill(task, request.messages)
        self._descriptor = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        """The command may put a link in the folder's place, so evalkit never again finds it by its path."""

    def close(self) -> None:
        os.close(self._descriptor)

    def read(self, name: str) -> str:
        """Return the text of a file in the folder. A link may lead to the reference, so it counts as empty."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with (
            suppress(OSError),
            open(name, "rb", opener=lambda *_: os.open(name, flags, dir_fd=self._descriptor)) as file,
        ):
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return file.read(4 * MAX_REPLY + 4).decode("utf-8-sig", "replace")
        return ""

    def _take_notes(self) -> Iterator[str]:
        with suppress(OSError):
            for name in sorted(os.listdir(self._descriptor)):  # noqa: PTH208
                if name.startswith(NOTE):
                    os.unlink(name, dir_fd=self._descriptor)
                    yield name

    def _fill(self, task: Task, messages: Messages) -> None:
        prompt = "\n\n".join(message["content"] for message in messages) + "\n" + HOW_TO.format(file=self.file.name)
        script = VERIFY.format(file=self.file.name, answers=shlex.quote(str(self.answers)), note=NOTE)
        for name, text in (task.libraries | {self.file.name: task.text, "PROMPT.md": prompt, "verify": script}).items():
            if (path := (self.folder / name).resolve()).is_relative_to(self.writable):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode(errors="replace"))
        (self.folder / "verify").chmod(0o755)

    def answer_notes(self) -> None:
        for note in self._take_notes():
            program = self.read(self.file.name)
            verdict = self.verifier.check(program)
            report = self.verifier.report(verdict)
            self.transcript += verify_messages(len(self.transcript), program, report)
            if verdict.passed and self.verifier.is_final(verdict):
                (self.answers / f"{note}.passed").touch()
            (self.answers / "draft").write_bytes(f"{report}\n".encode(errors="replace"))
            (self.answers / "draft").replace(self.answers / note)


def _absolute(word: re.Match[str]) -> str:
    """The command starts elsewhere, so a file here that it names gets its whole path."""
    path = Path(word[0])
    is_ours = path.name in OWN_FILES or path.stem == "task"
    return shlex.quote(str(path.absolute())) if path.is_file() and not is_ours else word[0]


def _usage(text: str) -> dict[str, Any]:
    """Return what the command has reported of its tokens and cost."""
    reported = {}
    with suppress(ValueError, TypeError, RecursionError):
        reported = {**json.loads(text)}
    return {name: reported[name] for name in (*TOKENS, "cost") if name in reported}
