"""What a limit on virtual memory (`ulimit -v`) means for the verifiers, which reserve far more than they use."""

import ctypes
import resource
import sys

LEAST = 4 * 10**9
"""With less, .NET or Lean may not start."""
ENOUGH = 8 * 10**9
"""With less, a worker may run out before it meets the pool's own cap on memory."""
M_ARENA_MAX = -8


def limit() -> int | None:
    """Return the limit in bytes, or None if there is none."""
    soft, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if soft == resource.RLIM_INFINITY else soft


def thrifty_settings() -> dict[str, str]:
    """Return the environment for a new process. Left alone, glibc reserves 64 MB for each thread's allocations."""
    return {"MALLOC_ARENA_MAX": "2"} if limit() else {}


def be_thrifty() -> None:
    """Do for this process what `thrifty_settings` does for a new one."""
    if limit() and sys.platform == "linux":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)


def is_tight() -> bool:
    return (limit() or ENOUGH) < ENOUGH


def advice() -> str:
    """Return a sentence for a message, with a space before it, if the limit may be why a tool failed."""
    if not is_tight():
        return ""
    return (
        f" `ulimit -v` allows {(limit() or 0) / 1e9:.1f} GB of virtual memory. A verifier needs {LEAST / 1e9:g} GB to "
        f"start, and {ENOUGH / 1e9:g} GB for every reply to get its verdict."
    )
