"""Time the explorer on a large run. Its rows are SCRIPTED: made up in the run format, asked of no model, not graded."""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice, product
from pathlib import Path

import psutil

from evalkit import Category, Diagnostic, Task, Verdict
from evalkit.explorer import changed_verdicts
from evalkit.explorer.widget import Explorer
from evalkit.files import BUNDLED, read_text
from evalkit.store.contents import Contents
from evalkit.store.rows import Key
from evalkit.store.writer import writing

CATEGORIES = [Category.FULL_SUCCESS, Category.POSTCONDITION_FAIL, Category.ASSERTION_FAIL, Category.TIMEOUT]


def scripted_run(folder: Path, rows: int, seed: int = 0) -> Path:
    """Five models, two prompts and ten samples on as many tasks as it takes, with texts of a real task's size."""
    source, draw = read_text(BUNDLED / "solutions/core/p6_max_profit.dfy"), random.Random(seed)
    text = "".join(line for line in source.splitlines(keepends=True) if "invariant" not in line)
    tasks = [Task(name=f"task{at}", text=text, source=source, suite="scripted") for at in range(-(-rows // 100))]
    messages = [{"role": "user", "content": read_text(BUNDLED / "solutions/core/suite.toml")[:1000] + text}]
    reply = {"text": f"```dafny\n{source}```", "reasoning": "Let me think. " * 100, "messages": messages}
    note = Diagnostic(kind="NOTE", message="a scripted diagnostic", line=9, reply_line=10)
    with writing(Contents(folder)) as writer:
        writer.write_header({"suite": "scripted", "job": "proof", "strip": "nothing"}, {}, {})
        writer.write_tasks(tasks)
        for task, model, prompt, sample in islice(product(tasks, "ABCDE", ("base", "fewshot"), range(10)), rows):
            key = Key(task.name, f"scripted {model}", prompt, sample)
            writer.append("replies.jsonl", {**key.fields(), **reply})
            writer.add_verdict(
                key, task, Verdict(category=draw.choice(CATEGORIES), diagnostics=(note,), program=source)
            )
    return folder


def report(what: str, actions: Iterable[Callable[[], object]]) -> None:
    """Processor time, which other work on the machine hardly changes."""
    times = []
    for action in actions:
        start = time.process_time()
        action()
        times.append(1000 * (time.process_time() - start))
    print(f"{what}: median {statistics.median(times):,.0f} ms, at most {max(times):,.0f} ms (n = {len(times)})")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.explorer", description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as scratch:
        run = scripted_run(Path(scratch, "before"), rows)
        print(f"{rows:,} scripted rows, in {sum(path.stat().st_size for path in run.iterdir()) / 1e6:,.0f} MB")
        opened: list[Explorer] = []
        report("Opening", [lambda: opened.append(Explorer(run))])
        print(f"Memory: {psutil.Process().memory_info().rss / 1e6:,.0f} MB")
        (explorer,) = opened
        pages = range(explorer.page.max, 0, -max(1, explorer.page.max // 20))
        report("Turning a page", [partial(setattr, explorer.page, "value", page) for page in pages])
        choices = [row for _, row in explorer.choice.options[1:]]
        report("Showing a sample", [partial(setattr, explorer.choice, "value", row) for row in choices])
        filters = [control for control in explorer.filters.values() if hasattr(control, "options")]
        moves = [(control, value) for control in filters for _, value in reversed(control.options[:6])]
        report("Moving a filter", [partial(setattr, control, "value", value) for control, value in moves])
        report("changed_verdicts", [partial(changed_verdicts, run, scripted_run(Path(scratch, "after"), rows, seed=1))])


if __name__ == "__main__":
    main()
