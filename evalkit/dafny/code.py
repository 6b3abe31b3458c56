"""Judge written code: whether it compiles, whether it is only a call of the specification, and what its tests say.

An outcome is right if the reference's contract accepts it, whatever the reference's own code gives. Code is
UNTESTED, which withholds its reward, only where the reference's cannot be tested either.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from evalkit.dafny import host, obligations, outline, posing, restating
from evalkit.dafny.classify import Note
from evalkit.dafny.hidden import Hidden
from evalkit.dafny.running import derive
from evalkit.dafny.running.derive import REPLY_STEPS, Subject, Test, derive_tests, reply_limit, shrink
from evalkit.dafny.running.executable import (
    UNFINISHED,
    Executable,
    Outcomes,
    UnrunnableError,
    compile_program,
    is_large_for_contracts,
)
from evalkit.dafny.running.values import State
from evalkit.dafny.syntax import LOOPS
from evalkit.dafny.workbench import Workbench
from evalkit.jobs.relations import Truth
from evalkit.verdict import Category

# Dafny's resolver gives most of these errors no code, so here, and only here, the wording counts.
GHOST_ERROR = re.compile(r"(?<!identifier: )\b(ghost|compil(ed|able)|specification contexts?)\b(?!')")
FAULTS = {
    UNFINISHED: "it does not finish in {steps:,} steps",
    "IndexError": "an index is out of range",
    "KeyError": "a key is not in its map",
    "ZeroDivisionError": "it divides by zero",
    "NameError": "it calls something that has no body to run",
    "TypeError": "a value is outside its type",
    "AttributeError": "it reads a field of null, or of another constructor",
}
CONFIRMATIONS = 3
"""How many doubtful outcomes are put to the verifier."""


class Finding(NamedTuple):
    category: Category
    reason: str
    is_wrong_result: bool = False
    """If not, code that verifies as it stands passes."""
    shown_wrong: bool = False
    """It gave a wrong result or halted. If not, a later proof overrules this finding."""


def reclassify_ghost_error(note: Note) -> Note:
    """Return the note, as NOT_COMPILABLE if it is the resolver's error about ghost text in the place of code."""
    if note.kind == Category.RESOLUTION_ERROR and GHOST_ERROR.search(note.message):
        return note._replace(kind=Category.NOT_COMPILABLE)
    return note


def check_compiles(bench: Workbench, hidden: Hidden, text: str) -> tuple[list[Note], bool]:
    """Return the compiler's errors, less those that it finds in the task itself, and whether the code `calls_spec`."""
    errors = _compile_errors(bench, text)
    token = bench.tree(text).token_at
    known = {message for message, _ in _compile_errors(bench, hidden["frame"])} if errors else set()
    notes = [Note(Category.NOT_COMPILABLE, message, token(at)) for message, at in errors if message not in known]
    return notes, "contract" in hidden and "reference" in hidden and restating.code_calls_spec(bench, hidden, text)


def _compile_errors(bench: Workbench, text: str) -> tuple[host.Message, ...]:
    try:
        bench.program(text).translate([])
    except host.CompileError as error:
        return error.messages
    return ()


def run_tests(bench: Workbench, hidden: Hidden, text: str) -> Finding | None:
    """Run the code on the derived tests, and return the finding that matters most, or None if it passes.

    That is the first failure that shows the code wrong, or else its first other failure, or else why it is untested.
    """
    findings: list[Finding] = []
    for target in hidden["targets"]:
        for finding in _test_target(Subject(bench, hidden["reference"], hidden["contract"], target), hidden, text):
            if finding.shown_wrong:
                return finding
            findings.append(finding)
    return min(findings, key=lambda finding: finding.category is Category.UNTESTED, default=None)


def _test_target(subject: Subject, hidden: Hidden, text: str) -> Iterator[Finding]:
    """Yield what goes wrong on the small tests, the wide ones, those for the code's numbers, and the solver's."""
    try:
        derive_tests(subject)
    except UnrunnableError as error:
        yield Finding(Category.UNTESTED, str(error))
        return
    # Deriving the tests has compiled all that the task gives, so what follows is the reply's doing.
    try:
        executable = compile_program(subject.bench, text, subject.target)
        outcomes = _run(subject, executable, watch=True)
        found = list(_findings(subject, outcomes))
        for extra in () if _has_failure(found) else _extra_subjects(subject, hidden, text, outcomes.constants):
            if _has_failure(more := list(_findings(extra, _run(extra, executable)))):
                found = more
                break
        for before, finding in found:
            yield (
                shrink(subject, before, finding, partial(_first_wrong, executable)) if finding.shown_wrong else finding
            )
    except host.CompileError:
        yield Finding(
            Category.NOT_COMPILABLE, f"`{subject.target}` could not be run: Dafny cannot compile it to Python"
        )
    except UnrunnableError as error:
        yield Finding(Category.TEST_FAIL, f"`{subject.target}` could not be run: {error}")


def _has_failure(found: list[tuple[State, Finding]]) -> bool:
    return any(finding.category is Category.TEST_FAIL for _, finding in found)


def _extra_subjects(subject: Subject, hidden: Hidden, text: str, computed: list[int]) -> Iterator[Subject]:
    yield from derive.wider_subjects(subject)
    tree = subject.bench.tree(text)
    yield from derive.subjects_for_reply(subject, derive.tokens_that_run(tree, is_code=True), computed)
    # Without its invariants, the solver knows too little of a loop to guess well.
    if not any(node.kind in LOOPS for node in outline.by_name(tree)[subject.target].walk()):
        with suppress(host.SourceError):
            claimed = posing.pose_proof_of_code(subject.bench, hidden, text, ())["text"]
            if guesses := obligations.guess_counterexamples(subject.bench, claimed, subject.target):
                yield derive.subject_for_guesses(subject, guesses)


def _first_wrong(executable: Executable, subject: Subject) -> tuple[State, Finding] | None:
    return next((one for one in _findings(subject, _run(subject, executable)) if one[1].shown_wrong), None)


def _run(subject: Subject, executable: Executable, *, watch: bool = False) -> Outcomes:
    derived = derive_tests(subject)
    cases = [
        (test.before, reply_limit(test.before, spent)) for test, spent in zip(derived.tests, derived.spent, strict=True)
    ]
    return executable.run(subject.target, cases, patience=1, watch=watch) if cases else Outcomes([], [], [])


def _findings(subject: Subject, outcomes: Outcomes) -> Iterator[tuple[State, Finding]]:
    """Yield, with its input, each outcome that the contract does not accept, and the first fault."""
    derived = derive_tests(subject)
    notation, doubts = derived.notation, 0
    for test, after, truth in _judged_outcomes(subject, outcomes):
        shown = notation.show_case(test.before, after)
        if truth == Truth(value=False, certain=False) and doubts < CONFIRMATIONS:
            doubts += 1
            states = test.before, after
            is_wrong = obligations.confirm(subject.bench, subject.contract, subject.target, notation, states, False)
        else:
            is_wrong = truth == Truth(False)
        if is_wrong:
            reason = f"the contract of `{subject.target}` rejects this outcome, {shown}"
            yield test.before, Finding(Category.TEST_FAIL, reason, is_wrong_result=True, shown_wrong=True)
            return
        if not (truth and truth.value) and after != test.result and not is_large_for_contracts(test.before):
            reason = f"the contract of `{subject.target}` could not be shown to accept this outcome, {shown}"
            yield (
                test.before,
                Finding(Category.UNTESTED if isinstance(test.result, str) else Category.TEST_FAIL, reason),
            )
    if outcomes.results and isinstance(fault := outcomes.results[-1], str):
        last = len(outcomes.results) - 1
        test = derived.tests[last]
        limit = reply_limit(test.before, derived.spent[last])
        if fault != UNFINISHED or not limit.is_large:
            why = FAULTS.get(fault, "it halts").format(steps=limit.steps)
            reason = f"`{subject.target}` fails given {notation.show_input(test.before)}: {why}"
            is_untested = fault == "NameError" and isinstance(test.result, str)
            category = Category.UNTESTED if is_untested else Category.TEST_FAIL
            yield test.before, Finding(category, reason, shown_wrong=fault not in ("NameError", UNFINISHED))


def _judged_outcomes(subject: Subject, outcomes: Outcomes) -> Iterator[tuple[Test, State, Truth | None]]:
    """Yield each outcome with what the contract says of it. That is already known of the reference's own."""
    derived = derive_tests(subject)
    ran = zip(derived.tests, outcomes.results, derive.reference_truths(subject), strict=False)
    finished = [(test, after, own) for test, after, own in ran if not isinstance(after, str)]
    others = ((test.before, [after]) for test, after, _ in finished if after != test.result)
    judged = iter(derived.contract.judge(others, REPLY_STEPS))
    for test, after, own in finished:
        yield test, after, own if after == test.result else next(judged).posts[0]
