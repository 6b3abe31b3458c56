"""Measure how a run folder grows with the turns of repair. The replies are scripted, and never pass."""

import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import evalkit
from evalkit.models.reply import Messages

SAMPLES = 30
PROSE = "Let me think about this. " * 200


class Size(NamedTuple):
    disk: float
    memory: float
    seconds: float


def scripted(messages: Messages) -> evalkit.Reply:
    return evalkit.Reply(f"{len(messages)}. {PROSE}", "end_turn", input_tokens=1000, output_tokens=1000)


def measure(folder: Path, turns: int) -> Size:
    """Return the bytes of a run of so many turns, and the peak memory and least time of a resume that adds one more."""
    model = evalkit.Model(scripted, max_tokens=1000, input_price=1, output_price=1)

    def run_to(limit: int) -> float:
        start = time.process_time()
        evalkit.run(
            "core", [model], problems=["p2_max"], k=SAMPLES, turns=limit, budget=100, out=folder, progress=False
        )
        return time.process_time() - start

    run_to(turns)
    disk = sum(path.stat().st_size for path in folder.iterdir())
    seconds = min(run_to(turns + more) for more in (1, 2, 3))
    tracemalloc.start()
    run_to(turns + 4)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Size(disk, peak, seconds)
