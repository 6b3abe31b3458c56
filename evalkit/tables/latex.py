"""Set a table of text in LaTeX, with no package but booktabs. Whatever a cell holds stays text."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from textwrap import wrap

type Rows = list[list[str]]
"""The headings, and then each row."""
type Cell = list[str]
"""The lines of one cell."""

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
"""For a table that no breaking of lines makes narrow enough."""
# The ways to break a cell into lines, from the one that reads best. Each is tried only if the last is too wide.
BREAKS: tuple[Callable[[str], Cell], ...] = (
    lambda text: [text],
    lambda text: re.split(r" (?=\()", text),
    lambda text: re.split(r" (?=[(\[])", text),
    lambda text: [line for part in re.split(r" (?=[(\[])", text) for line in wrap(part, 18, break_long_words=False)],
)


def tabular(rows: Rows, numeric: list[bool]) -> str:
    """Return the table with one line to a row. `numeric` says which columns are aligned on the right."""
    heading, *body = (" & ".join(map(_escape, row)) for row in rows)
    return _framed(heading, body, numeric)


def tabular_for_a_page(rows: Rows, numeric: list[bool]) -> str:
    """Return the table with its lines broken to fit a page. A first column "Setting" becomes a title over its rows."""
    titles = [""] * (len(rows) - 1)
    if rows[0][:1] == ["Setting"] and len(numeric) > 1:
        titles, rows, numeric = [row[0] for row in rows[1:]], [row[1:] for row in rows], numeric[1:]
    layouts = list(_layouts(rows))
    layout, lines = next(filter(_fits, layouts), layouts[-1]), []
    for title, group in groupby(zip(titles, layout[1:], strict=True), key=lambda pair: pair[0]):
        if title:
            lines.append(rf"\addlinespace\multicolumn{{{len(numeric)}}}{{l}}{{\emph{{{_escape(title)}}}}}")
        lines += [_stacked(row, numeric, "t") for _, row in group]
    table = _framed(_stacked(layout[0], numeric, "b"), lines, numeric)
    return table if _fits(layout) else f"{{{SMALLER}%\n{table.rstrip()}}}\n"


def _fits(layout: list[list[Cell]]) -> bool:
    return sum(_width(column) + GAP_LETTERS for column in zip(*layout, strict=True)) <= PAGE_LETTERS


def _layouts(rows: Rows) -> Iterator[list[list[Cell]]]:
    """Yield ever narrower layouts. In all but the first, a heading is wrapped to the width of its column."""
    yield [[[text] for text in row] for row in rows]
    for lines_of in BREAKS:
        body = [[lines_of(text) for text in row] for row in rows[1:]]
        widths = [_width(column) for column in zip(*body, strict=True)] or [1] * len(rows[0])
        yield [[_wrapped(text, width) for text, width in zip(rows[0], widths, strict=True)], *body]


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
