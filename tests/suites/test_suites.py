import pytest

from evalkit import Category, InputError, load_suite
from evalkit.grid.prompts import find_prompt, opening_messages


def test_core_is_in_order_with_its_tiers(core):
    assert [name.split("_")[0] for name in core] == [f"p{n}" for n in range(1, 11)]
    tiers = ["canonical"] * 4 + ["mutated"] + ["novel"] * 2 + ["compositional"] * 3
    assert [task.tier for task in core.values()] == tiers
    assert all(task.description and "invariant" not in task.text for task in core.values())


def test_libraries_are_trusted_shown_and_not_tasks(tmp_path, grader):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/base.dfy").write_text("ghost predicate Odd(n: int)")
    (tmp_path / "lib/facts.dfy").write_text('include "base.dfy"\n// a hint\nlemma {:axiom} One() ensures Odd(1)')
    (tmp_path / "unused.dfy").write_text("const Unused := 0")
    (tmp_path / "goal.dfy").write_text('include "lib/facts.dfy"\nlemma Goal() ensures Odd(1) { One(); }')
    (tmp_path / "suite.toml").write_text('libraries = ["lib/*.dfy", "unused.dfy"]\nstrip = "lemmas"')
    (task,) = load_suite(tmp_path).values()
    (tmp_path / "lib/facts.dfy").unlink()
    shown = opening_messages(find_prompt("base", task), task)[0]["content"]
    assert ("One() ensures Odd(1)" in shown, "Unused" in shown, "a hint" in shown) == (True, False, False)
    replies = [task.source, task.source.partition("\n")[2], task.source.replace("lib/", "./lib/"), task.text]
    assert [verdict.strict for verdict in grader.grade_all((task, reply) for reply in replies)] == [
        True,
        True,
        True,
        False,
    ]
    assert grader.grade(task, 'include "unused.dfy"\n' + task.source).category == Category.UNSOUND


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("strip = ", "suite.toml: Invalid value"),
        ('stirp = "hints"', 'Did you mean "strip"'),
        ('strip = "hint"', 'Did you mean "hints"'),
        ('[tasks.one]\nteir = "a"', 'Did you mean "tier"'),
        ("[tasks.one]\ntier = 3", "tasks.one.tier"),
        ('[tasks.once]\ntier = "a"', 'no task "once"'),
        ('[tasks.one]\ntargets = ["N"]', 'target "N"'),
        ('libraries = ["gone.dfy"]', "matches no file"),
        ('options = ["--filter-symbol=x"]', "cannot set"),
        ('options = ["--function-syntax=9"]', "function-syntax"),
    ],
)
def test_a_bad_manifest_names_its_fault(tmp_path, manifest, message):
    (tmp_path / "one.dfy").write_text("method M() {}")
    (tmp_path / "suite.toml").write_text(manifest)
    with pytest.raises(InputError, match=message):
        load_suite(tmp_path)


def test_built_in_prompts_differ_and_leak_no_proof(core):
    for task in core.values():
        texts = [
            opening_messages(find_prompt(name, task), task)[0]["content"] for name in ("base", "versioned", "fewshot")
        ]
        proof = [line.strip() for line in task.source.splitlines() if "invariant" in line]
        assert len(set(texts)) == 3
        assert all(task.text.strip() in text and not any(line in text for line in proof) for text in texts)


def test_a_template_keeps_its_own_braces(tmp_path, core):
    (tmp_path / "mine.txt").write_text("Use {:trigger} and {x}. {description}\n{task}")
    task = core["p1_abs"]
    prompt = find_prompt(tmp_path / "mine.txt", task)
    assert (prompt.label, opening_messages(prompt, task)[0]["content"]) == (
        "mine",
        f"Use {{:trigger}} and {{x}}. {task.description}\n{task.text.strip()}",
    )
