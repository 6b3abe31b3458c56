"""What is wrong with a Dafny task: by asking the verifier, and by running the reference on derived tests."""

from collections.abc import Iterator, Sequence

from evalkit.audit import Finding, Kind, few_negative_tests
from evalkit.dafny import hazards, host, obligations, outline, posing, proof, steps, strip
from evalkit.dafny.code import FAULTS
from evalkit.dafny.gate import RESERVED
from evalkit.dafny.outline import Method
from evalkit.dafny.running.derive import REFERENCE_STEPS, Subject, Test, derive, outcomes
from evalkit.dafny.running.executable import UNFINISHED, UnrunnableError, compiled
from evalkit.dafny.running.mutants import instrument
from evalkit.dafny.running.values import State
from evalkit.dafny.syntax import Tree
from evalkit.dafny.workbench import Workbench, workbench
from evalkit.fences import fenced
from evalkit.grader import Grader, engine_of
from evalkit.pool import WorkerLostError
from evalkit.relations import Truth
from evalkit.task import Task
from evalkit.verdict import UNDECIDED

SEEDS = (1, 2, 3, 4)
"""Beside the seed 0 of every verdict."""
CONFIRMATIONS = 4

type Accepted = tuple[Test, State, Truth]
"""An outcome that differs from the reference's, and that the contract seems to accept."""


def findings(task: Task, grader: Grader, targets: Sequence[str] = ()) -> Iterator[Finding]:
    reference = grader.grade(task, fenced(task.source, "dafny"))
    if not reference.strict:
        kind = Kind.UNCHECKED if reference.category in UNDECIDED or reference.backstop else Kind.REFERENCE_FAILS
        yield Finding(kind, " ".join(f"{reference.category}: {reference.diagnostics[0]}".split()))
    elif grader.grade(task, fenced(task.text, "dafny")).passed:
        yield Finding(Kind.NO_PROOF_NEEDED, f"it verifies as posed, with --strip {task.strip}")
    engine = engine_of(grader)
    arguments = workbench(engine, task), host.clean(task.source), list(targets), reference.strict
    checks = {"axioms": _axioms, "vacuity": _vacuity, "other seeds": _brittleness, "tests": _by_running}
    for name, step in checks.items():
        try:
            with engine.session(steps.start) as session:
                found = session.cached(["audit", name, engine.fingerprint, *arguments], step, *arguments)
        except WorkerLostError as lost:
            found = [Finding(Kind.UNCHECKED, f"the check of {name} was cut short: {lost}")]
        yield from (Finding(Kind(kind), evidence) for kind, evidence in found)


def _axioms(bench: Workbench, source: str, _: Sequence[str], __: bool) -> list[Finding]:
    tree, found = bench.tree(source), []
    for name in hazards.assumptions(tree):
        hazard = next((one for one in hazards.hazards(tree, outline.named(tree)[name]) if one.assumes), None)
        line = hazard and tree.data.count(b"\n", 0, tree.start(hazard.node)) + 1
        why = f"line {line}: {hazard.reason}" if hazard else "Dafny writes its precondition"
        found.append(Finding(Kind.AXIOM, f"`{name}`, {why}"))
    return found


def _vacuity(bench: Workbench, source: str, stated: Sequence[str], verifies: bool) -> list[Finding]:
    tree, found = bench.tree(source), []
    for method in _claims(tree, stated):
        absurd = method.sibling(f"{RESERVED}absurd", [*method.contract("requires"), "ensures false"], [], bench.brief)
        if method.conditions("requires") and bench.proves(obligations.beside(tree, method.name, absurd)):
            evidence = f"Dafny proves that no input to `{method.name}` meets {_joined(method.conditions('requires'))}"
            found.append(Finding(Kind.UNSATISFIABLE_PRECONDITION, evidence))
        elif verifies and proof.has_body(method.node):
            words = {method.node.name_at - 1: f" {bench.brief}", outline.signature_end(method.node): " ensures false "}
            text = strip.render(tree, set(), comments=False, reworded=outline.with_text(tree, words))
            if bench.proves(text, only=method.name):
                found.append(Finding(Kind.VACUOUS_PROOF, f"`{method.name}` still verifies with `ensures false` added"))
    return found


def _claims(tree: Tree, stated: Sequence[str]) -> list[Method]:
    """A lemma that others use may well argue from a contradiction."""
    promising = {
        name: node
        for name, node in outline.named(tree).items()
        if node.kind in ("Method", "Lemma") and node.clauses("ensures")
    }
    theorems = {*stated, *outline.outermost(tree, promising)}
    methods = (Method(tree, name) for name, node in promising.items() if outline.is_method(node) or name in theorems)
    return [method for method in methods if outline.is_method(method.node) or method.conditions("ensures") != ["false"]]


def _joined(conditions: Sequence[str]) -> str:
    return " and ".join(f"`{' '.join(condition.split())}`" for condition in conditions)


def _brittleness(bench: Workbench, source: str, _: Sequence[str], verifies: bool) -> list[Finding]:
    failing = {}
    for seed in SEEDS if verifies else ():
        if failures := [
            (name, outcome) for name, _, outcome, _, _ in bench.verify(source, seed=seed) if outcome != "Valid"
        ]:
            failing[seed] = failures[0]
    how = (f"seed {seed} (`{name}`: {outcome})" for seed, (name, outcome) in failing.items())
    return [Finding(Kind.BRITTLE, f"it verifies with seed 0, but not with {', '.join(how)}")] if failing else []


def _by_running(bench: Workbench, source: str, stated: Sequence[str], _: bool) -> list[Finding]:
    posed, found = posing.views(bench, source, stated, "code+proof", described=False), list[Finding]()
    if "hidden" not in posed:
        return [] if posed["defect"] == posing.NOTHING_TO_ASK else [Finding(Kind.UNCHECKED, posed["defect"])]
    hidden = posed["hidden"]
    for target in hidden["targets"]:
        subject = Subject(bench, hidden["reference"], hidden["contract"], target)
        try:
            for check in (_disagreement(subject), _negative_tests(subject), _weakness_and_coverage(subject, source)):
                found.extend(check)
        except (UnrunnableError, host.SourceError) as error:
            why = error if isinstance(error, UnrunnableError) else f"the code of `{target}` cannot be compiled"
            found.append(Finding(Kind.UNCHECKED, f"its contract was not tried on tests: {why}"))
    return found


def _disagreement(subject: Subject) -> Iterator[Finding]:
    contract, notation, _, tests = derive(subject)
    cases = [(before, [] if isinstance(result, str) else [result]) for before, result in tests]
    for (before, result), (allowed, truths) in zip(tests, contract.judge(cases, REFERENCE_STEPS), strict=True):
        if not isinstance(result, str) and truths[0] == Truth(False):
            evidence = f"its own contract rejects what `{subject.target}` does, {notation.case(before, result)}"
        elif isinstance(result, str) and result not in ("", "NameError", UNFINISHED) and allowed == Truth(True):
            evidence = f"`{subject.target}` fails given {notation.given(before)}: {FAULTS.get(result, 'it halts')}"
        else:
            continue
        yield Finding(Kind.DISAGREES_WITH_TESTS, evidence)
        return


def _negative_tests(subject: Subject) -> Iterator[Finding]:
    method = Method(subject.bench.tree(subject.contract), subject.target)
    # To change an array that a method may not touch is too easy a test.
    near = [
        [truth for state, truth in altered if method.frames() or state["heap"][: len(heap)] == heap]
        for test, altered in outcomes(subject)
        for heap in [test.before["heap"]]
    ]
    yield from few_negative_tests(
        [sum(not truth.value for truth in truths) for truths in near],
        sum(not truth.value for _, truth in derive(subject).inputs),
        boolean=all(len(truths) <= 3 for truths in near),
        has_precondition=bool(method.conditions("requires")),
    )


def _weakness_and_coverage(subject: Subject, source: str) -> Iterator[Finding]:
    contract, notation, _, tests = derive(subject)
    tests = [test for test in tests if not isinstance(test.result, str)]
    if not tests:
        raise UnrunnableError(f"the code of `{subject.target}` gives no result")

    own = contract.judge(
        ((before, [result]) for before, result in tests if not isinstance(result, str)), REFERENCE_STEPS
    )
    # Where the reference breaks its contract, another outcome may be the right one.
    right = [test for test, (_, truths) in zip(tests, own, strict=True) if truths[0] != Truth(False)]

    def differs(test: Test, state: State) -> bool:
        before, result = test
        same = isinstance(result, str) or notation.contents(before, state) == notation.contents(before, result)
        return not same and test in right

    wrong = [
        (test, *pair) for test, near in outcomes(subject) for pair in near if pair[1].value and differs(test, pair[0])
    ]
    if evidence := _confirmed(subject, wrong):
        yield Finding(Kind.WEAK_CONTRACT, f"the contract of `{subject.target}` accepts another outcome: {evidence}")
    program = instrument(subject.bench.tree(source), subject.target)
    executable = compiled(subject.bench, program.text, [subject.target])
    call = {"method": executable.members[subject.target], "inputs": [test.before for test in tests], "patience": 1}
    call |= {"steps": 10 * REFERENCE_STEPS}
    plain, *mutated = executable.ask("run", (call | {"mutant": at} for at in range(-1, len(program.mutants))))
    for number in sorted({*range(len(program.branches))} - {*plain["reached"]}):
        evidence = f"none of the {len(tests)} tests of `{subject.target}` reaches {program.branches[number]}"
        yield Finding(Kind.UNREACHED_BRANCH, evidence)
    changes = {
        mutant: [(test, state) for test, state in zip(tests, run["results"], strict=True) if differs(test, state)]
        for mutant, run in zip(program.mutants, mutated, strict=True)
        if not isinstance(run["results"][-1], str) and right == tests
    }
    cases = [(test.before, [state]) for pairs in changes.values() for test, state in pairs]
    truths = (posts[0] for _, posts in contract.judge(cases, REFERENCE_STEPS))
    judged = {mutant: [(*pair, next(truths)) for pair in pairs] for mutant, pairs in changes.items()}
    for mutant, triples in judged.items():
        accepted = [(test, state, truth) for test, state, truth in triples if truth and truth.value]
        if len(accepted) == len(triples) and (evidence := _confirmed(subject, accepted)):
            claim = f"`{subject.target}` meets its contract on all {len(tests)} tests with {mutant}"
            yield Finding(Kind.WEAK_CONTRACT, f"{claim}: {evidence}")
            return


def _confirmed(subject: Subject, accepted: Sequence[Accepted]) -> str:
    """The first that the verifier confirms, or else the first that running the contract did."""
    notation, confirmed = derive(subject).notation, None
    for test, state, _ in accepted[:CONFIRMATIONS]:
        if obligations.confirms(subject.bench, subject.contract, subject.target, notation, (test.before, state), True):
            confirmed = test, state, "proved by Dafny"
            break
    ran = ((test, state, "confirmed by running the contract") for test, state, truth in accepted if truth.certain)
    if not (confirmed := confirmed or next(ran, None)):
        return ""
    (before, result), state, how = confirmed
    expected = result if isinstance(result, str) else notation.result(before, result)
    return f"{notation.case(before, state)}, but with the reference {expected} ({how})"
