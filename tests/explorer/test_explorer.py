"""The widget, driven through its controls. Runs made by `scripted` hold made-up verdicts; the others are graded."""

import json
import shutil
from itertools import pairwise

import pytest
from conftest import ROOT
from pages import HOSTILE, Page

import evalkit
from bench.explorer import scripted_run
from evalkit import Category, InputError, Task, Verdict, changed_verdicts
from evalkit.explorer import widget
from evalkit.explorer.widget import PAGE_SIZE, Explorer
from evalkit.store.contents import Contents
from evalkit.store.rows import Key
from evalkit.store.writer import writing

FORMAT1 = ROOT / "tests/fixtures/format1"
PASS, FAIL = Verdict(category=Category.FULL_SUCCESS), Verdict(category=Category.ASSERTION_FAIL)


def scripted(folder, verdicts, replies=(), job="proof", text="posed"):
    """`verdicts` maps (sample, turn) to a verdict of the model m on the task t."""
    task = Task(name="t", text=text, source="", job=job)
    with writing(Contents(folder)) as writer:
        writer.write_header({"job": job}, {}, {})
        writer.write_tasks([task])
        for place, verdict in verdicts.items():
            writer.add_verdict(Key("t", "m", "p", *place), task, verdict)
        for reply in replies:
            writer.append("replies.jsonl", Key("t", "m", "p", 0).fields() | reply)
    return folder


def choose(explorer, **filters):
    for name, value in filters.items():
        explorer.filters[name].value = value
    return Page(explorer.pane.value)


def test_a_repaired_sample_shows_each_turn():
    explorer = Explorer(FORMAT1)
    first = choose(explorer, model="scripted")
    assert len(explorer.choice.options) == 2
    assert "Prompt" in first.shown
    assert "Feedback" not in first.shown
    failure = "^ POSTCONDITION_FAIL: a postcondition could not be proved on this return path"
    assert first.after("4 {") == failure, "in the reply"
    assert first.shown[len(first.shown) - first.shown[::-1].index("3 {")] == failure, "in the text that was checked"
    second = choose(explorer, category="FULL_SUCCESS")
    assert "7 + invariant i <= n && r == 2 * i" in second.shown
    assert failure not in second.shown
    feedback = "\n".join(second.shown[second.shown.index("Feedback") :])
    assert "could not be proved" in feedback
    assert feedback.count("method Count") == 2, "the prompt and the first reply are not repeated"


def test_a_generation_error_has_no_reply():
    page = choose(Explorer(FORMAT1), model="down")
    assert page.shown[-2:] == ["^ GENERATION_ERROR: ConnectionError: no answer", "There is no reply."]


def test_a_rescored_reply_shows_the_contract_that_it_weakened(tmp_path, core, grader, jsonl):
    clause = next(line.strip() for line in core["p1_abs"].text.splitlines() if "ensures" in line)
    text = f"```dafny\n{core['p1_abs'].text.replace(clause, 'ensures true')}```\nTry it:\n```\ndafny verify\n```"
    replies = jsonl(tmp_path / "replies.jsonl", [{"task": "p1_abs", "text": text}])
    page = choose(Explorer(evalkit.rescore(replies, suite="core", out=tmp_path / "run", grader=grader, progress=False)))
    assert "No prompt was recorded with this reply." in page.shown
    assert page.shown.index(f"- {clause}") > page.shown.index("The reply's code, against the task")
    assert page.after(f"- {clause}").endswith("+ ensures true")


def test_a_models_text_stays_text(tmp_path, grader):
    text = f"{HOSTILE}\ud800"
    model = evalkit.Model(lambda _: evalkit.Reply(text, stop_reason=text, reasoning=text), HOSTILE)
    prompt = tmp_path / "<b>.md"
    prompt.write_text(f"{HOSTILE} {{task}}")
    run = evalkit.run(
        "core", [model], problems=["p1_abs"], prompts=[prompt], out=tmp_path / "<i>", grader=grader, progress=False
    )
    explorer = Explorer(run)
    page = choose(explorer, model=HOSTILE)
    assert (page.text.count(HOSTILE), page.text.count("\\ud800")) == (5, 3)
    for control in (explorer.choice, *explorer.filters.values()):
        json.dumps(control.get_state(), ensure_ascii=False).encode()


def test_stages_relations_and_provers(tmp_path):
    refuted = Verdict(category=Category.SPEC_REFUTED, program="weak", relations={"post_sound": "refuted"})
    good = Verdict(category=Category.FULL_SUCCESS, program="good")
    turns = {
        (0, 0): Verdict(category=refuted.category, stages={"code": good, "spec": refuted}),
        (0, 1): Verdict(category=good.category, stages={"code": good, "spec": good}),
        (1, 0): Verdict(category=Category.GENERATION_ERROR),
        (2, 0): Verdict(category=refuted.category, stages={"code": refuted, "spec": refuted}),
    }
    replies = [{"stage": stage, "text": f"first {stage}"} for stage in ("code", "spec", "post_sound")]
    replies += [
        {"stage": "spec", "turn": 1, "text": "second spec"},
        {"sample": 1, "stage": "code", "text": "paid for"},
        {"sample": 2, "text": "both"},
    ]
    explorer = Explorer(scripted(tmp_path, turns, replies, job="code+spec"))
    page = choose(explorer)
    assert {"post_sound refuted", "1 first spec"} <= set(page.shown)
    order = [
        "1 first code",
        "1 first spec",
        "1 first post_sound",
        "This stage was not asked again.",
        "1 second spec",
        "- weak",
    ]
    assert [line for line in page.lines if line in order] == order
    assert "1 paid for" in choose(explorer, category="GENERATION_ERROR").lines
    choose(explorer, category="")
    explorer.choice.index = 3
    assert choose(explorer).shown.count("1 both") == 2


def test_what_a_stage_was_given_is_not_the_replys_addition(tmp_path):
    given = [{"role": "user", "content": "Prove:\n```\nearlier code\n```"}]
    told = [*given, {"role": "assistant", "content": "proof"}, {"role": "user", "content": "proof"}]
    turns = dict.fromkeys([(0, 0), (0, 1)], Verdict(category=FAIL.category, stages={"proof": FAIL}))
    text = "```\nposed\nearlier code\nproof\n```"
    replies = [
        {"stage": "proof", "turn": turn, "text": text, "messages": sent} for turn, sent in enumerate([given, told])
    ]
    page = choose(Explorer(scripted(tmp_path, turns, replies, job="code+proof")))
    assert [line for line in page.lines if " + " in line] == ["3 + proof"] * 2


def test_a_lean_reply_is_not_said_to_remove_the_rest_of_the_task(tmp_path, grader, jsonl):
    (task,) = evalkit.load_suite("lean", problems=["overlap"], job="code", grader=grader).values()
    text = f"```lean\n{task.text.replace('sorry', 'noSuchName')}```"
    replies = jsonl(tmp_path / "replies.jsonl", [{"task": "overlap", "text": text}])
    page = choose(
        Explorer(
            evalkit.rescore(replies, suite="lean", job="code", out=tmp_path / "run", grader=grader, progress=False)
        )
    )
    assert [line.split(maxsplit=1)[1] for line in page.shown if line.split()[1:2] == ["+"]] == ["+ noSuchName"]
    shown = page.shown[page.shown.index("What was checked") :]
    assert not any(line.startswith("- ") for line in shown)
    (below,) = [after for line, after in pairwise(shown) if line.split()[1:] == ["noSuchName"]]
    assert (below[0], "noSuchName" in below) == ("^", True)


def test_filters_and_pages_reach_every_verdict(tmp_path):
    run = evalkit.Run(scripted_run(tmp_path, 730))
    explorer, verdicts = Explorer(run), run.verdicts()
    labels = []
    for page in range(1, explorer.page.max + 1):
        explorer.page.value = page
        assert len(explorer.choice.options) <= PAGE_SIZE
        labels += [label for label, _ in explorer.choice.options]
    assert len(set(labels)) == 730
    assert choose(explorer).shown[0].startswith("task7 model scripted A · prompt base · sample 0")
    explorer.previous.click()
    assert (explorer.page.value, explorer.choice.label) == (14, labels[699])
    explorer.next.click()
    assert (explorer.page.value, explorer.choice.label) == (15, labels[700])
    explorer.choice.index = 29
    assert (explorer.previous.disabled, explorer.next.disabled) == (False, True)
    wanted = {"category": "TIMEOUT", "prompt": "fewshot", "model": "scripted C", "task": "task3"}
    for name, value in wanted.items():
        verdicts, page = verdicts[verdicts[name] == value], choose(explorer, **{name: value})
        assert f" {len(verdicts)} of 730 verdicts" in explorer.count.value
        assert explorer.page.value == 1
    assert page.shown[0].startswith(f"task3 model scripted C · prompt fewshot · sample {verdicts['sample'].min()}")
    explorer.switches["unpassed"].value = True
    assert choose(explorer, category="FULL_SUCCESS").lines == ["No verdict matches."]
    assert choose(explorer, category="TIMEOUT").lines == page.lines


def test_too_many_tasks_for_a_menu_are_typed(tmp_path, monkeypatch):
    monkeypatch.setattr(widget, "MAX_CHOICES", 5)
    explorer = Explorer(scripted_run(tmp_path, 600))
    assert choose(explorer, task="SK4").shown[0].startswith("task4")
    assert choose(explorer, task="task(").lines == ["No verdict matches."]


def test_a_file_that_is_rewritten_or_in_another_layout_is_still_read(tmp_path):
    run = shutil.copytree(FORMAT1, tmp_path / "run")
    explorer = Explorer(run)
    before = choose(explorer, model="scripted").lines
    choose(explorer, model="down")
    for name in ("verdicts.jsonl", "replies.jsonl"):
        rows = [json.loads(line) for line in (run / name).read_text().splitlines()]
        lines = [json.dumps(row, sort_keys=True) + "\n\n" for row in reversed(rows) if row["model"] != "oracle"]
        (run / name).write_text("".join(lines) + json.dumps(rows[-1])[:-9])
    assert choose(explorer, model="scripted").lines == before
    assert "no longer has a verdict" in choose(explorer, model="oracle").text


def test_bad_input_is_named(tmp_path):
    for runs, message in [
        ((), "name one run folder"),
        (([FORMAT1],), r"explore\(\*folders\)"),
        ((tmp_path,), "no run.json"),
    ]:
        with pytest.raises(InputError, match=message):
            evalkit.explore(*runs)
    assert choose(Explorer(scripted(tmp_path, {}))).lines == ["No verdicts yet."]
    (tmp_path / "replies.jsonl").write_text("\n{oops\n")
    with pytest.raises(InputError, match=r"replies\.jsonl, line 2 is damaged"):
        evalkit.explore(tmp_path)


def test_changed_verdicts(tmp_path):
    rewritten, crashed = Verdict(category=PASS.category, body_changed=True), Verdict(category=Category.VERIFIER_ERROR)
    pairs = [
        (PASS, Verdict(category=PASS.category, resource_count=9), None),
        (FAIL, PASS, ("gained", "category")),
        (PASS, FAIL, ("lost", "category")),
        (PASS, rewritten, ("other", "body_changed")),
        (PASS, crashed, ("other", "category")),
        (Verdict(category=Category.UNTESTED), PASS, ("other", "category")),
        (FAIL, Verdict(category=Category.TIMEOUT), ("other", "category")),
        (FAIL, None, ("removed", "")),
        (None, PASS, ("added", "")),
    ]
    before, after = (
        scripted(tmp_path / str(side), {(at, 0): pair[side] for at, pair in enumerate(pairs) if pair[side]})
        for side in (0, 1)
    )
    changes = changed_verdicts(before, after).set_index("sample")
    assert {row.Index: (row.change, row.fields) for row in changes.itertuples()} == {
        at: pair[2] for at, pair in enumerate(pairs) if pair[2]
    }
    assert changes.loc[1, ["category_before", "category_after"]].tolist() == ["ASSERTION_FAIL", "FULL_SUCCESS"]
    assert changes["category_after"].isna().tolist() == (changes["change"] == "removed").tolist()
    assert not changes["task_changed"].any()
    same = changed_verdicts(before, before)
    assert (len(same), list(same)) == (0, list(changed_verdicts(before, after)))

    explorer = Explorer(before, after, before)
    explorer.switches["changed"].value = True
    assert explorer.matches["sample"].tolist() == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 8]
    assert f"run {after}" in choose(explorer, run=str(after)).shown[0]


def test_a_changed_relation_and_a_changed_task_are_told(tmp_path):
    before, after = (
        scripted(
            tmp_path / status,
            {(0, 0): Verdict(category=PASS.category, relations={"pre_sound": status})},
            job="spec",
            text=status,
        )
        for status in ("might_hold", "holds")
    )
    assert changed_verdicts(before, after)[["change", "fields", "task_changed"]].to_numpy().tolist() == [
        ["other", "pre_sound", True]
    ]


def test_runs_with_nothing_in_common_are_explored_but_not_compared(tmp_path):
    other = scripted(tmp_path, {(0, 0): PASS})
    assert "5 of 5 verdicts" in Explorer(FORMAT1, other).count.value
    with pytest.raises(InputError, match="no task, model, prompt and sample in common"):
        changed_verdicts(FORMAT1, other)
