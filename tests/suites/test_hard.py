"""The `hard` suite: its references are sound and stable, and its tasks give nothing away."""

from collections import Counter
from dataclasses import replace

import pytest

from evalkit import load_suite
from evalkit.checks import task_status
from evalkit.dafny import steps
from evalkit.grading.grader import RLIMIT
from evalkit.suites.finding import find_suite

SUITE = find_suite("hard")
SEEDS = range(1, 6)
PROOF_WORDS = {"invariant", "decreases", "assert", "calc", "reveal", "opaque", "{:"}


@pytest.fixture(scope="module")
def hard(grader):
    return load_suite("hard", grader=grader)


def test_every_kind_of_problem_is_there_and_described(hard):
    assert Counter(task.tier for task in hard.values()) == {
        "sequences": 4,
        "sorting": 3,
        "nested loops": 4,
        "termination": 3,
        "induction": 3,
        "modular arithmetic": 3,
        "classes": 2,
        "graphs": 2,
    }
    assert all(task.description and task.needs_proof for task in hard.values())


def test_references_pass_strictly_and_assume_nothing_and_tasks_fail_as_posed(hard, grader):
    status = task_status(hard.values(), grader).set_index("task")
    assert list(status.query("not reference_verifies or not needs_proof or assumes").index) == []


@pytest.mark.parametrize("name", SUITE.tasks)
def test_task_shows_no_proof_and_no_lemma_but_its_targets(hard, name):
    words, targets = hard[name].text.replace("(", " ").replace("<", " ").split(), SUITE.manifest.tasks[name].targets
    assert targets
    assert PROOF_WORDS.isdisjoint(word[:2] if word.startswith("{:") else word for word in words)
    assert {words[at + 1] for at, word in enumerate(words) if word == "lemma"} <= {*targets}


@pytest.mark.parametrize("name", SUITE.tasks)
def test_reference_verifies_under_five_seeds_within_a_third_of_the_limit(hard, grader, name):
    """The whole file stays within a third of what one batch may spend."""
    costs = []
    with grader.engine.session(steps.start) as session:
        for seed in SEEDS:
            seeded = replace(hard[name], options=("--boogie", f"/randomSeed:{seed}"))
            batches = session.call(steps.verify, seeded, seeded.source, RLIMIT // 3, RLIMIT, grader.engine.cache)
            assert {batch.outcome for batch in batches} == {"Valid"}, f"seed {seed}"
            costs.append(sum(batch.resource_count for batch in batches))
    print(name, costs)
    assert max(costs) <= RLIMIT // 3
    assert len(set(costs)) > 1, "the seed did not reach the solver"
