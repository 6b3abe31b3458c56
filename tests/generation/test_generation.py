import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random
from subprocess import PIPE

import pytest

from evalkit import Category, Grader, InputError, Task, load_suite
from evalkit.checks import selftest
from evalkit.fences import fenced
from evalkit.generation import draw_attempts, generate
from evalkit.generation.families import FAMILIES, Family
from evalkit.generation.families.algebra import change_of_basis, identity, product
from evalkit.generation.families.rewrite import derive
from evalkit.generation.families.transformations import SINKS, STAGES, pairs, reversal, running_total
from evalkit.jobs.marks import Marks
from evalkit.verdict import new_failure

PROOF = re.compile(r"\b(ghost|lemma|invariant|decreases|assert|reveal|hide|opaque)\b|//")
POSED_NAME = re.compile(
    r"[FGHKabrxy]\d*|rest\d*|[ikmns]|xs|Compute|List|Nil|Cons|head|tail|Max|Min|bool|int|nat|seq|set|false|in"
    r"|datatype|function|method|returns|requires|ensures|var|while|if|then|else|match|case"
)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def pose_chain(steps, grader):
    return grader.pose(Task(name="chain", text="", source=derive(steps), strip="helpers"), Marks(["Compute"]))


def grade(grader, task, program):
    return grader.grade(task, fenced(program, "dafny"))


@pytest.fixture
def make(grader, tmp_path):
    def call(family="modular", **changes):
        defaults = {"level": 1, "n": 2, "out": tmp_path / "suite", "grader": grader, "progress": False}
        return generate(family, **defaults | changes)

    return call


@pytest.fixture
def scripted(monkeypatch):
    """Return a function that installs the family `scripted`, which draws the given programs and then repeats the last."""

    def install(*programs):
        numbers = {Random(f"scripted 1 0 {number}").random(): number for number in range(len(programs))}
        family = Family(lambda rng, _: programs[numbers.get(rng.random(), -1)], "hints", "Count.")
        monkeypatch.setitem(FAMILIES, "scripted", family)

    return install


def counter(step, invariant="r == {step} * i"):
    return f"""method Compute(n: nat) returns (r: int) ensures r == {step} * n {{
      r := 0;
      for i := 0 to n invariant {invariant.format(step=step)} {{ r := r + {step}; }}
    }}"""


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("level", "n"), [(1, 3), (10, 1)])
def test_a_generation_is_a_suite_that_hides_its_proofs(make, grader, family, level, n):
    out = make(family, level=level, n=n)
    tasks = load_suite(out, grader=grader)
    assert list(tasks) == [f"{family}_level{level}_seed0_{number}" for number in range(1, n + 1)]
    assert len({task.hash for task in tasks.values()}) == n
    assert selftest(out, grader=grader)[["ok", "reference_verifies", "needs_proof"]].all(axis=None)
    for task in tasks.values():
        assert (task.family, task.tier, task.strip) == (family, str(level), FAMILIES[family].strip)
        assert (task.description, task.needs_proof, task.assumptions) == (FAMILIES[family].description, True, ())
        assert not PROOF.search(task.text)
        assert [name for name in re.findall(r"[A-Za-z]\w*", task.text) if not POSED_NAME.fullmatch(name)] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_level_one_offers_over_a_thousand_programs(family):
    assert len({FAMILIES[family].draw(Random(seed), 1) for seed in range(2000)}) > 1000


@pytest.mark.parametrize("size", [2, 3, 11])
def test_a_change_of_basis_has_an_integer_inverse(size):
    assert all(product(*change_of_basis(Random(seed), size)) == identity(size) for seed in range(20))


def test_rewrite_varies_in_more_than_its_constants():
    shapes = {re.sub(r"[-+\d\s]", "", FAMILIES["rewrite"].draw(Random(seed), 4)) for seed in range(200)}
    assert len(shapes) == 200


@pytest.mark.parametrize("transformation", SINKS + STAGES, ids=lambda transformation: transformation.__name__)
def test_each_transformation_is_proved_and_needs_its_law(grader, transformation):
    steps = [transformation(Random(0))] if transformation in SINKS else [pairs(Random(0)), transformation(Random(0))]
    task = pose_chain(steps, grader)
    assert grade(grader, task, task.source).strict
    verdict = grade(grader, task, derive([*steps[:-1], replace(steps[-1], advance="")]))
    failing = [name for name, category in verdict.declarations.items() if category != "FULL_SUCCESS"]
    assert failing == [f"Fuse{len(steps)}"]


def test_a_chain_needs_the_lemma_of_every_step(grader):
    rng = Random(0)
    task = pose_chain([pairs(rng), STAGES[2](rng), reversal(rng), running_total(rng)], grader)
    assert task.text.count("while") == 2
    assert grade(grader, task, task.source).strict
    uses = re.findall(r"^  Step\d+\(.*\n", task.source, re.MULTILINE)
    assert len(uses) == 4
    for use in uses:
        assert grade(grader, task, task.source.replace(use, "")).category == Category.POSTCONDITION_FAIL


def test_rewrite_needs_more_than_a_proof_of_termination(make, grader):
    for task in load_suite(make("rewrite", level=1, n=3), grader=grader).values():
        terminating = re.sub(r"while (rest\d+) != Nil", r"\g<0> decreases \1", task.text)
        assert grade(grader, task, terminating).category == Category.POSTCONDITION_FAIL


def test_another_process_writes_the_same_bytes(make, python, tmp_path, monkeypatch):
    here = {family: contents(make(family, n=1, seed=7, out=tmp_path / "here" / family)) for family in FAMILIES}
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    script = """if True:
        import sys
        from evalkit import Grader
        from evalkit.generation import FAMILIES, generate
        for family in FAMILIES:
            generate(family, level=1, n=1, seed=7, out=f"{sys.argv[1]}/{family}", grader=Grader(workers=1, cache=False))
    """
    process = python("-c", script, tmp_path / "there", stderr=PIPE)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    assert {family: contents(tmp_path / "there" / family) for family in FAMILIES} == here


def test_a_larger_n_extends_and_another_seed_differs(make, tmp_path):
    def programs(**changes):
        return [path.read_text() for path in sorted(make(out=tmp_path / str(changes), **changes).glob("*.dfy"))]

    assert programs(n=3)[:2] == programs(n=2)
    assert set(programs(seed=1)).isdisjoint(programs(seed=0))


def test_only_new_verified_tasks_that_need_a_proof_are_admitted(scripted, make, grader):
    same_task = counter(2, "{step} * i == r")
    scripted(counter(2), same_task, counter(3, "r >= 0"), "method Compute() {}", "method {", counter(4))
    made = sorted(draw_attempts("scripted", 1, 2, 0, grader), key=lambda attempt: attempt.number)
    assert [attempt.fault.partition(":")[0] for attempt in made] == [
        "",
        "the task had been drawn before",
        "the reference got POSTCONDITION_FAIL",
        "the task needed no proof",
        "Dafny rejected the program",
        "",
    ]
    assert [path.read_text() for path in sorted(make("scripted").glob("*.dfy"))] == [counter(2), counter(4)]


def test_a_family_that_runs_dry_is_an_error(scripted, make, tmp_path):
    scripted(counter(2))
    with pytest.raises(InputError, match=r"only 1 of 2 tasks .* in 26 attempts.*drawn before"):
        make("scripted")
    assert contents(tmp_path) == {}


def test_a_costly_reference_is_not_admitted(make, monkeypatch):
    monkeypatch.setattr("evalkit.generation.MAX_COST", 1000)
    with pytest.raises(InputError, match=r"only 0 of 1 .* cost more than 1,000"):
        make(n=1)


def test_the_wall_clock_never_chooses_the_tasks(make, monkeypatch):
    monkeypatch.setattr(Grader, "grade", lambda *_: new_failure(Category.TIMEOUT, "stopped", backstop="wall"))
    with pytest.raises(InputError, match="wall backstop"):
        make()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"family": "rewite"}, 'Did you mean "rewrite"'),
        ({"family": ["fold"]}, "no family"),
        *(({"level": level}, "level must be a whole number from 1 to ") for level in (0, 33, 2.0, "2", True)),
        *(({"n": n}, "n must be a whole number from 1 to 1,000,") for n in (0, -1, 1001, None)),
        *(({"seed": seed}, "seed must be a whole number from 0") for seed in (-1, "a")),
    ],
)
def test_bad_arguments_write_nothing(make, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        make(**changes)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("out", "message"), [(".", "not empty"), ("mine", "not a folder"), ("mine/in", "not a folder")]
)
def test_other_files_are_left_alone(make, tmp_path, out, message):
    (tmp_path / "mine").write_text("precious")
    with pytest.raises(InputError, match=message):
        make(out=tmp_path / out)
    assert contents(tmp_path) == {"mine": b"precious"}


def test_only_the_same_generation_may_be_repeated(make):
    out = make()
    before = contents(out)
    assert make() == out
    for changes in ({"n": 1}, {"n": 3}, {"seed": 1}, {"level": 2}, {"family": "fold"}):
        with pytest.raises(InputError, match="is not this generation"):
            make(**changes)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["modular_level1_seed0_2.dfy", "mine.dfy"])
def test_an_edited_suite_is_not_the_same_generation(make, name):
    edited = make() / name
    edited.write_text("// mine")
    with pytest.raises(InputError, match=f"{name} differs"):
        make()
    assert edited.read_text() == "// mine"


def test_the_working_directory_can_be_filled(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(contents(make(out="."))) == 3


@pytest.mark.parametrize(("exists", "operation"), [(False, "write_bytes"), (True, "write_bytes"), (True, "rename")])
def test_an_interruption_leaves_no_half_suite(make, tmp_path, monkeypatch, exists, operation):
    whole = contents(make(out=tmp_path / "whole"))
    home = tmp_path / "home"
    home.mkdir()
    out = home if exists else home / "suite"
    real = getattr(Path, operation)
    calls = count(1)

    def interrupt_the_third(*arguments):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Path, operation, interrupt_the_third)
        with pytest.raises(KeyboardInterrupt):
            make(out=out)
    assert contents(home) == {}
    assert contents(make(out=out)) == whole


def test_the_highest_level_is_each_familys_own(make):
    assert len(list(make("basis", level=32, n=1).glob("*.dfy"))) == 1
    with pytest.raises(InputError, match="level must be a whole number from 1 to 16, not 17"):
        make("fold", level=17, n=1)
