import csv
from html import unescape
from re import findall

import matplotlib.pyplot as plt
import mistune
import pandas as pd

from evalkit import figures, tables

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"]
MARKUP = ["a|b", "a\\|b", "<b>x</b> &amp;", "[x](y) ![x](y)", "*a* _b_ `c` ~~d~~ $e$", "007", 'a,"b"', "ends in \\"]


def saved(folder, table, suffix):
    tables.save(table, folder / "new", "v1.2")
    return (folder / "new" / f"v1.2.{suffix}").read_bytes().decode()


def test_no_cell_heading_or_label_is_a_formula_and_numbers_stay_numbers(tmp_path):
    texts = FORMULAS + MARKUP + ["a\r=1"]
    table = pd.DataFrame({"=text": texts, "gap": -1 / 3, "n": -2}, index=pd.Index(texts, name="@label"))
    heading, *rows = csv.reader(saved(tmp_path, table, "csv").splitlines(keepends=True))
    assert heading == ["'@label", "'=text", "gap", "n"]
    assert rows == [[f"'{text}" if text in FORMULAS else text] * 2 + [str(-1 / 3), "-2"] for text in texts]


def test_rendered_markdown_shows_the_text_and_no_markup(tmp_path):
    table = pd.DataFrame([[*MARKUP, "two\nlines"]], columns=[*MARKUP, "two\nlines"])
    render = mistune.create_markdown(escape=False, plugins=["table", "strikethrough", "math"])
    shown = findall(r"<t[hd]>(.*)</t[hd]>", render(saved(tmp_path, table, "md")))
    assert not any("<" in cell for cell in shown)
    assert list(map(unescape, shown)) == [*MARKUP, "two lines"] * 2


def test_latex_specials_are_escaped(tmp_path):
    table = pd.DataFrame(
        {"a_b": [r"\input{x} 5% & #1 $^~", "[1] <a|b>", "*x --\n\ny"], "p": [4.39945e-7, None, 1234.56]}
    )
    assert saved(tmp_path, table, "tex").splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b & p \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} 5\% \& \#1 \$\textasciicircum{}\textasciitilde{} & 4.40e-07 \\",
        r"{[}1] \textless{}a\textbar{}b\textgreater{} &  \\",
        r"{*}x -{}- y & 1235 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_empty_and_nested_tables(tmp_path):
    assert saved(tmp_path, pd.DataFrame(columns=["a", "b"]), "csv") == "a,b\r\n"
    nested = pd.DataFrame({"task": ["t"], "n": [1]}).groupby("task").agg({"n": ["sum", "size"]})
    assert saved(tmp_path, nested, "md") == "| task | n sum | n size |\n| --- | ---: | ---: |\n| t | 1 | 1 |\n"


def test_a_figure_is_saved_as_the_same_png_and_pdf_every_time(tmp_path):
    for folder in "ab":
        with plt.rc_context():
            figures.use_style()
            figure, axes = plt.subplots(figsize=(2, 1))
            axes.set_title(r"$\no such math$")
            figures.save(figure, tmp_path / folder, "title")
            plt.close(figure)
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()} for folder in "ab")
    assert (first == second, sorted(first)) == (True, ["title.pdf", "title.png"])
    assert (b"/CIDFontType2" in first["title.pdf"], b"Date" in first["title.pdf"]) == (True, False)


def test_a_table_for_a_paper_has_amounts_with_intervals_and_is_not_written_empty(tmp_path):
    table = pd.DataFrame({"ratio": [1.5, float("inf"), 2], "low": [1.25, 3, None], "high": [2, None, None]})
    tables.save(table, tmp_path, "t", columns=["ratio"])
    assert (tmp_path / "t.tex").read_text().splitlines()[4:7] == [
        r"1.50 {[}1.25, 2.00] \\",
        r"none solved \\",
        r"2.00 \\",
    ]
    tables.save(table[:0], tmp_path, "t", columns=["ratio"])
    assert [path.name for path in tmp_path.glob("t.*")] == ["t.csv"]


def test_a_wide_table_for_a_paper_has_its_settings_as_titles_and_its_lines_broken(tmp_path):
    labels = {"setting": ["s (proof)", "s (proof)", "s_2"], "ahead": "claude-opus-4-5 (within 3 turns)"}
    numbers = {"se": [1.0, float("inf"), -float("inf")], "gap": 0.1, "low": -0.2, "high": 0.3}
    table = pd.DataFrame(labels | {"behind": "gpt-4 (within 3 turns)"} | numbers)
    tables.save(table, tmp_path, "t", columns=["setting", "ahead", "behind", "se", "gap"])
    latex = (tmp_path / "t.tex").read_text()
    assert (latex.count(r"\multicolumn{4}{l}{\emph{s (proof)}}"), latex.count(r"\emph{s\_2}")) == (1, 1)
    assert all(part in latex for part in (r"gpt-4\\(within 3 turns)", r"{[}$-$20.0\%", r"& $\infty$", r"& $-\infty$"))
    assert r"\footnotesize" not in latex
    tables.save(table.assign(behind="Maker/" + "long-name_" * 6), tmp_path, "long", columns=["ahead", "behind", "gap"])
    long = (tmp_path / "long.tex").read_text()
    assert (long.startswith(r"{\footnotesize"), r"Maker/long-name\_long-\\name" in long) == (True, True)
    assert "| s (proof) | claude-opus-4-5 (within 3 turns) |" in (tmp_path / "t.md").read_text()
