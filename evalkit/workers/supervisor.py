"""Run a command, and leave nothing of it running: `python supervisor.py COMMAND...`

It ends when the command does, or when its own standard input is closed, as happens if evalkit dies. A coding agent
starts sessions of its own, so a process group would not hold it. On Linux, every orphan becomes our child.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.05


def supervise(command: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    while process.poll() is None and not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
        pass
    while family := psutil.Process().children(recursive=True):
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        process.wait()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    return 128 - process.returncode if process.returncode < 0 else process.returncode


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1:]))
