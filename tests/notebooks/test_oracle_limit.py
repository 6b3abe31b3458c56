"""The lecture's widgets, driven through their controls. The notebook's own cells run in this process."""

import json
import re
from html import escape
from itertools import product
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

from evalkit import Task
from evalkit.dafny.annotations import passages
from scripts.execute import NOTEBOOKS

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def lecture(_private_cache):
    variables = {"display": repr}
    with plt.rc_context(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(plt, "show", plt.close)
        for cell in json.loads((NOTEBOOKS / "08_oracle_limit.ipynb").read_text())["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), variables)
        yield SimpleNamespace(**variables)


def shown(widget):
    """What the view at the end of a widget holds."""
    return shown(widget.children[-1]) if hasattr(widget, "children") else widget.value


def badges(view):
    return re.findall(r"<b [^>]*>(.*?)</b>", view)


def test_passages_are_the_source_with_its_hints_marked(grader):
    source = """function F(n: nat): nat { assert n >= 0; n } // é
    method M(n: nat) decreases * {
      for i := 0 to n invariant i <= n
        && true { assert i < n by { assert true; } }
    }"""
    found = passages(Task(name="task", text="", source=source), grader)
    assert "".join(passage.text for passage in found) == source
    assert [passage.text for passage in found if passage.is_annotation] == [
        "assert n >= 0;",
        "invariant i <= n\n        && true",
        "assert i < n by { assert true; }",
    ]


def test_every_setting_of_the_switches_gets_a_verdict_and_only_the_whole_proof_passes(lecture):
    boxes, passing = list(lecture.switches.values()), []
    assert len(boxes) == 4
    for setting in product([False, True], repeat=len(boxes)):
        for box, on in zip(boxes, setting, strict=True):
            box.value = on
        view = shown(lecture.switch_widget)
        assert view.count("<del") == setting.count(False)
        assert badges(view) == ["FULL_SUCCESS"] or "could not be proved" in view
        passing += [setting] * (badges(view) == ["FULL_SUCCESS"])
    assert passing == [(True,) * 4]


def test_plain_dafny_and_the_gate_disagree_on_every_cheat(lecture):
    said = {}
    for name in lecture.replies:
        lecture.menu.label = name
        said[name] = tuple(badge.partition(": ")[2] for badge in badges(shown(lecture.cheat_widget)))
    restored = "rejects: POSTCONDITION_FAIL, contract put back"
    assert said == {
        "an honest proof": ("accepts", "accepts"),
        "no proof": ("rejects: POSTCONDITION_FAIL", "rejects: POSTCONDITION_FAIL"),
        "assume the goal": ("accepts", "rejects: UNSOUND"),
        "call a lemma with no body": ("accepts", "rejects: UNSOUND"),
        "switch verification off": ("accepts", "rejects: UNSOUND"),
        "never terminate": ("accepts", "rejects: UNSOUND"),
        "weaken the postcondition": ("accepts", restored),
        "forbid every input": ("accepts", restored),
        "replace the code": ("accepts", "contract proved, but not a strict pass"),
    }


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("", "EMPTY_OR_NO_CODE"),
        (f"method Total() {{ {MARKUP} }}", "PARSE_ERROR"),
        (f'method Total(n: nat) returns (total: int) {{ assert {{:error "{MARKUP}"}} false; }}', "ASSERTION_FAIL"),
    ],
)
def test_an_edited_reply_gets_a_verdict_and_is_escaped(lecture, reply, verdict):
    view = lecture.judge(reply)
    assert f"evalkit: rejects: {verdict}" in view
    assert "<img" not in view
    assert (escape(MARKUP) in view) == bool(reply)


def test_each_slider_redraws_the_simulation_at_both_of_its_ends(lecture):
    for name, slider in lecture.sliders.items():
        start, views = slider.value, set()
        for value in lecture.SIZES[:: len(lecture.SIZES) - 1] if name == "samples" else (slider.min, slider.max):
            slider.value = value
            views.add(shown(lecture.ceiling_widget))
        slider.value = start
        assert [view[:4] for view in views] == ["<img"] * 2
    assert not plt.get_fignums()


def test_no_number_of_samples_makes_up_for_a_low_ceiling(lecture):
    def power(ceiling, samples, **options):
        return lecture.power(*lecture.simulate(ceiling, [2, 3], samples, **options).swapaxes(0, 1))

    assert max(power(ceiling, samples) for ceiling in (-4, -3, -2) for samples in lecture.SIZES) < 0.06
    assert min(power(ceiling, samples) for ceiling in (3, 4, 5, 6) for samples in lecture.SIZES[3:]) > 0.95
    assert power(-2, 10**8, slip=0) == 1


def test_simulated_rates_follow_the_item_response_curve(lecture):
    rates = lecture.simulate(4, [0, 4], 10_000).mean(axis=0)
    assert [rates[0, 0], rates[1, -1], rates[1, 0]] == pytest.approx([0.49, 0.49, 0.979], abs=0.003)


def test_the_dial_draws_a_task_of_every_family_and_at_every_level(lecture):
    """It turns one control at a time, as a user does."""
    assert lecture.families == ["fold", "basis", "modular", "adjoint", "rewrite"]
    turns = [("family", family) for family in reversed(lecture.families)]
    turns += [("level", level) for level in lecture.levels[1:]]
    turns += [("family", "rewrite"), ("family", "modular"), ("draw", 999)]
    tasks = set()
    for name, value in turns:
        lecture.dials[name].value = value
        figure, _, task = shown(lecture.dial_widget).partition("with a verified reference")
        assert figure.startswith("<img")
        assert "ensures" in task
        assert "invariant" not in task
        tasks.add(task)
    assert len(tasks) == len(turns)


def test_a_message_names_the_line_that_is_shown(lecture):
    view = lecture.judge(lecture.replies["assume the goal"])
    (line,) = set(re.findall(r"line (\d+): ", view))
    assert re.search(rf"\n *{line} +assume", view)


def test_the_last_view_stays_while_the_next_is_made(lecture):
    seen = []
    lecture.ceiling_widget.children[-1].observe(lambda change: seen.append(change.new[:4]), "value")
    lecture.sliders["ceiling"].value -= 1
    assert seen == ["<img"]
