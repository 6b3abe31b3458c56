"""Grade a frontier model's recorded replies again, beside each task's reference, and write data/frontier.csv."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from evalkit import Grader, rescore
from evalkit.stats import outcomes
from scripts.execute import ROOT

RUNS = ROOT / "data/frontier"


def group_of(tier: str) -> str:
    """A generated task's tier is its level."""
    if not tier.isdecimal():
        return "the hard suite"
    return "generated, levels 4 to 10" if int(tier) <= 10 else f"generated, level {tier}"


def rows_of(folder: Path, scratch: Path) -> pd.DataFrame:
    run = rescore(folder, out=scratch / folder.name, progress=False)
    grader, table = Grader().for_run(run.parameters), outcomes(run.verdicts())
    tasks = [run.tasks[name] for name in table["task"]]
    replies = run.replies().groupby("task")["text"].agg(lambda texts: sum(map(len, texts)))
    columns = {
        "task": table["task"],
        "group": table["tier"].map(group_of),
        "turns": table["turn"] + 1,
        "strict": table["strict"],
        "reply_characters": table["task"].map(replies),
        "resource_count": table["resource_count"],
        "reference_resource_count": [grader.grade_program(task, task.source).resource_count for task in tasks],
    }
    return pd.DataFrame(columns)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        parts = [rows_of(RUNS / name, Path(temporary)) for name in ("short", "long_a", "long_b")]
    pd.concat(parts).to_csv(ROOT / "data/frontier.csv", index=False)
