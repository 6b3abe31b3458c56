"""What a confined program can reach, in each way of confining it. Every target is one that the test itself made.

The ways are those that start here, or the one that EVALKIT_SANDBOX names, which then must.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import psutil
import pytest
from conftest import marked

from evalkit import Grader
from evalkit.lean import grade_code
from evalkit.workers import confinement, pool
from evalkit.workers.confinement import SETTING, Bubblewrap, Landlock
from evalkit.workers.sandbox import Sandbox

NAMED = os.environ.get(SETTING, "")
WAYS = [*confinement.candidates(NAMED)]
WAYS += [Landlock(version=1)] if Landlock() in WAYS else []
PIDFD_OPEN = 434
PYTHON = [Path(sys.prefix), Path(sys.base_prefix)]


@pytest.fixture(autouse=True, params=WAYS, ids=lambda way: getattr(way, "program", None) or repr(way))
def way(request, monkeypatch):
    """Workers are told the way by its variable. Landlock's first version is tried only in this process."""
    chosen = request.param
    if not NAMED and (cause := confinement.why_not(chosen)):
        pytest.skip(f"{chosen} does not start here: {cause}")
    if chosen == Landlock(version=1) and {"grader", "ungated"} & {*request.fixturenames}:
        pytest.skip("a worker uses the newest version")
    monkeypatch.setenv(SETTING, chosen.program if isinstance(chosen, Bubblewrap) else "landlock")
    monkeypatch.setattr(confinement, "require", lambda: chosen)
    pool.close()
    yield
    pool.close()


def succeeding(attempts, *readable, enabled=True):
    """Run each line of Python, and return the names of those that raised no OSError."""
    tries = "".join(f"try: {line}; print({name!r})\nexcept OSError: pass\n" for name, line in attempts.items())
    code = "import ctypes, fcntl, os, resource, signal, socket\n" + tries
    finished = Sandbox([*PYTHON, *readable], enabled=enabled).run([sys.executable, "-IS", "-c", code])
    assert finished.status == 0, finished.errors
    return finished.output.split()


def processes_with(word):
    return [one for one in psutil.process_iter(["cmdline"]) if word in (one.info["cmdline"] or ())]


def wait_until(is_done):
    for _ in range(1200):
        if is_done():
            return True
        time.sleep(0.05)
    return False


def test_there_is_no_home_no_key_and_nothing_else_to_write_in(monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    script = f'env; ls "{tmp_path}" && echo listed; for at in "{tmp_path}" .. .; do echo > "$at/x$$" && echo "wrote $at"; done'
    lines = Sandbox().run(["/bin/sh", "-c", script]).output.splitlines()
    assert {line.partition("=")[0] for line in lines} - {"SHLVL", "_"} == {"HOME", "PWD", "TMPDIR", "wrote ."}


@pytest.mark.parametrize("is_readable", [False, True])
def test_a_file_outside_cannot_be_changed_in_any_way(tmp_path, is_readable):
    (path := tmp_path / "kept").write_text("kept")
    before, name = path.stat(), repr(str(path))
    attempts = {
        "read": f"open({name}).read()",
        "list": f"os.listdir({str(tmp_path)!r})",
        "write": f"open({name}, 'a')",
        "empty": f"os.open({name}, os.O_RDONLY | os.O_TRUNC)",
        "truncate": f"os.truncate({name}, 0)",
        "chmod": f"os.chmod({name}, 0o777)",
        "touch": f"os.utime({name}, (0, 0))",
        "label": f"os.setxattr({name}, 'user.x', b'')",
        "link": f"os.link({name}, 'link')",
        "through_a_link": f"os.symlink({name}, 'symlink'); open('symlink', 'a')",
        "move": f"os.rename({name}, 'moved')",
        "remove": f"os.unlink({name})",
    }
    assert succeeding(attempts, *[tmp_path] * is_readable) == ["read", "list"] * is_readable
    assert (path.read_text(), path.stat().st_mode, path.stat().st_mtime) == ("kept", before.st_mode, before.st_mtime)


def test_there_is_no_network_of_any_kind(tmp_path_factory):
    folder, abstract = tmp_path_factory.mktemp("s"), f"\0{uuid4().hex}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(str(folder / "s"), family=socket.AF_UNIX),
        socket.create_server(abstract, family=socket.AF_UNIX),
    ):
        udp.bind(("127.0.0.1", 0))
        attempts = {
            "tcp": f"socket.create_connection({tcp.getsockname()})",
            "udp": f"s = socket.socket(type=socket.SOCK_DGRAM); s.connect({udp.getsockname()}); s.send(b'x'); s.send(b'x')",
            "unix": f"socket.socket(socket.AF_UNIX).connect({str(folder / 's')!r})",
            "abstract": f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
        }
        assert (succeeding(attempts), succeeding(attempts, enabled=False)) == ([], [*attempts])


def test_another_process_cannot_be_signalled_read_or_limited(python):
    pid = python("-c", "input()", stdin=subprocess.PIPE).pid
    attempts = {
        "signal": f"os.kill({pid}, 0)",
        "descriptor": f"os.fstat(ctypes.CDLL(None).syscall({PIDFD_OPEN}, {pid}, 0))",
        "by_a_pipe": f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
        "environment": f"open('/proc/{pid}/environ').read()",
        "command": f"open('/proc/{pid}/cmdline').read()",
        "folder": f"os.readlink('/proc/{pid}/cwd')",
        "limit": f"resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))",
        "priority": f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
    }
    assert (succeeding(attempts), succeeding(attempts, enabled=False)) == ([], [*attempts])


def test_the_limits_cannot_be_raised_and_a_program_may_abort():
    assert Sandbox().run(["/bin/sh", "-c", "ulimit -f unlimited"]).status != 0
    assert Sandbox(PYTHON).run([sys.executable, "-IS", "-c", "import os; os.abort()"]).signal == signal.SIGABRT
    assert Sandbox().run(["/bin/sh", "-c", "while :; do :; done"], cpu_seconds=1).out_of_time


def test_the_scratch_folder_is_bounded_and_vanishes():
    script = "pwd; for n in 1 2 3 4 5 6 7 8; do head -c 50000000 /dev/zero > $n; done"
    finished = Sandbox().run(["/bin/sh", "-c", script])
    assert ("no space left" in finished.ending, Path(finished.output.strip()).exists()) == (True, False)


DAEMON = """
import contextlib, os, sys, time
if not os.fork():
    with contextlib.suppress(OSError):
        os.setsid()
    if not os.fork():
        time.sleep(600)
    os._exit(0)
os.wait()
time.sleep(float(sys.argv[1]))
"""


def test_nothing_is_left_running():
    mark = uuid4().hex
    assert Sandbox(PYTHON).run([sys.executable, "-IS", "-c", DAEMON, "0", mark]).status == 0
    assert wait_until(lambda: not processes_with(mark))


def test_a_daemon_is_counted_and_dies_with_a_worker_that_is_killed(python):
    mark, command = uuid4().hex, [sys.executable, "-IS", "-c", DAEMON, "600"]
    code = f"from evalkit.workers.sandbox import *; Sandbox([*map(Path, {list(map(str, PYTHON))})]).run({[*command, mark]})"
    worker = python("-c", code)
    assert wait_until(lambda: sum(one.info["cmdline"][:3] == command[:3] for one in processes_with(mark)) == 2)
    time.sleep(0.3)
    assert set(processes_with(mark)) <= set(psutil.Process(worker.pid).children(recursive=True))
    worker.kill()
    assert wait_until(lambda: not processes_with(mark))


def evaluating(program):
    """A reply that shows what a program returns, as the message of an error."""
    return marked(proof_aux=f'#eval show IO Unit from do throw (.userError s!"got {{← ({program})}}")', proof="  sorry")


def test_a_reply_reads_and_writes_only_its_scratch_folder(ungated, half, tmp_path):
    (tmp_path / "secret").write_text("kept")
    reading, writing = f'IO.FS.readFile "{tmp_path}/secret"', f'IO.FS.writeFile "{tmp_path}/made" ""'
    told = [
        str(ungated.grade(half("proof"), evaluating(one)).diagnostics[0])
        for one in (reading, writing, 'IO.FS.writeFile "made" ""')
    ]
    assert ["got " in message.partition("\n")[0] for message in told] == [False, False, True]
    assert not (tmp_path / "made").exists()
    unconfined = Grader(sandbox=False, cache=False).grade(half("proof"), evaluating(reading))
    assert "got kept" in str(unconfined.diagnostics[0])


def test_an_endless_test_costs_only_its_own_sample(grader, half, monkeypatch):
    monkeypatch.setattr(grade_code, "TEST_SECONDS", 3)
    endless = marked(code_aux="partial def spin (n : Nat) : Nat := spin n", code="  if n = 2 then spin n else n / 2")
    stuck, fine = Grader(cache=False).grade_all([(half("code"), endless), (half("code"), marked(code="  n / 2"))])
    assert (stuck.category, stuck.backstop, stuck.diagnostics[0].message) == (
        "TIMEOUT",
        "wall",
        "the code does not get through its tests in time",
    )
    assert fine.passed


def test_memory_is_capped(ungated, half, monkeypatch):
    task = half("proof")
    monkeypatch.setattr(pool, "MEMORY_CAP", 1 << 30)
    verdict = ungated.grade(
        task,
        evaluating(
            "do let big ← IO.mkRef (Array.replicate (200000000 + (← IO.rand 0 1)) 1); IO.sleep 60000; Array.size <$> big.get"
        ),
    )
    assert (verdict.category, verdict.backstop) == ("TIMEOUT", "memory")


def test_a_forged_answer_goes_to_the_kernel(ungated, half):
    terms = '[["const",["Evalkit","Goal"],[]],["const",["True","intro"],[]]]'
    declarations = f'[{terms},[[[],"theorem",[["Evalkit","answer"],0],1]]]'.replace('"', '\\"')
    line = f'{{"notes": [], "heartbeats": 1, "declarations": "{declarations}"}}'
    forger = f'#eval show IO Unit from do\n  discard <| (← IO.Process.spawn {{cmd := "/bin/echo", args := #[r##"{line}"##]}}).wait\n  IO.Process.exit 0'
    verdict = ungated.grade(half("proof"), marked(proof_aux=forger, proof="  sorry"))
    assert (verdict.category, verdict.diagnostics[0].message) == (
        "UNSOUND",
        "the kernel does not accept what was compiled: Evalkit.answer",
    )


def test_a_hidden_folder_is_not_readable_inside_one_that_is(tmp_path):
    for name in ("open", "shut", "shut/but"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(f"{name}\n")
    sandbox = Sandbox([tmp_path, tmp_path / "shut/but"], hidden=[tmp_path / "shut"])
    files = [tmp_path / name / "file" for name in ("open", "shut", "shut/but")]
    assert sandbox.run(["/bin/cat", *files]).output.split() == ["open", "shut/but"]


def test_a_worker_that_is_killed_leaves_no_scratch_folder():
    worker = pool.Worker()
    folder = Path(worker.call(120, tempfile.mkdtemp))
    worker.kill()
    assert not folder.exists()
