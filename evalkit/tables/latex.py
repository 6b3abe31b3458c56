"""Set a table of text in LaTeX, with no package but booktabs. Whatever a cell holds stays text."""

import re
from collections.abc import Callable
from functools import partial
from itertools import groupby
from textwrap import wrap

type Rows = list[list[str]]
"""The headings, and then each row."""
type Cell = list[str]
"""The lines of one cell."""
type Layout = list[list[Cell]]

ESCAPES = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # At the start of a row, these would be read as options of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
PAGE_LETTERS = 68
"""The width of the class `article`, which is narrower than most journals' pages."""
GAP_LETTERS = 2.4
"""Between two columns."""
SMALLER = r"\footnotesize\setlength{\tabcolsep}{3pt}"
SMALLER_LETTER, SMALLER_GAP_LETTERS = 0.86, 1.2
BEFORE_BRACKET = r" (?=[(\[])"
NARROW_COLUMNS = (24, 20, 16, 12, 9)
"""The widths to which names are broken, if nothing else is enough."""


def tabular(rows: Rows, numeric: list[bool]) -> str:
    """Return the table with one line to a row. `numeric` says which columns are aligned on the right."""
    heading, *body = (" & ".join(map(_escape, row)) for row in rows)
    return _framed(heading, body, numeric)


def tabular_for_a_page(rows: Rows, numeric: list[bool]) -> str:
    """Return the table with its lines broken to fit a page. A first column "Setting" becomes a title over its rows."""
    titles = [""] * (len(rows) - 1)
    if rows[0][:1] == ["Setting"] and len(numeric) > 1:
        titles, rows, numeric = [row[0] for row in rows[1:]], [row[1:] for row in rows], numeric[1:]
    layout, is_smaller = _fit_to_page(rows)
    lines = []
    for title, group in groupby(zip(titles, layout[1:], strict=True), key=lambda pair: pair[0]):
        if title:
            lines.append(rf"\addlinespace\multicolumn{{{len(numeric)}}}{{l}}{{\emph{{{_escape(title)}}}}}")
        lines += [_stacked(row, numeric, "t") for _, row in group]
    table = _framed(_stacked(layout[0], numeric, "b"), lines, numeric)
    return f"{{{SMALLER}%\n{table.rstrip()}}}\n" if is_smaller else table


def _fit_to_page(rows: Rows) -> tuple[Layout, bool]:
    """Return the best layout that fits, or else the narrowest, and whether it needs smaller type."""
    gentle = [
        [[[text] for text in row] for row in rows],
        _laid_out(rows, lambda text: [text]),
        _laid_out(rows, partial(re.split, r" (?=\()")),
        _laid_out(rows, partial(re.split, BEFORE_BRACKET)),
    ]
    narrow = [_laid_out(rows, partial(_broken, width=width)) for width in NARROW_COLUMNS]
    choices = [(layout, False) for layout in gentle] + [(layout, True) for layout in (*gentle, *narrow)]
    return next((choice for choice in choices if _fits(*choice)), choices[-1])


def _fits(layout: Layout, is_smaller: bool) -> bool:
    letter, gap = (SMALLER_LETTER, SMALLER_GAP_LETTERS) if is_smaller else (1, GAP_LETTERS)
    return sum(_width(column) * letter + gap for column in zip(*layout, strict=True)) <= PAGE_LETTERS


def _laid_out(rows: Rows, lines_of: Callable[[str], Cell]) -> Layout:
    """Break each cell into lines, and wrap each heading to the width of its column."""
    body = [[lines_of(text) for text in row] for row in rows[1:]]
    widths = [_width(column) for column in zip(*body, strict=True)] or [1] * len(rows[0])
    return [[_wrapped(text, width) for text, width in zip(rows[0], widths, strict=True)], *body]


def _broken(text: str, width: int) -> Cell:
    """Break before a bracket, and where a line is full after a space or a mark inside a name."""
    lines = []
    for part in re.split(BEFORE_BRACKET, text):
        lines.append("")
        for word in re.split(r"(?<= )|(?<=\w[-_/:])", part):
            if lines[-1] and len(lines[-1] + word.rstrip()) > width:
                lines.append("")
            lines[-1] += word
    return [line.rstrip() for line in lines]


def _wrapped(heading: str, width: int) -> Cell:
    name, bracket, note = heading.partition(" [")
    return wrap(name, max(width, 1), break_long_words=False) + ([f"[{note}"] if bracket else [])


def _width(column: tuple[Cell, ...]) -> int:
    """Count in letters, where a capital is half as wide again."""
    return max((len(line) + sum(map(str.isupper, line)) // 2 for cell in column for line in cell), default=0)


def _stacked(row: list[Cell], numeric: list[bool], anchor: str) -> str:
    """Return a row whose cells line up at their top or bottom lines, for the `anchor` "t" or "b"."""
    cells = []
    for lines, is_number in zip(row, numeric, strict=True):
        text = r"\\".join(_with_signs(_escape(line), is_number=is_number) for line in lines)
        begin = rf"\begin{{tabular}}[{anchor}]{{@{{}}{'r' if is_number else 'l'}@{{}}}}"
        cells.append(begin + text + r"\end{tabular}" if len(lines) > 1 else text)
    return " & ".join(cells)


def _with_signs(text: str, *, is_number: bool) -> str:
    """Set a minus sign and infinity as such."""
    if is_number and text in ("inf", "-inf"):
        return f"${text.removesuffix('inf')}\\infty$"
    return re.sub(r"(?:^|(?<=, )|(?<=\[\}))-(?=\d)", "$-$", text)


def _framed(heading: str, body: list[str], numeric: list[bool]) -> str:
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    first, *rest = (line + r" \\" for line in (heading, *body))
    return "\n".join([begin, r"\toprule", first, r"\midrule", *rest, r"\bottomrule", r"\end{tabular}", ""])


def _escape(text: str) -> str:
    # LaTeX would join two of these characters into a dash or a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", "".join(ESCAPES.get(char, char) for char in text))
