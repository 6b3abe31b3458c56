"""Confine this process with Landlock and a seccomp filter, then become a program. It needs no privilege or namespace.

Landlock decides which files can be opened. The filter refuses every system call that is not listed here, which takes
away the network, other processes, and the ways to change a file that Landlock does not see. With the filter, nothing
relies on more than Landlock's first version, of Linux 5.13. A coding agent needs the network, and gets no filter.

This runs as a script, with nothing but the standard library: `python -IS landlock.py RULES... -- PROGRAM ARGUMENTS...`
"""

import ctypes
import errno
import marshal
import os
import signal
import struct
import sys

# These have the same numbers on every architecture.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS = 36, 38

# Landlock's rights. By version, it knows the first so many.
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = (1 << bit for bit in range(4))
MAKE_CHARACTER_DEVICE, MAKE_BLOCK_DEVICE, TRUNCATE = 1 << 6, 1 << 11, 1 << 14
KNOWN_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15, 5: 15, 6: 15}
SCOPES_SIGNALS_FROM, SIGNAL_SCOPE = 6, 2
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
RIGHTS = {
    "list": READ_DIR,
    "read": EXECUTE | READ_FILE | READ_DIR,
    "write": ~(MAKE_CHARACTER_DEVICE | MAKE_BLOCK_DEVICE),
}
DEVICES = {"/dev/null": "write", "/dev/zero": "read", "/dev/urandom": "read", "/dev/random": "read"}

# A name that this architecture lacks is passed over.
ALLOWED_CALLS = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 ftruncate fsync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 umask
    brk mmap munmap mremap mprotect madvise membarrier
    fork vfork execve wait4 waitid exit exit_group arch_prctl set_tid_address set_robust_list rseq futex sched_yield
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack restart_syscall setitimer getitimer alarm pause
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 nanosleep clock_nanosleep
    getpid getppid gettid getpgrp getuid geteuid getgid getegid getrlimit getrusage times getcpu
    clock_gettime clock_getres gettimeofday time getrandom uname sysinfo
"""
INT = 0xFFFF_FFFF
NEW_NAMESPACE_OR_PARENT = 0x7E02_8080
O_TMPFILE = 0o2000_0000
# Duplicate a descriptor, and get or set its flags. Others could have a signal sent to any process.
FCNTL_COMMANDS = (0, 1, 2, 3, 4, 1030)
# Ask whether it is a terminal, or how much there is to read; set it not to block, or to close at exec.
IOCTL_REQUESTS = (0x5401, 0x541B, 0x5421, 0x5450, 0x5451)
ALLOW, FAIL_WITH, MASKED_EQUAL = 0x7FFF_0000, 0x0005_0000, 7
# Root keeps these two, so that it can still reach a toolchain in another user's folder.
PASS_FOLDERS = 0b110

libc = ctypes.CDLL(None, use_errno=True)


def confine(paths: dict[str, str], library: str | None, version: int, may_signal: bool) -> None:
    """Confine this process, and all that it starts, for good.

    Args:
        paths: What may be done in and below each: one of RIGHTS.
        library: The path or name of libseccomp, or None for no filter.
        version: The newest version of Landlock to use, if the kernel has it.
        may_signal: Whether the filter lets a signal be sent to this process, by itself or by what it starts.
    """
    seccomp = ctypes.CDLL(library) if library else None
    # An orphan stays among this process's descendants, where its time and memory are counted.
    _check("prctl", libc.prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0))
    _check("prctl", libc.prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _restrict_files(paths | DEVICES, version)
    _drop_capabilities()
    if seccomp:
        _restrict_calls(seccomp, may_signal)


def _restrict_files(rights: dict[str, str], most_version: int) -> None:
    version = min(_check("Landlock", _syscall(CREATE_RULESET, None, 0, 1)), most_version)
    known = (1 << KNOWN_RIGHTS[version]) - 1
    handled = struct.pack("QQQ", known, 0, SIGNAL_SCOPE if version >= SCOPES_SIGNALS_FROM else 0)
    ruleset = _check("Landlock", _syscall(CREATE_RULESET, handled, len(handled), 0))
    for path, allowed in rights.items():
        if os.path.exists(path):
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack(
                "=Qi", RIGHTS[allowed] & known & (known if os.path.isdir(path) else FILE_RIGHTS), descriptor
            )
            _check(f"Landlock's rule for {path}", _syscall(ADD_RULE, ruleset, 1, rule, 0))
            os.close(descriptor)
    _check("Landlock", _syscall(RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def _drop_capabilities() -> None:
    """With its capabilities, root could raise its own limits."""
    header, held = ctypes.create_string_buffer(struct.pack("Ii", 0x2008_0522, 0)), ctypes.create_string_buffer(24)
    _check("capget", libc.capget(header, held))
    effective, permitted = struct.unpack_from("II", held)
    _check(
        "capset", libc.capset(header, struct.pack("6I", effective & PASS_FOLDERS, permitted & PASS_FOLDERS, 0, 0, 0, 0))
    )


def _guarded_calls(may_signal: bool) -> list[tuple[str, int, int, int]]:
    """Return each call that is allowed if the argument at a place, under a mask, has a value."""
    guarded = [("kill", 0, INT, os.getpid()), ("tgkill", 0, INT, os.getpid())] if may_signal else []
    guarded += [("prlimit64", 0, INT, 0), ("sched_getaffinity", 0, INT, 0), ("clone", 0, NEW_NAMESPACE_OR_PARENT, 0)]
    guarded += [("fcntl", 1, INT, command) for command in FCNTL_COMMANDS]
    guarded += [("ioctl", 1, INT, request) for request in IOCTL_REQUESTS]
    for name, place in (("open", 1), ("openat", 2)):
        # A file with no name would escape the count of the scratch folder. Before its third version, Landlock let a
        # file be emptied that was opened only for reading.
        guarded += [(name, place, O_TMPFILE | os.O_TRUNC, 0)]
        guarded += [(name, place, O_TMPFILE | os.O_ACCMODE, mode) for mode in (os.O_WRONLY, os.O_RDWR)]
    return guarded


def _restrict_calls(seccomp: ctypes.CDLL, may_signal: bool) -> None:
    seccomp.seccomp_init.restype = ctypes.c_void_p
    # Told that a call does not exist, the C library tries an older one.
    context = ctypes.c_void_p(seccomp.seccomp_init(FAIL_WITH | errno.ENOSYS))
    rules: list[tuple[str, bytes | None]] = [(name, None) for name in ALLOWED_CALLS.split()]
    for name, at, mask, value in _guarded_calls(may_signal):
        rules.append((name, struct.pack("IIQQ", at, MASKED_EQUAL, mask, value)))
    for name, condition in rules:
        if (number := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:
            failure = seccomp.seccomp_rule_add_array(context, ALLOW, number, bool(condition), condition)
            if failure:
                raise OSError(-failure, f"seccomp's rule for {name}: {os.strerror(-failure)}")
    if failure := seccomp.seccomp_load(context):
        raise OSError(-failure, f"seccomp: {os.strerror(-failure)}")


def _syscall(number: int, *arguments: int | bytes | None) -> int:
    result: int = libc.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in (number, *arguments)))
    return result


def _check(what: str, result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


if __name__ == "__main__":
    # JSON's parser would double the time that this takes to start.
    rules, environment = marshal.loads(bytes.fromhex("".join(sys.argv[1 : (end := sys.argv.index("--"))])))
    try:
        confine(*rules)
    except OSError as error:
        sys.exit(error.strerror or str(error))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(sys.argv[end + 1], sys.argv[end + 1 :], os.environ if environment is None else environment)
