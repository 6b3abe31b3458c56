"""Time a piece of work, and print a measurement beside its target."""

import time
from collections.abc import Callable


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def show(work: str, measured: str, reached: bool) -> None:
    print(f"{'met   ' if reached else 'MISSED'} {work}: {measured}", flush=True)


def show_ratio(work: str, ours: float, baseline: str, theirs: float, target: float) -> None:
    """Print the seconds for one reply, ours and the baseline's, and how many times as fast we are."""
    measured = f"{ours:.3f} s each; {baseline} {theirs:.3f} s; {theirs / ours:.2f}x of {target:g}x"
    show(work, measured, theirs / ours >= target)


def skip(work: str, reason: str) -> None:
    print(f"skipped {work}: {reason}", flush=True)
