"""Judge a written contract against the reference's: by running both, and then by proof."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from evalkit import jobs
from evalkit.dafny import host, merging, obligations, restating, steps
from evalkit.dafny.gate import RESERVED
from evalkit.dafny.hidden import Hidden, hidden_of
from evalkit.dafny.host import Guess
from evalkit.dafny.outline import Method
from evalkit.dafny.running import derive, scales
from evalkit.dafny.running.derive import REPLY_STEPS, JudgedState, Subject, derive_tests
from evalkit.dafny.running.executable import MAX_SMALL, UnrunnableError, compile_contract, is_large_for_contracts
from evalkit.dafny.running.values import State
from evalkit.dafny.workbench import Workbench, workbench
from evalkit.jobs import relations
from evalkit.jobs.relations import HOLDS, MIGHT_HOLD, REFUTED, UNKNOWN, Case, Judgement, Truth
from evalkit.task import Task
from evalkit.verdict import RELATIONS, Category, Verdict, new_failure
from evalkit.workers.engine import Engine
from evalkit.workers.pool import RunawayError

WORST_FIRST = (REFUTED, UNKNOWN, MIGHT_HOLD, HOLDS)
CONFIRMATIONS = 3
"""For each relation, how many doubtful counterexamples are put to the verifier."""


class Trial(NamedTuple):
    """What the reference's contract and the written one say of the same concrete states."""

    states: tuple[State, ...]
    """An input, and for a postcondition an outcome."""
    reference: Truth
    written: Truth | None

    @property
    def has_outcome(self) -> bool:
        return len(self.states) > 1

    @property
    def refutes(self) -> bool:
        return self.reference.certain and self.written == Truth(not self.reference.value)

    @property
    def relation(self) -> str:
        """The relation that this trial could refute."""
        if self.has_outcome:
            return "post_complete" if self.reference.value else "post_sound"
        return "pre_sound" if self.reference.value else "pre_complete"


def judge(engine: Engine, task: Task, verdict: Verdict) -> Verdict:
    """Return the verdict with the four relations judged. So far it says only that the contract is well formed."""
    bench = workbench(engine, task)
    hidden = hidden_of(task)
    written = verdict.program
    found: dict[str, list[Judgement]] = {relation: [] for relation in RELATIONS}
    with engine.session(steps.start) as session:
        if fault := session.call(_find_name_capture, bench, hidden, written):
            return replace(new_failure(Category.UNSOUND, fault), program=written)
        for target in hidden["targets"]:
            subject = Subject(bench, hidden["reference"], hidden["contract"], target)
            will_be_proved = jobs.proves_contract(task.job)
            for relation, tested in session.call(_judge_by_running, subject, written, will_be_proved).items():
                try:
                    solved = tested.status != REFUTED and session.call(_ask_solver, subject, hidden, written, relation)
                except RunawayError as runaway:
                    solved = None
                    verdict = replace(verdict, backstop=runaway.backstop)
                found[relation].append(solved or tested)
        verdict = replace(verdict, calls_spec=session.call(restating.contract_calls_code, bench, hidden, written))
    worst = {name: min(each, key=lambda one: WORST_FIRST.index(one.status)) for name, each in found.items()}
    return relations.with_judgements(verdict, worst)


def _find_name_capture(bench: Workbench, hidden: Hidden, written: str) -> str:
    """Return why the reply's helpers cannot stand beside the reference, or "" if they can."""
    try:
        for reference in (hidden["contract"], hidden["reference"]):
            merging.add_reply_helpers(bench, reference, written, hidden["frame"])
    except host.SourceError:
        return "a helper takes a name that the task uses for something else, so give it another"
    return ""


def _ask_solver(subject: Subject, hidden: Hidden, written: str, relation: str) -> Judgement | None:
    """Return `holds` if the solver proves a relation, `refuted` if running confirms its counterexample, or None."""
    bench, target = subject.bench, subject.target
    merged = bench.tree(merging.add_reply_helpers(bench, hidden["contract"], written, hidden["frame"]))
    pair = Method(merged, target), Method(bench.tree(written), target)
    attempts = (
        obligations.claim_text(relation, *pair, hinted=hinted, marks=bench.low_limit) for hinted in (False, True)
    )
    guesses: list[Guess] = []
    for attempt in dict.fromkeys(attempts):
        with suppress(host.SourceError):
            program = bench.program(obligations.insert_after(merged, target, attempt))
            if (found := program.guesses(steps.TOTAL_BATCHES * bench.rlimit, RESERVED)) is None:
                return Judgement(HOLDS)
            guesses = guesses or found
    return _refute_by_guesses(subject, written, relation, guesses) if guesses else None


def pose_relation(bench: Workbench, hidden: Hidden, written: str, relation: str) -> str:
    """Return a program in which only the proof of the relation is missing."""
    targets = hidden["targets"]
    shown = hidden["stages"]["spec"]["text"]
    merged = bench.tree(merging.add_reply_helpers(bench, hidden["contract"], written, shown))
    theirs = bench.tree(written)
    claims = {name: obligations.claim_text(relation, Method(merged, name), Method(theirs, name)) for name in targets}
    return obligations.replace_methods(merged, claims)


def _judge_by_running(subject: Subject, written: str, will_be_proved: bool) -> dict[str, Judgement]:
    """Judge each relation for one target by running both contracts on the derived tests."""
    try:
        trials, computed = _run_trials(subject, written, watch=True)
        tokens = derive.tokens_that_run(subject.bench.tree(written), is_code=False)
        for extra in (*derive.wider_subjects(subject), *derive.subjects_for_reply(subject, tokens, computed)):
            trials += _run_trials(extra, written)[0]
        return {name: _judge_trials(subject, written, name, trials, will_be_proved) for name in RELATIONS}
    except UnrunnableError as error:
        return dict.fromkeys(RELATIONS, Judgement(UNKNOWN, str(error)))


def _refute_by_guesses(subject: Subject, written: str, relation: str, guesses: list[Guess]) -> Judgement | None:
    """Return the refutation of a relation on the inputs that the solver suggests, if running confirms one."""
    with suppress(UnrunnableError):
        trials, _ = _run_trials(derive.subject_for_guesses(subject, guesses), written, guesses=guesses)
        if (judgement := _judge_trials(subject, written, relation, trials, False)).status == REFUTED:
            return judgement
    return None


def _judge_trials(
    subject: Subject, written: str, relation: str, trials: list[Trial], will_be_proved: bool
) -> Judgement:
    notation = derive_tests(subject).notation

    def first_refutation(among: Iterable[Trial]) -> tuple[State, Trial] | None:
        return next(((one.states[0], one) for one in among if one.relation == relation and one.refutes), None)

    def cases(chosen: Iterable[Trial]) -> Iterator[Case]:
        doubts = 0
        for trial in chosen:
            states, ours, theirs = trial.states, trial.reference, trial.written
            if theirs and theirs.value != ours.value and doubts < CONFIRMATIONS:
                doubts += 1
                ours = obligations.settle(subject.bench, subject.contract, subject.target, notation, states, ours)
                theirs = obligations.settle(subject.bench, written, subject.target, notation, states, theirs)
            shown = notation.show_case(*states) if trial.has_outcome else notation.show_input(states[0])
            yield Case(
                side=relation.partition("_")[0],
                shown=shown,
                reference=ours,
                written=theirs,
                has_large_numbers=scales.magnitude(states[0]) > MAX_SMALL,
            )

    if found := first_refutation(trials):
        trials = [derive.shrink(subject, *found, lambda simpler: first_refutation(_run_trials(simpler, written)[0]))]
    chosen = (trial for trial in trials if trial.relation == relation)
    return relations.judge_by_cases(relation, cases(chosen), will_be_proved=will_be_proved)


def _run_trials(
    subject: Subject, written: str, *, watch: bool = False, guesses: Sequence[Guess] = ()
) -> tuple[list[Trial], list[int]]:
    """Return a trial for each input and each outcome near the reference's, and what a watched contract computes."""
    inputs, altered = derive_tests(subject).inputs, derive.altered_outcomes(subject)
    altered = [*altered, *derive.guessed_outcomes(subject, guesses)]
    cases = [(state, ours, list[JudgedState]()) for state, ours in inputs]
    cases += [(test.before, Truth(True), near) for test, near in altered if near]
    cases.sort(key=lambda case: is_large_for_contracts(case[0]))
    asked = ((before, [one for one, _ in near]) for before, _, near in cases)
    answers, computed = compile_contract(subject.bench, written, subject.target).judge_and_watch(
        asked, REPLY_STEPS, watch=watch
    )
    trials = []
    for (before, ours, near), (allowed, posts, is_slow) in zip(cases, answers, strict=True):
        found = [Trial((before, after), truth, theirs) for (after, truth), theirs in zip(near, posts, strict=True)]
        is_too_large = is_slow and (is_large_for_contracts(before) or subject.is_extra)
        # Outside its own precondition, the written postcondition need not mean anything.
        may_be_silent = is_too_large or (bool(near) and not (allowed and allowed.value))
        trials += [one for one in found or [Trial((before,), ours, allowed)] if one.written or not may_be_silent]
    return trials, computed
