"""What the notebooks' figures share: one style, one colour and marker for each model, and one way to save.

Markers tell models apart too, so a figure stays legible in grey. The plotting is in the notebooks.
"""

import json
import math
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from textwrap import fill
from typing import Any
from zlib import crc32

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evalkit.files import PathLike

__all__ = ["colours", "markers", "panels", "publish", "save", "use_style"]

DPI = 300
CAPTION_LETTERS_AN_INCH = 14
TITLE_LETTERS_AN_INCH = 9
# The two lengths have no common factor, so a pair of colour and marker comes round only after 90 models.
COLOURS = ("#e69f00", "#3d9bd1", "#5b2a86", "#009e73", "#555555", "#d55e00", "#cc79a7", "#004c7a", "#8c6d31", "#c2185b")
MARKERS = ("o", "s", "^", "D", "X", "v", "P", "p", "h")
# A label that holds one of these words has that word's place in both lists. Any other is placed by its hash.
FAMILIAR = ("haiku", "sonnet", "opus", "oracle", "none", "search")
STUDY_VARIABLE = "EVALKIT_STUDY_MODELS"
"""A study lists its models in this, as JSON, so that each figure leaves a colour and a marker for all of them."""


def use_style(*, scale: float = 1) -> None:
    """Set the style that all of the figures share. Call it once, before drawing.

    Args:
        scale: For the size of text: 1 suits a paper, and 1.5 a projector.
    """
    settings = {"figure.dpi": 100, "figure.constrained_layout.use": True, "grid.color": "0.9", "text.parse_math": False}
    sns.set_theme(context="notebook", style="whitegrid", font="DejaVu Sans", font_scale=0.9 * scale, rc=settings)


def colours(models: Iterable[str]) -> dict[str, str]:
    """Return the colour of each model, for seaborn's `palette`.

    A model has the same colour in every figure of a study file. Elsewhere it has too, unless another of these models
    claims it first. Labels that differ only in a note, such as "m" and "m (within 3 turns)", share it.

    Args:
        models: The labels of all the models in the figure, in any order. Repeats do no harm.
    """
    return {model: COLOURS[place % len(COLOURS)] for model, place in _assign_places(models).items()}


def markers(models: Iterable[str]) -> dict[str, str]:
    """Return the marker of each model, for seaborn's `markers`. A label with a note gets one of its own.

    Args:
        models: The labels of all the models in the figure: the same that `colours` is given.
    """
    places = _assign_places(models)
    chosen = {model: MARKERS[place % len(MARKERS)] for model, place in places.items() if model == _without_note(model)}
    for label in sorted(places.keys() - chosen.keys()):
        usual = (places[label] + 1 + crc32(label.encode()) % (len(MARKERS) - 1)) % len(MARKERS)
        in_its_colour = [chosen[other] for other in chosen if (places[other] - places[label]) % len(COLOURS) == 0]
        choices = sorted(MARKERS[usual:] + MARKERS[:usual], key=list(chosen.values()).count)
        chosen[label] = min(choices, key=in_its_colour.count)
    return chosen


def panels(titles: Iterable[str], size: tuple[float, float], **options: Any) -> tuple[Figure, dict[str, Axes]]:
    """Return a figure with a panel for each title, up to three to a row, and the panels by their titles.

    Args:
        titles: Repeats do no harm.
        size: Of one panel, in inches.
        **options: For Matplotlib's `subplots`, such as `sharey`.
    """
    names = list(dict.fromkeys(titles))
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    inches = (max(7, size[0] * columns), size[1] * rows + 0.7)
    figure, grid = plt.subplots(rows, columns, figsize=inches, squeeze=False, **options)
    for spare in grid.flat[len(names) :]:
        spare.set_axis_off()
    for name, axes in zip(names, grid.flat, strict=False):
        axes.set_title(fill(name, int(inches[0] / columns * TITLE_LETTERS_AN_INCH)))
    return figure, dict(zip(names, grid.flat, strict=False))


def publish(figure: Figure, folder: PathLike, name: str, title: str, notes: Iterable[str]) -> None:
    """Give a figure its title and caption, save it and show it.

    Args:
        figure: A Matplotlib figure. A panel with a title and nothing in it is marked as empty.
        folder: As for `save`.
        name: As for `save`.
        title: What the figure shows.
        notes: The sentences of its caption.
    """
    for axes in figure.axes:
        if axes.get_title() and not axes.has_data():
            axes.set_axis_off()
            axes.text(0.5, 0.5, "No such samples.", ha="center", transform=axes.transAxes)
    width = int(figure.get_figwidth() * CAPTION_LETTERS_AN_INCH)
    figure.suptitle(fill(title, int(width * 0.7)), fontweight="bold")
    figure.supxlabel(fill(" ".join(filter(None, notes)), width), fontsize=8.5, color="0.25")
    save(figure, folder, name)
    plt.show()


def save(figure: Figure, folder: PathLike, name: str) -> None:
    """Write a figure as a PNG at 300 dpi, and as a PDF. The same figure gives the same bytes.

    Args:
        figure: A Matplotlib figure.
        folder: Where to write. It is made if it is missing.
        name: The name of both files, without a suffix. Files of that name are replaced.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    figure.savefig(Path(folder, f"{name}.png"), dpi=DPI, bbox_inches="tight", metadata={"Software": None})
    # Publishers refuse the default, Type 3 fonts.
    with rc_context({"pdf.fonttype": 42}):
        undated = dict.fromkeys(("Creator", "Producer", "CreationDate"))
        figure.savefig(Path(folder, f"{name}.pdf"), dpi=DPI, bbox_inches="tight", metadata=undated)


def _assign_places(models: Iterable[str]) -> dict[str, int]:
    """Return each model's place in COLOURS and MARKERS: its usual one or, if that is taken, the next that is free."""
    labels = sorted(set(models))
    names = {*map(_without_note, [*labels, *json.loads(os.environ.get(STUDY_VARIABLE, "[]"))])}
    places: dict[str, int] = {}
    for wanted, name in sorted((_usual_place(name), name) for name in names):
        places[name] = next(place for place in count(wanted) if place not in places.values())
    return {label: places[_without_note(label)] for label in labels}


def _without_note(label: str) -> str:
    """Drop a note in brackets, such as `keep_apart` adds."""
    return label.partition(" (")[0]


def _usual_place(name: str) -> int:
    familiar = (place for place, word in enumerate(FAMILIAR) if word in name.lower())
    return next(familiar, len(FAMILIAR) + crc32(name.encode()) % (len(MARKERS) - len(FAMILIAR)))
