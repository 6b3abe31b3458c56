"""The page that `evalkit report --html` writes. It holds no script, loads nothing, and escapes all text."""

from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from evalkit import figures
from evalkit.cli.report_rates import Block
from evalkit.display import printable, render
from evalkit.errors import InputError
from evalkit.explorer.sample import SamplePages
from evalkit.notebook import keep_apart
from evalkit.stats import outcomes, pass_rates
from evalkit.store.rows import Key
from evalkit.store.runs import Run
from evalkit.suites import natural

MOST_CHARACTERS = 20_000_000
"""For all the samples together, so that the page can be mailed and opens at once."""


class Sample(NamedTuple):
    title: str
    has_passed: bool
    page: Markup


class Section(NamedTuple):
    """One suite, job and strip level."""

    title: str
    figure: str
    """A PNG, in base 64."""
    models: list[str]
    scores: dict[str, list[str]]
    """By task, each model's passes and samples."""
    samples: dict[str, list[Sample]]
    left_out: int


def write_page(file: Path, verdicts: pd.DataFrame, findings: list[Block]) -> None:
    """Write the text of the report, and for each setting a figure, a table of tasks and the samples."""
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html replaces the file that it names, so {file} must end in .html.")
    labelled = keep_apart(verdicts, turns=True)
    settings = list(labelled.groupby("setting", sort=False))
    sections = [_section(str(name), rows, MOST_CHARACTERS // len(settings)) for name, rows in settings]
    shown = [one if isinstance(one, str) else [list(one), *one.to_numpy(object)] for one in findings]
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(render("report_page", shown, sections), "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}.") from None


def _section(title: str, verdicts: pd.DataFrame, room: int) -> Section:
    rates = pass_rates(verdicts, ["model"]).sort_values("rate", ascending=False, kind="stable")
    models, tasks = list(rates["model"]), sorted(verdicts["task"].unique(), key=natural)
    cells = pass_rates(verdicts, ["task", "model"])
    counts = {(row.task, row.model): _score(row.passed, row.n, row.undecided) for row in cells.itertuples()}
    scores = {task: [counts.get((task, model), "") for model in models] for task in tasks}
    ended = outcomes(verdicts)
    samples: dict[str, list[Sample]] = {task: [] for task in tasks}
    for task, sample in _samples(ended):
        if (room := room - len(sample.page)) < 0:
            break
        samples[task].append(sample)
    left_out = len(ended) - sum(map(len, samples.values()))
    return Section(title, _figure(rates), models, scores, samples, left_out)


def _score(passed: object, n: object, undecided: object) -> str:
    return f"{passed}/{n}" + (f", {undecided} undecided" if undecided else "")


def _samples(ended: pd.DataFrame) -> Iterator[tuple[str, Sample]]:
    """Yield every sample, with the first of each task and model ahead of any second."""
    pages = {folder: SamplePages(Run(folder)) for folder in ended["run"].unique()}
    ranked = ended.assign(rank=ended.groupby(["task", "model"]).cumcount()).sort_values("rank", kind="stable")
    for row in ranked.to_dict("records"):
        key = Key(row["task"], row["label"], row["prompt"], row["sample"], row["turn"])
        title = f"{row['model']}, prompt {row['prompt']}, sample {row['sample']}: {row['category']}"
        yield row["task"], Sample(title, row["passed"], Markup(pages[row["run"]].html(key)))


def _figure(rates: pd.DataFrame) -> str:
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(8, 1 + 0.55 * len(rates)), layout="constrained")
        axes, colours, markers = figure.subplots(), figures.colours(rates["model"]), figures.markers(rates["model"])
        labels = []
        for place, row in enumerate(rates.to_dict("records")):
            axes.plot([row["low"], row["high"]], [place, place], color=colours[row["model"]], linewidth=2)
            axes.plot(row["rate"], place, markers[row["model"]], color=colours[row["model"]], markersize=8)
            labels.append(f"{fill(printable(row['model']), 40)}\n{_score(row['passed'], row['n'], row['undecided'])}")
        axes.set_yticks(range(len(rates)), labels)
        axes.set(xlim=(-0.03, 1.03), ylim=(len(rates) - 0.5, -0.5))
        axes.set_xlabel("Pass rate, with its Wilson 95% interval over samples")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", color="0.9")
        figure.savefig(picture := BytesIO(), format="png", dpi=200)
    return b64encode(picture.getvalue()).decode()
