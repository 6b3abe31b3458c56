"""What is wrong with a Dafny task: by asking the verifier, and by running the reference on derived tests."""

from collections.abc import Iterator, Sequence

from evalkit.audit.dafny import by_proof, by_running, false_claims
from evalkit.audit.dafny.by_proof import Audited
from evalkit.audit.findings import Finding, Kind, failing_reference
from evalkit.dafny import host, steps
from evalkit.dafny.hidden import hidden_of
from evalkit.dafny.workbench import workbench
from evalkit.grading.grader import Grader
from evalkit.task import Task
from evalkit.verdict import Category
from evalkit.workers.pool import WorkerLostError

CHECKS = {
    "axioms": by_proof.find_axioms,
    "vacuity": by_proof.find_vacuity,
    "other seeds": by_proof.find_brittleness,
    "tests": by_running.findings,
}


def findings(task: Task, grader: Grader, targets: Sequence[str]) -> Iterator[Finding]:
    """Yield what is wrong with a task. `targets` are those that its suite states."""
    audited = Audited(hidden_of(task).get("frame", ""), list(targets), list(task.holes), verifies=False)
    unproved = list(task.holes)
    if task.has_reference:
        reference = grader.grade_program(task, task.source)
        audited = Audited(host.clean(task.source), list(targets), [], reference.strict)
        unproved = [name for name, category in reference.declarations.items() if category != Category.FULL_SUCCESS]
        if not reference.strict:
            yield failing_reference(reference, " ".join(f"{reference.category}: {reference.diagnostics[0]}".split()))
    if (audited.verifies or not task.has_reference) and grader.grade_program(task, task.text).passed:
        yield Finding(Kind.NO_PROOF_NEEDED, f"it verifies as posed, with --strip {task.strip}")
    engine = grader.engine_for(task)
    bench = workbench(engine, task)
    for name, step in CHECKS.items():
        try:
            found = engine.call(steps.start, step, bench, audited, key=["audit", name, bench.key, audited])
        except WorkerLostError as lost:
            found = [Finding(Kind.UNCHECKED, f"the check of {name} was cut short: {lost}")]
        yield from (Finding(Kind(kind), evidence) for kind, evidence in found)
    yield from false_claims.axiom_findings(task, grader)
    if unproved:
        yield from false_claims.counterexamples(task, grader, unproved)
