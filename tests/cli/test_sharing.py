"""`evalkit show` and `evalkit report --html`, on scripted replies that Dafny grades."""

import re
from html import unescape
from html.parser import HTMLParser

import pytest

import evalkit
from evalkit.cli import report_page

MARKUP = "<script>x()</script>$\\y$\x1b[2J"


@pytest.fixture(scope="module")
def run(tmp_path_factory, core, grader):
    def learner(messages):
        task = next(task for task in core.values() if task.text in messages[0]["content"])
        return f"{MARKUP}\n--- Verdict\n```dafny\n{task.source if messages[1:] else task.text}```"

    models = [evalkit.Model(learner, MARKUP[:-4]), "none"]
    out = tmp_path_factory.mktemp("sharing") / "run"
    settings = {"problems": ["p2_max", "p3_linear_search"], "k": 2, "turns": 2, "progress": False}
    return evalkit.run("core", models, out=out, grader=grader, **settings).folder


def test_show_prints_each_turn_of_one_sample_of_each_model(cli, run):
    status, shown, _ = cli("show", run, "p2_max", "--model", MARKUP[:-4], "--sample", 1)
    headings = [line for line in shown.splitlines() if line.startswith(("---", "==="))]
    assert (status, headings) == (
        0,
        [
            f"=== p2_max, model {MARKUP[:-4]}, prompt base, sample 1",
            *(f"--- {part}, turn 0" for part in ("Prompt", "Reply", "Verdict")),
            *(f"--- {part}, turn 1" for part in ("Feedback", "Reply", "Verdict")),
        ],
    )
    assert "could not be proved" in shown.partition("--- Verdict, turn 0")[2].partition("--- Feedback")[0]
    assert (shown.rstrip().endswith("FULL_SUCCESS"), "\x1b" in shown, "\\x1b[2J" in shown) == (True, False, True)
    _, shown, _ = cli("show", run, "p2_max")
    assert (shown.count("=== p2_max"), "There are 2 more samples" in shown) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["p2"], 'no task "p2" has a verdict here. Did you mean "p2_max"?'),
        (["p2_max", "--model", "nome"], 'Did you mean "none"?'),
        (["p2_max", "--sample", 7], 'no sample "7"'),
    ],
)
def test_show_names_what_is_not_there(cli, run, arguments, message):
    status, _, errors = cli("show", run, *arguments)
    assert (status, message in errors) == (2, True)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.addresses = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]


def test_the_page_holds_the_report_a_figure_and_every_sample_as_text(cli, run, tmp_path):
    status, printed, _ = cli("report", run, "--html", tmp_path / "new/page.html")
    page = (tmp_path / "new/page.html").read_text()
    tags = Tags(page)
    assert (status, "script" in tags.names, [address[:15] for address in tags.addresses]) == (
        0,
        False,
        ["data:image/png;"],
    )
    words = unescape(re.sub("<[^>]*>", " ", page)).split()
    assert " ".join(printed.partition("\nThe page is in")[0].split()) in " ".join(words)
    assert page.count("<tr><th>p2_max</th><td>2/2</td><td>0/2</td></tr>") == 1
    assert (page.count(", prompt base, sample "), "\x1b" in page, "did not fit" in page) == (8, False, False)


def test_a_long_run_keeps_one_sample_of_each_cell_first_and_says_what_is_left_out(cli, run, tmp_path, monkeypatch):
    cli("report", run, "--html", tmp_path / "page.html")
    monkeypatch.setattr(report_page, "MOST_CHARACTERS", int(0.4 * (tmp_path / "page.html").stat().st_size))
    cli("report", run, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    shown = page.count(", prompt base, sample 0")
    assert (shown > 0, f"{8 - shown} more samples did not fit" in page) == (True, True)


def test_the_page_replaces_no_file_of_another_kind(cli, run):
    before = (run / "replies.jsonl").read_bytes()
    status, _, errors = cli("report", run, "--html", run / "replies.jsonl")
    assert (status, "must end in .html" in errors, (run / "replies.jsonl").read_bytes()) == (2, True, before)
