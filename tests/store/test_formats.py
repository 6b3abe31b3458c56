"""Format 2 holds each message once and ties each verdict to its reply. Format 1 opens whole, and resumes."""

import json
import shutil
from importlib.metadata import version

import pytest
from conftest import ROOT, SHARED
from loopback import Answer, rows

from evalkit import Model, Run, changed_verdicts, rescore, run
from evalkit.cli.report import report
from evalkit.store.index import Index

FIXTURES = ROOT / "tests/fixtures"
SHARED_RUNS = ["frontier_dafny", "frontier_long_a", "frontier_long_b", "frontier_verina_proof", "frontier_verina_spec"]


def remove_line(path, word):
    path.write_text("".join(line for line in path.read_text().splitlines(keepends=True) if word not in line))


def test_each_message_is_stored_once_and_comes_back_as_it_was_sent(server, go):
    server.respond = lambda body: Answer(f"reply number {len(server.calls)}.")
    done = go("openai:m", k=2, turns=6, concurrency=1)
    stored = "".join((done.folder / name).read_text() for name in ("replies.jsonl", "openings.jsonl", "calls.jsonl"))
    assert (stored.count("method Max"), stored.count("reply number 1.")) == (1, 1)
    assert done.replies()["messages"].tolist() == [call.body["messages"] for call in server.calls]


@pytest.mark.parametrize("has_hashes", [True, False], ids=["format 2", "format 1"])
def test_a_new_reply_never_gets_the_verdict_of_one_that_was_removed(server, go, core, jsonl, has_hashes):
    server.script.append(Answer(core["p2_max"].source))
    folder = go("openai:m").folder
    if not has_hashes:
        (row,) = rows(folder, "verdicts.jsonl")
        jsonl(folder / "verdicts.jsonl", [{name: row[name] for name in row if name != "reply_hashes"}])
    remove_line(folder / "replies.jsonl", "invariant")
    done = go("openai:m", turns=2)
    assert (done.verdicts()["passed"].tolist(), len(server.calls)) == ([False, False], 3)


def test_the_turns_after_a_removed_reply_are_set_aside(server, go):
    server.script.extend(Answer(text) for text in ("first", "second", "third"))
    folder = go("openai:m", turns=3).folder
    remove_line(folder / "replies.jsonl", "second")
    assert len(Run(folder).replies()) == 2
    assert go("openai:m").replies()["text"].tolist() == ["first", "No idea.", "No idea."]
    assert [one["content"] for one in server.calls[-1].body["messages"][1::2]] == ["first", "No idea."]
    assert Run(folder / "replaced/1").replies()["text"].tolist() == ["third"]


def test_an_edited_reply_is_graded_again_for_free(server, go, core, jsonl):
    server.script.append(Answer(core["p2_max"].source))
    folder = go("openai:m").folder
    jsonl(folder / "replies.jsonl", [rows(folder, "replies.jsonl")[0] | {"text": "no idea"}])
    assert (go("openai:m").verdicts()["passed"].tolist(), len(server.calls)) == ([False], 1)


def test_repair_goes_on_with_its_task_though_the_opening_was_removed(server, go):
    (go("openai:m").folder / "openings.jsonl").write_text("")
    go("openai:m", turns=2)
    assert server.calls[1].body["messages"][0] == server.calls[0].body["messages"][0]


def test_a_format_1_run_resumes_and_each_verdict_keeps_its_version(tmp_path):
    folder = shutil.copytree(FIXTURES / "format1", tmp_path / "run")
    before, asked = (folder / "replies.jsonl").read_bytes(), []
    remove_line(folder / "replies.jsonl", '"turn": 1')
    for _ in range(2):
        done = run(models=[Model(lambda messages: asked.append(messages) or "No.", "scripted")], out=folder)
    assert (
        asked[0][:2] == json.loads(next(line for line in before.splitlines() if b'"turn": 1' in line))["messages"][:2]
    )
    header = json.loads((folder / "run.json").read_text())
    assert (header["format"], header["evalkit"]) == (2, "0.1.0")
    assert done.verdicts().query("model == 'scripted'")["evalkit"].tolist()[:2] == ["0.1.0", version("evalkit")]
    assert rows(folder, "verdicts.jsonl")[-1]["toolchain"]["dafny"] == "4.11.0"
    assert f"made by evalkit 0.1.0 and {version('evalkit')}" in report([folder], ["model"])


@pytest.mark.parametrize(
    "folder",
    [*sorted(FIXTURES.glob("format*")), *(SHARED.parent / "runs" / name for name in SHARED_RUNS)],
    ids=lambda path: path.name,
)
def test_a_stored_run_opens_and_reports_with_nothing_lost(folder):
    if not folder.exists():
        pytest.skip("needs ../shared/runs")
    stored = Run(folder)
    for written, read in zip(rows(folder, "replies.jsonl"), stored.replies().to_dict("records"), strict=True):
        kept = {name: value for name, value in written.items() if name not in ("opening", "follows", "added", "call")}
        assert {name: read[name] for name in kept} == kept
    assert len(stored.verdicts()) == len(rows(folder, "verdicts.jsonl"))
    assert "Wilson" in report([folder], ["model"])


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_rescoring_keeps_every_message(tmp_path, name):
    stored = Run(FIXTURES / name)
    again = rescore(stored, out=tmp_path)
    assert (again.replies().equals(stored.replies()), changed_verdicts(stored, again).empty) == (True, True)


def test_fields_of_a_later_release_are_passed_over(server, go, jsonl):
    folder, more = go("openai:m", turns=2).folder, {"from_the_future": {"x": 1}}
    for name in ("replies", "verdicts", "tasks", "openings", "calls"):
        lines = [row | more for row in rows(folder, f"{name}.jsonl")]
        for row in lines:
            for diagnostic in row.get("diagnostics", ()):
                diagnostic.update(more)
        jsonl(folder / f"{name}.jsonl", lines)
    header = json.loads((folder / "run.json").read_text())
    for part in (header, header["parameters"], header["parameters"]["models"]["openai:m"]):
        part.update(more)
    (folder / "run.json").write_text(json.dumps(header))
    assert Run(folder).verdict("p2_max", "openai:m", "base").diagnostics
    assert len(run(out=folder, turns=3).verdicts()) == len(server.calls) == 3


def test_one_verdict_is_read_without_the_rest_and_is_never_out_of_date(go, monkeypatch):
    scans, scan = [], Index._scan
    monkeypatch.setattr(Index, "_scan", lambda index: scans.append(index) or scan(index))
    done = go("none", k=5)
    assert ([done.verdict("p2_max", "none", "base", at).passed for at in range(5)], len(scans)) == ([False] * 5, 1)
    go("oracle")
    assert done.verdict("p2_max", "oracle", "base").passed


def test_a_stage_that_was_removed_from_a_format_1_run_is_asked_again(tmp_path):
    folder = shutil.copytree(FIXTURES / "format1_dafny_stages", tmp_path / "run")
    count = len(rows(folder, "replies.jsonl"))
    remove_line(folder / "replies.jsonl", '"stage": "proof"')
    assert len(rows(folder, "replies.jsonl")) < count == len(run(out=folder).replies())
