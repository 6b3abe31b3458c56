"""Each kind of finding, planted in a small model-written task."""

import pytest
from conftest import lean_task

from evalkit.audit import audit

SOUND = {
    "parameters": {"n": "Nat"},
    "returns": "Nat",
    "code": "  if n = 0 then 0 else n - 1",
    "postcond": "  (n = 0 → result = 0) ∧ (0 < n → result + 1 = n)",
    "proof": "  grind [f, f_postcond]",
    "tests": [([0], 0, [1, 2, 3]), ([5], 4, [3, 5, 6])],
}
PLANTED = {
    "sound": ({}, []),
    "untested": (
        {"tests": [([5], 3, [])], "proof": "  omega", "task_aux": "axiom given : False"},
        ["reference_fails", "few_negative_tests", "disagrees_with_tests", "axiom", "unreached_branch"],
    ),
    "weak": ({"postcond": "  True", "proof": "  trivial"}, ["weak_contract", "no_proof_needed", "vacuous_proof"]),
    "impossible": (
        {"precond": "  n < 0", "tests": [], "rejects": [[1]], "proof": "  exact absurd h_precond (Nat.not_lt_zero n)"},
        ["few_negative_tests", "no_proof_needed", "unsatisfiable_precondition", "vacuous_proof"],
    ),
}


@pytest.mark.parametrize("name", PLANTED)
def test_planted_faults_are_found_and_no_others(grader, tmp_path, name):
    changes, kinds = PLANTED[name]
    found = audit(lean_task(tmp_path / name, **SOUND | changes), grader=grader, progress=False)
    assert list(dict.fromkeys(found["kind"])) == kinds
    evidence = found.groupby("kind")["evidence"].first()
    assert evidence.get("weak_contract", "n = 0, result = 1").endswith("n = 0, result = 1")
    assert evidence.get("unreached_branch", "line 1, column 17 of code").endswith("line 1, column 17 of code")
