"""Every sentence that a report can print, on folders of scripted verdicts. Real verdicts are in test_commands.py."""

import json
import re

import pytest

from evalkit import Category, Run, Task, Verdict, stats
from evalkit.cli.report import MAX_LISTED, report
from evalkit.notebook import keep_apart
from evalkit.store.contents import Contents
from evalkit.store.rows import Key
from evalkit.store.writer import writing

PASS, FAIL = Verdict(category=Category.FULL_SUCCESS), Verdict(category=Category.ASSERTION_FAIL)
PRICED = {"model": "openai:m", "input_price": 0, "output_price": 10_000}
TRUE = "lemma L(x: int) ensures x + 1 > x {}"


def like(verdict, **fields):
    return Verdict(**vars(verdict) | fields)


@pytest.fixture
def scripted(tmp_path):
    """Write a run of one task. Each model has a list of samples, and each sample a list of verdicts."""

    def write(samples, name="run", task=None, stop="end_turn", outgrown=False, **given):
        task = Task(
            **{"name": "t", "text": TRUE, "source": TRUE, "suite": "s", "job": given.get("job", "proof")} | (task or {})
        )
        parameters = {"command": "run", "suite": "s", "job": "proof", "rlimit": 10**7, "turns": 1}
        parameters |= {"k": max(map(len, samples.values())), "models": dict.fromkeys(samples, PRICED)}
        with writing(Contents(tmp_path / name)) as writer:
            writer.write_header(parameters | {"prompts": {"p": {"template": ""}}} | given, {}, {"z3": "4.16"})
            writer.write_tasks([task])
            for model, conversations in samples.items():
                for sample, verdicts in enumerate(conversations):
                    for turn, verdict in enumerate(verdicts):
                        key = Key(task.name, model, "p", sample, turn)
                        usage = {
                            "stop_reason": "end_turn" if verdict.passed else stop,
                            "input_tokens": 0,
                            "output_tokens": 50,
                        }
                        writer.append("replies.jsonl", reply := key.fields() | {"text": ""} | usage)
                        writer.add_verdict(key, task, verdict, [reply], outgrown=outgrown)
        return tmp_path / name

    return write


def printed(*folders, by=("model",), **options):
    return re.sub(" +", " ", report(folders, by, **options))


@pytest.mark.parametrize(
    ("verdict", "settings", "sentence"),
    [
        (like(FAIL, backstop="wall"), {}, "2 verdicts met the limit on processor time or memory"),
        (like(PASS, calls_spec=True), {"job": "code"}, "In 2 verdicts the code and the contract only restate each other"),
        (like(FAIL, passes_own_tests=True), {"job": "code"}, "2 have code that passes the task's own tests"),
        (PASS, {"job": "code"}, "Code passes on its tests, and need not be proved."),
        (like(PASS, axioms=("A", "B")), {}, "2 of the passes call given axioms: A (2), B (2)."),
        (like(PASS, vacuous=("L",)), {}, "follows from a contradiction (2). Read these:"),
        (PASS, {"task": {"assumptions": ("A",)}}, "hold assumptions, which a pass takes on trust: t."),
        (PASS, {"task": {"holes": ("L",)}}, "1 of the 1 tasks had holes to fill."),
        (like(FAIL, category=Category.DISPROVED), {}, "`--skip false` leaves them out (1): t."),
        (like(FAIL, missing_library="Mathlib"), {}, "2 of the replies were made elsewhere and may have failed only for want of Mathlib"),
        (like(FAIL, category=Category.UNTESTED), {}, "A range counts the undecided (UNTESTED) as failures, then as passes."),
        (FAIL, {}, "No reply passed these (1): t."),
        (FAIL, {"stop": "max_tokens"}, "cut off at the limit on tokens, which may itself make a gap: m 2 of 2 (100%)."),
        (FAIL, {"turns": 4}, "the repair of 2 samples stopped short of its 4 turns"),
        (FAIL, {"turns": 4}, "0/2 0.0% [0.0%, 65.8%] 0/2 0.0% to 100.0% [0.0%, 100.0%]"),
        (FAIL, {"turns": 4}, "A range counts the undecided (unfinished repair)"),
        (FAIL, {"turns": 4, "outgrown": True}, "The repair of 2 samples ended at the context window"),
        (like(PASS, body_changed=True), {"turns": 4, "strict": True}, " 0 0.0% to 100.0% [0.0%, 100.0%] 0\n"),
        (PASS, {"models": {"m": PRICED, "late": PRICED}}, "no verdict yet for 2 of the whole grid's 4 samples, and the rates leave them out. It has none at all of late."),
        (PASS, {"turns": 4}, "first try within 4 turns"),
        (PASS, {}, "pass@k, with intervals over tasks:\n\nmodel k rate\n m 1 100.0% [20.7%, 100.0%]"),
        (like(PASS, stages={"code": PASS, "spec": PASS}), {"job": "code+spec", "turns": 2}, "Of each sample's best turn, within 2 turns:\n\nmodel stage n passed rate\n m code 2 2 100.0%"),
        (like(FAIL, relations={"pre_sound": "holds"}), {"job": "spec"}, "m pre_sound 2 100.0% 100.0%"),
        (PASS, {}, "Suite s, job proof, strip nothing: 1 task\n"),
        (PASS, {}, "they are Wilson's, over samples.\n`--floor` adds what needs no language model.\n`--skip free unsolvable` leaves out"),
    ],
)  # fmt: skip
def test_a_sentence_on_one_run_which_needs_no_verifier(scripted, monkeypatch, verdict, settings, sentence):
    monkeypatch.delattr("evalkit.grading.grader.Grader.__init__")
    monkeypatch.delattr("evalkit.grading.grader.Grader.grade")
    assert sentence in printed(scripted({"m": [[verdict]] * 2}, **settings))


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"turns": 4}, "The runs differ in turns, which may itself make a gap: 1 in a, 4 in b."),
        ({"turns": 4}, "model turns n first try within its turns"),
        (
            {"models": {"m": PRICED | {"temperature": 0}}},
            "The runs give the model m other settings, so it is not one model: temperature.",
        ),
        ({"rlimit": 5}, "The runs differ in rlimit"),
        ({"prompts": {"p": {"template": "other"}}}, "word these prompts differently, which may itself make a gap: p."),
        ({"task": {"text": "other"}}, "tests compare only like versions: t."),
        ({"task": {"name": "u"}}, "Not every model has samples of all 2 tasks: m has 1, n has 1."),
    ],
)
def test_a_sentence_on_two_runs(scripted, settings, sentence):
    assert sentence in printed(scripted({"m": [[PASS]]}, "a"), scripted({"n": [[PASS]]}, "b", **settings))


def test_runs_of_two_toolchains(scripted):
    first, second = scripted({"m": [[PASS]]}, "a"), scripted({"n": [[PASS]]}, "b")
    (first / "run.json").write_text((first / "run.json").read_text().replace("4.16", "4.12"))
    assert "The verdicts were made by z3 4.12 and 4.16." in printed(first, second)


def test_a_rescoring_that_was_cut_short_and_states_no_limit(scripted):
    folder = scripted({"m": [[FAIL, PASS], [PASS]]}, command="rescore")
    header = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(
        json.dumps(header | {"parameters": {"command": "rescore", "job": "proof", "rlimit": 5}})
    )
    lines = (folder / "verdicts.jsonl").read_text().splitlines(keepends=True)
    (folder / "verdicts.jsonl").write_text("".join(lines[:2]))
    assert "grading is unfinished, with 1 of its replies to go" in printed(folder)
    assert "Replies from a file state no limit on turns" in printed(folder)
    (folder / "verdicts.jsonl").write_text("")
    assert printed(folder, skip=["t"]).endswith("There are no verdicts to report.")


def test_only_the_first_vacuous_passes_are_listed(scripted):
    folder = scripted({"m": [[like(PASS, vacuous=("L",))]] * (MAX_LISTED + 1)})
    assert "The column `vacuous` of the verdicts marks the rest." in printed(folder)


def test_the_sentences_that_ask_the_verifier(scripted):
    true, false = (
        scripted({"m": [[FAIL]]}, "a"),
        scripted({"m": [[FAIL]]}, "b", task={"source": "lemma L() ensures false {}"}),
    )
    assert "Unsolved, though the reference verifies (1): t." in printed(true, references=True)
    assert "Not known to be solvable (1): t." in printed(false, references=True)
    floor = printed(true, floor=True)
    assert "The floor: 1 of 1 tasks (100.0%) need no language model.\n\nStrict passes, by the weakest solver" in floor


def test_skip_takes_the_names_of_tasks(scripted, cli):
    folders = [scripted({"m": [[PASS]]}, name, task={"name": name}) for name in ("easy", "hard")]
    out = cli("report", *folders, "--skip", "easy", "--by", "task")[1]
    assert ("1 of 1 tasks are left out (easy)." in out, "1 task\n" in out, "\neasy " in out) == (True, True, False)
    assert 'Did you mean "easy"?' in cli("report", *folders, "--skip", "esay")[2]


def test_rates_by_turn_count_every_sample_at_every_turn(scripted):
    folder = scripted({"m": [[PASS]] * 6 + [[FAIL, PASS]] * 3 + [[FAIL, FAIL, PASS]] * 3}, turns=4)
    out = printed(folder, by=["model", "turn"])
    assert re.findall(r"m (\d) 12 (\d+) ", out) == [("0", "6"), ("1", "9"), ("2", "12"), ("3", "12")]
    assert "A row counts the samples that had passed by that turn." in out
    assert "m 12 6/12 50.0% [25.4%, 74.6%] 12/12 100.0%" in printed(folder)
    assert "model k first try within 4 turns\n m 1 50.0%" in printed(folder)
    assert set(keep_apart(Run(folder).verdicts(), turns=True)["model"]) == {"m (within 4 turns)"}


def test_a_sample_costs_what_all_of_its_turns_do(scripted):
    verdicts = Run(scripted({"repair": [[FAIL, FAIL, PASS]], "once": [[PASS]]}, turns=4)).verdicts()
    for table in (stats.outcomes(verdicts), stats.outcomes(stats.outcomes(verdicts))):
        assert table[["model", "output_tokens", "cost"]].to_numpy().tolist() == [
            ["once", 50, 0.5],
            ["repair", 150, 1.5],
        ]
    verdicts.loc[verdicts["turn"] == 1, "cost"] = None
    assert stats.outcomes(verdicts)["cost"].isna().tolist() == [False, True]


@pytest.mark.parametrize("test", [stats.fisher, stats.paired])
def test_every_comparison_carries_the_share_that_was_cut_off(scripted, test):
    verdicts = Run(scripted({"a": [[FAIL]] * 3 + [[PASS]], "b": [[PASS]] * 4}, stop="length")).verdicts()
    assert test(verdicts)[["behind", "cut_off_ahead", "cut_off_behind"]].to_numpy().tolist() == [["a", 0, 0.75]]


def test_a_replys_escape_codes_are_spelt_out(cli, tmp_path, core):
    (tmp_path / "reply").write_text(
        core["p2_max"].source.replace("var i := 1;", "var i := 1; assert false; // \x1b[2J")
    )
    status, out, _ = cli("check", "p2_max", tmp_path / "reply", "--suite", "core")
    assert (status, "\x1b" in out, r"// \x1b[2J" in out) == (1, False, True)


def test_samples_and_turns_that_do_not_count_from_0(scripted, cli):
    folder = scripted({"m": [[], *[[FAIL, PASS]] * 3]}, turns=2)
    assert "\n m 3 0.0%" in printed(folder)
    lines = (folder / "verdicts.jsonl").read_text().splitlines(keepends=True)
    (folder / "verdicts.jsonl").write_text("".join(line for line in lines if '"turn": 1' in line))
    assert "m 3 - 3/3 100.0%" in printed(folder)
    assert 'cannot be grouped by "cut_off"' in cli("report", folder, "--by", "cut_off")[2]
