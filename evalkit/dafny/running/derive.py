"""Derive a task's tests: inputs that meet and break its precondition, the reference's outcomes, and wrong ones.

They follow from the task and a fixed seed, so they are the same on every machine.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from random import Random
from typing import NamedTuple

from evalkit.dafny import host, outline, proof
from evalkit.dafny.host import Guess
from evalkit.dafny.running import scales, values
from evalkit.dafny.running.executable import (
    LARGE_INPUT_STEPS,
    MAX_SMALL,
    UNFINISHED,
    Contract,
    Limit,
    Outcomes,
    UnrunnableError,
    compile_contract,
    compile_program,
    is_large_for_contracts,
)
from evalkit.dafny.running.showing import Notation
from evalkit.dafny.running.shrinking import simpler_states
from evalkit.dafny.running.values import BottomlessError, Json, Maker, State
from evalkit.dafny.syntax import CALLABLES, Tree
from evalkit.dafny.workbench import Workbench
from evalkit.jobs.relations import Truth
from evalkit.task import digest

DRAWS = 400
"""Inputs drawn afresh. As many again are near misses of those that meet the precondition."""
EXTRA_DRAWS = 150
"""The same, for an extra subject."""
MAX_SIZE = 10
TESTS = 120
ALTERED_TESTS = 80
ALTERATIONS = 20
EXTRA_ALTERATIONS = 5
SHRINKING_ROUNDS = 4
SIMPLE = 16
"""An input whose text is no longer than this, and whose numbers are no larger, is not worth shrinking."""
BORROWED = 4
"""How many of the commonest results, such as -1 for "not found", are tried on every test."""
MAX_LITERALS = 16
MAX_STRETCHED = 100_000
REFERENCE_STEPS = 30_000
REPLY_STEPS = 1_000_000
MAX_ENFORCED, MAX_ENFORCED_LENGTH = 300, 12
"""Past this number or this length, a fair limit on steps would take too long to reach, so code need not finish."""


class JudgedState(NamedTuple):
    """An input or an outcome, and what the reference's contract says of it."""

    state: State
    truth: Truth


class Subject(NamedTuple):
    """A target, and the texts that its tests come from."""

    bench: Workbench
    reference: str
    contract: str
    target: str
    literals: frozenset[int | str] = frozenset()
    """If there are any, its inputs are drawn near these, which are a reply's."""
    is_wide: bool = False
    """Its inputs are drawn at the larger scales."""
    given: tuple[str, ...] = ()
    """If there are any, these are its inputs, as JSON."""

    @property
    def is_extra(self) -> bool:
        """Its tests come on top of the task's small ones. They may show a fault, but there need not be any."""
        return bool(self.literals or self.is_wide or self.given)

    @property
    def base(self) -> "Subject":
        """The same target, with the task's small tests."""
        return Subject(self.bench, self.reference, self.contract, self.target)

    def key(self, what: str) -> str:
        """Return the name in the cache of something that is made of it."""
        texts = self.reference, self.contract, self.target
        inputs = sorted(self.literals, key=repr), self.is_wide, self.given
        return digest(what, self.bench.key, texts, inputs)

    def on(self, inputs: Iterable[State]) -> "Subject":
        return self.base._replace(given=tuple(dict.fromkeys(map(json.dumps, inputs))))


class Test(NamedTuple):
    """An input that meets the precondition, and what the reference makes of it."""

    before: State
    result: State | str
    """The reference's outcome, the name of its fault, or nothing if it cannot be run."""


class Derived(NamedTuple):
    """A target's tests, and what runs and shows them."""

    contract: Contract
    notation: Notation
    inputs: list[JudgedState]
    """Each with what the precondition says of it."""
    tests: list[Test]
    """The smallest first."""
    spent: list[int]
    """The steps that the reference takes on each test."""


def wider_subjects(subject: Subject) -> list[Subject]:
    """Return the subjects that test a target past its small inputs, whatever the reply."""
    notable = scales.notable_inputs(derive_tests(subject).notation.inputs)
    return [*([subject.on(notable)] if notable else []), subject._replace(is_wide=True)]


def tokens_that_run(tree: Tree, *, is_code: bool) -> list[str]:
    """Return a program's tokens without its proof, which is never run. Nor are the ghost functions beside code."""
    callables = [node for node in outline.by_name(tree).values() if node.kind in CALLABLES]
    idle = [node for node in callables if proof.is_lemma(node) or (is_code and node.ghost)]
    skipped = outline.token_set([*idle, *(piece for node in callables for piece in proof.erasable(node))])
    return [word for at, word in enumerate(tree.words) if at not in skipped]


def subjects_for_reply(subject: Subject, reply: list[str], computed: Iterable[int]) -> list[Subject]:
    """Return subjects for the numbers and characters in a reply's tokens, and those that it computes.

    That is how `x != 12345` is seen.
    """
    own, theirs = map(values.find_literals, (host.tokens_of(subject.reference), reply))
    theirs |= {abs(number) for number in computed if abs(number) > MAX_SMALL}
    new = sorted(theirs - own - {*range(3)}, key=repr)
    groups = [frozenset(new[at : at + MAX_LITERALS]) for at in range(0, min(len(new), 4 * MAX_LITERALS), MAX_LITERALS)]
    derived = derive_tests(subject)
    bases = _pick_evenly([test.before for test in derived.tests if scales.longest(test.before) > 1], 8)
    lengths = sorted(one for one in new if isinstance(one, int) and MAX_SIZE <= one <= MAX_STRETCHED)[:4]
    long = [
        scales.stretched(derived.notation.inputs, base, length + 1 + at % 3)
        for length in lengths
        for at, base in enumerate(bases[: 1 if length > values.MAX_LENGTH else None])
    ]
    numbers = [one for one in new if isinstance(one, int)][:MAX_LITERALS]
    formals = derived.notation.inputs
    aimed = long + [state for one in numbers for base in bases[::2] for state in scales.with_number(formals, base, one)]
    return [*(subject._replace(literals=group) for group in groups), *([subject.on(aimed)] if aimed else [])]


def subject_for_guesses(subject: Subject, guesses: Sequence[Guess]) -> Subject:
    """Return a subject whose inputs have the values that the solver gave. What it did not give is drawn."""
    notation, random = derive_tests(subject).notation, Random(0)
    inputs = []
    for guess in guesses:
        makers = _endless_makers(subject, notation, random)
        for maker in islice(makers, 2 * MAX_SIZE):
            maker.drawn += guess.numbers * 10
            with suppress(BottomlessError):
                state = maker.draw_state(notation.inputs)
                drawn = zip(notation.inputs, state["values"], strict=True)
                inputs.append(state | {"values": [_guessed(guess, formal, value) for formal, value in drawn]})
    return subject.on(inputs)


def shrink[Fault](
    subject: Subject, before: State, fault: Fault, search: Callable[[Subject], tuple[State, Fault] | None]
) -> Fault:
    """Return the fault on as simple an input as a few rounds find. `search` gives a subject's first fault, if any."""
    for _ in range(SHRINKING_ROUNDS):
        simpler = simpler_states(derive_tests(subject.base).notation.inputs, before)
        if max(scales.size(before), scales.magnitude(before)) <= SIMPLE or not simpler:
            break
        if (found := search(subject.on(simpler))) is None:
            break
        before, fault = found
    return fault


def prepare(subject: Subject, with_outcomes: bool) -> bool:
    """Put in the cache what every reply to a task is tested on, and return whether there is any."""
    try:
        for one in (subject, *wider_subjects(subject)):
            altered_outcomes(one) if with_outcomes else reference_truths(one)
    except UnrunnableError:
        return False
    return True


def _shared(subject: Subject, make: Callable[[Subject], object]) -> Json:
    """Return `make(subject)` as JSON has it, from the cache if any worker has made it before."""
    key, cache = subject.key(make.__name__), subject.bench.cache
    if (value := cache.get(key)) is None:
        cache.put(key, value := json.loads(json.dumps(make(subject))))
    return value


def _judged_states(rows: Json) -> list[JudgedState]:
    return [JudgedState(state, Truth(*truth)) for state, truth in rows]


@lru_cache(maxsize=64)
def derive_tests(subject: Subject) -> Derived:
    """Return a subject's inputs and tests. Raise UnrunnableError if no input found meets the precondition."""
    contract = compile_contract(subject.bench, subject.contract, subject.target)
    notation = contract.executable.notation(subject.target)
    inputs, tests, spent = _shared(subject, _make_tests)
    return Derived(contract, notation, _judged_states(inputs), [Test(*test) for test in tests], spent)


def _make_tests(subject: Subject) -> tuple[list[JudgedState], list[Test], list[int]]:
    contract = compile_contract(subject.bench, subject.contract, subject.target)
    notation = contract.executable.notation(subject.target)
    given = map(json.loads, subject.given)
    inputs = _judge_inputs(contract, given) if subject.given else _draw_inputs(subject, contract, notation)
    inputs.sort(key=lambda one: _order_of(one.state))
    chosen = _pick_evenly([state for state, truth in inputs if truth.value], len(subject.given) or TESTS)
    if not (chosen or subject.is_extra):
        raise UnrunnableError(f"no input was found that meets the precondition of `{subject.target}`")
    results, spent, _ = _run_reference(subject, chosen)
    # Where the reference runs out of steps, a test is kept only if a reply need not finish it either.
    kept = [at for at, result in enumerate(results) if result != UNFINISHED or reply_limit(chosen[at], 0).is_large]
    kept = kept or ([] if subject.is_extra else [0])
    return inputs, [Test(chosen[at], results[at]) for at in kept], [spent[at] for at in kept]


def _draw_inputs(subject: Subject, contract: Contract, notation: Notation) -> list[JudgedState]:
    """Return inputs drawn afresh, and near misses of those that meet the precondition."""
    random, count = Random(0), EXTRA_DRAWS if subject.is_extra else DRAWS
    makers = _endless_makers(subject, notation, random)
    drawn = []
    for _ in range(count):
        with suppress(BottomlessError):
            drawn.append(next(makers).draw_state(notation.inputs))
    inputs = _judge_inputs(contract, drawn)
    allowed = [state for state, truth in inputs if truth.value]
    if subject.is_extra and len(allowed) < MAX_SIZE:
        allowed += [test.before for test in derive_tests(subject.base).tests]
    near = [next(makers).alter_state(notation.inputs, random.choice(allowed)) for _ in range(count) if allowed]
    return values.distinct(inputs + _judge_inputs(contract, near))


def _order_of(state: State) -> tuple[int, int, str]:
    return scales.magnitude(state) if is_large_for_contracts(state) else 0, scales.size(state), str(state)


@lru_cache(maxsize=64)
def reference_truths(subject: Subject) -> list[Truth | None]:
    """Return what the contract says of the reference's own outcome on each test."""
    return [truth and Truth(*truth) for truth in _shared(subject, _judge_reference)]


def _judge_reference(subject: Subject) -> list[Truth | None]:
    derived = derive_tests(subject)
    cases = ((before, [] if isinstance(result, str) else [result]) for before, result in derived.tests)
    return [next(iter(one.posts), None) for one in derived.contract.judge(cases, REFERENCE_STEPS)]


@lru_cache(maxsize=16)
def altered_outcomes(subject: Subject) -> list[tuple[Test, list[JudgedState]]]:
    """Return some of the tests, each with outcomes at and near the reference's and what its contract says of them."""
    return [(Test(*test), _judged_states(near)) for test, near in _shared(subject, _alter_outcomes)]


def _alter_outcomes(subject: Subject) -> list[tuple[Test, list[JudgedState]]]:
    derived = derive_tests(subject)
    makers = _endless_makers(subject, derived.notation, Random(1))
    tests = [test for test in derived.tests if scales.longest(test.before) <= values.MAX_LENGTH + 3]
    chosen = _pick_evenly(tests, len(subject.given) or ALTERED_TESTS)
    common = _commonest_results(derived)
    count = EXTRA_ALTERATIONS if subject.is_wide or len(chosen) > ALTERED_TESTS else ALTERATIONS
    candidates = [values.distinct(_outcomes_near(test, derived.notation, makers, common, count)) for test in chosen]
    return _judge_outcomes(derived.contract, list(zip(chosen, candidates, strict=True)))


def guessed_outcomes(subject: Subject, guesses: Sequence[Guess]) -> list[tuple[Test, list[JudgedState]]]:
    """Return each test with the reference's outcome changed to have the results that the solver gave."""
    derived = derive_tests(subject)
    found = []
    for test in derived.tests if guesses else ():
        if not isinstance(test.result, str):
            own = list(zip(derived.notation.outputs, test.result["values"], strict=True))
            results = ([_guessed(guess, formal, value) for formal, value in own] for guess in guesses)
            found.append((test, [{"values": one, "heap": test.result["heap"]} for one in results]))
    return _judge_outcomes(derived.contract, found)


def _guessed(guess: Guess, formal: Sequence[Json], otherwise: Json) -> Json:
    """Return the solver's value for a number or a Boolean, if it gave one that is of the type."""
    name, shape = formal
    value = guess.formals.get(name)
    if shape[0] == "int" and type(value) is int:
        return values.into_range(value, *shape[1:])
    return value if shape[0] == "bool" and type(value) is bool else otherwise


def _judge_outcomes(contract: Contract, cases: list[tuple[Test, list[State]]]) -> list[tuple[Test, list[JudgedState]]]:
    judged = contract.judge(((test.before, states) for test, states in cases), REFERENCE_STEPS)
    return [
        (test, [JudgedState(state, truth) for state, truth in zip(states, truths, strict=True) if truth])
        for (test, states), (_, truths, _) in zip(cases, judged, strict=True)
    ]


def _endless_makers(subject: Subject, notation: Notation, random: Random) -> Iterator[Maker]:
    """Yield makers without end, their sizes going round from 1 to MAX_SIZE."""
    mentioned = subject.literals or values.find_literals(host.tokens_of(subject.reference))
    while True:
        for limit in range(1, MAX_SIZE + 1):
            yield (scales.WideMaker if subject.is_wide else Maker)(random, notation.named, mentioned, limit)


def _judge_inputs(contract: Contract, drawn: Iterable[State]) -> list[JudgedState]:
    """Return the distinct inputs on which the precondition can be evaluated, each with its value."""
    states = sorted(values.distinct(drawn), key=is_large_for_contracts)
    judged = contract.judge(((state, ()) for state in states), REFERENCE_STEPS)
    return [JudgedState(state, one.pre) for state, one in zip(states, judged, strict=True) if one.pre]


def _pick_evenly[T](items: list[T], count: int) -> list[T]:
    """Return at most `count` items: the first few, and the others evenly, the last included."""
    if len(items) <= count:
        return items
    first = count // 4
    rest = items[first:]
    return items[:first] + [rest[at * (len(rest) - 1) // (count - first - 1)] for at in range(count - first)]


def _run_reference(subject: Subject, inputs: list[State]) -> Outcomes:
    """Return what the reference makes of each input, as in `Test.result`."""
    cases = [(one, Limit(REFERENCE_STEPS, reply_limit(one, 0).is_large)) for one in inputs]
    with suppress(host.SourceError, UnrunnableError):
        if cases:
            return compile_program(subject.bench, subject.reference, subject.target).run(
                subject.target, cases, len(cases)
            )
    return Outcomes([""] * len(inputs), [0] * len(inputs), [])


def reply_limit(before: State, spent: int) -> Limit:
    """Return the steps that written code may take on an input, on which the reference `spent` so many."""
    if (largest := scales.magnitude(before)) > MAX_ENFORCED or scales.longest(before) > MAX_ENFORCED_LENGTH:
        return Limit(LARGE_INPUT_STEPS + spent, is_large=True)
    return Limit(REPLY_STEPS + 100 * spent + largest**3)


def _commonest_results(derived: Derived) -> list[Json]:
    """Return the reference's commonest results. An array or object belongs to one heap, so it cannot be borrowed."""
    kinds = {kind for _, shape in derived.notation.outputs for kind in values.kinds_in(shape, derived.notation.named)}
    counts = Counter(json.dumps(result["values"]) for _, result in derived.tests if not isinstance(result, str))
    return [] if kinds & {"array", "class"} else [json.loads(result) for result, _ in counts.most_common(BORROWED)]


def _outcomes_near(
    test: Test, notation: Notation, makers: Iterator[Maker], common: list[Json], count: int
) -> Iterator[State]:
    """Yield the reference's outcome, or a random one if it has none, and then outcomes that differ a little from it."""
    heap = test.before["heap"]
    fixed = len(heap)
    with suppress(BottomlessError):
        right = next(makers).draw_state(notation.outputs, heap) if isinstance(test.result, str) else test.result
        yield right
        yield {"values": right["values"], "heap": heap + right["heap"][fixed:]}
        yield from ({"values": borrowed, "heap": right["heap"]} for borrowed in common)
        for attempt in range(count):
            maker = next(makers)
            start = maker.draw_state(notation.outputs, right["heap"]) if attempt % 10 == 9 else right
            once = maker.alter_state(notation.outputs, start, fixed)
            yield maker.alter_state(notation.outputs, once, fixed) if attempt % 4 == 3 else once
