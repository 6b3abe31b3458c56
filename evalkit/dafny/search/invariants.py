"""The templates for loop invariants. Each guesses freely: what is false is dropped by Houdini's loop."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, permutations, product

from evalkit.dafny.search import terms as t
from evalkit.dafny.search.goals import Contract
from evalkit.dafny.search.loops import Loop, Values
from evalkit.dafny.search.terms import Term, fact

type Template = Callable[[Loop, Contract], Iterable[Term]]


def bounds(loop: Loop, contract: Contract) -> Iterator[Term]:
    """A quantity stays on one side of where it began, and overshoots the guard by one step at most."""
    for quantity in loop.quantities:
        start, way = loop.first(quantity), loop.directions.get(quantity, 0)
        if start and way:
            yield fact(start, "<=" if way > 0 else ">=", quantity)
        if quantity.op != t.SIZE:
            yield fact(0, "<=", quantity)
            yield from [fact(-1, "<=", quantity)] * (way < 0)
    for comparison in loop.comparisons:
        left, right = comparison.args
        if comparison in loop.guard or len(loop.guard) == 0:
            yield fact(left, "<=", right + (comparison.op == "<="))
            yield from [fact(right, "<=", left)] * (comparison.op == "!=")
    for index, whole in _lookups(loop):
        yield fact(index, "<=", t.length(whole))
        yield fact(index, "<", t.length(whole))
    for quantity, counter in product(loop.quantities, loop.counters):
        follows = quantity in loop.directions or t.substitute(quantity, loop.after).mentions([counter])
        if follows and quantity not in {*loop.steps, *loop.counters} and not _is_element(quantity, loop):
            yield fact(quantity, "<=", counter)
            yield fact(quantity, "<", counter)


def wider_bounds(loop: Loop, contract: Contract) -> Iterator[Term]:
    """Order between any two quantities, and a guard that may be false from the start."""
    for comparison in loop.comparisons:
        left, right = comparison.args
        yield fact(left, "<=", right + 1)
        for counter in loop.counters:
            if start := loop.first(counter):
                yield fact(fact(left, "<=", right + (comparison.op == "<=")), "||", fact(counter, "==", start))
    for quantity in loop.quantities:
        yield fact(0, "<", quantity)
        yield fact(-1, "<=", quantity)
        if start := loop.first(quantity):
            yield fact(start, "<=", quantity)
            yield fact(quantity, "<=", start)
        for limit in _lengths(loop):
            yield fact(quantity, "<=", limit)
            yield fact(quantity, "<", limit)
    for one, other in permutations(loop.quantities[:5], 2):
        yield fact(one, "<=", other)
        yield fact(one, "<", other)


def lockstep(loop: Loop, _: Contract) -> Iterator[Term]:
    """Quantities with steady steps keep their proportion, and so may a sum or a difference of two that lack them."""
    steps = dict(loop.steps)
    for one, other in combinations([quantity for quantity in loop.directions if quantity not in steps][:4], 2):
        for both in (one + other, one - other):
            if start := loop.first(both):
                yield fact(both, "==", start)
    moves = [(quantity, start, step) for quantity, step in steps.items() if (start := loop.first(quantity))]
    moves.sort(key=lambda move: t.value_of(move[2]) not in (1, -1))
    for (one, one_start, one_step), (other, other_start, other_step) in product(moves[:1], moves[1:]):
        if t.value_of(one_step) in (1, -1):
            yield fact(other, "==", other_start + (one - one_start) * one_step * other_step)
        else:
            yield fact((one - one_start) * other_step, "==", (other - other_start) * one_step)


def definitions(loop: Loop, _: Contract) -> Iterator[Term]:
    """A variable that is computed from the others stays so, and a flag keeps its value until the loop ends."""
    back = {quantity: quantity - step for quantity, step in loop.steps.items()}
    for name in loop.changed:
        value = loop.after[name]
        if name.type == "bool":
            yield from (name, t.negation(name))
            for other in loop.changed:
                if other != name and loop.varies(loop.after[other]) and value.mentions([loop.after[other]]):
                    yield fact(name, "==", t.substitute(value, {loop.after[other]: other}))
        elif not value.mentions([name]) and value.op != t.CHOICE:
            yield fact(name, "==", t.substitute(value, back))
        if (start := loop.before.get(name)) and loop.varies(start):
            yield fact(name, "==", start)
        if t.is_array(name) and (size := loop.before.get(t.length(name))):
            yield fact(t.length(name), "==", size)
            yield Term("fresh(\0)", (name,), "bool")


def unchanged(loop: Loop, contract: Contract) -> Iterator[Term]:
    """The contract may hold all along, and so may a precondition of the variables that began as parameters."""
    yield from contract.goals
    for given in contract.givens:
        yield given
        yield t.substitute(given, _copies(loop))


def progress(loop: Loop, contract: Contract) -> Iterator[Term]:
    """A postcondition holds of the part that is done."""
    for goal in contract.goals:
        if goal.op != "exists":
            yield from _so_far(goal, loop, 0)


def shifted_progress(loop: Loop, contract: Contract) -> Iterator[Term]:
    """The same, off by one, or with another variable for the result."""
    for goal in contract.guesses:
        yield goal
        yield from _so_far(goal, loop, 0)
    for goal, shift in product(contract.goals, (0, -1, 1)):
        yield from _so_far(goal, loop, shift)


def witness(loop: Loop, contract: Contract) -> Iterator[Term]:
    """What is known to exist is in the part that is left."""
    for given in contract.givens:
        if given.op == "exists":
            variables, within, claim = t.opened(given)
            pairs = zip(variables, loop.counters.items(), strict=False)
            left = [fact(counter, "<=" if way > 0 else ">=", k) for k, (counter, way) in pairs]
            yield t.quantified("exists", variables, [*left, *within], claim)
        elif given.op == "in" and t.is_list(given.args[1]):
            for counter in loop.counters:
                yield given.having(given.args[0], t.sliced(t.SUFFIX, _unsliced(given.args[1]), counter))


def remainder(loop: Loop, contract: Contract) -> Iterator[Term]:
    """What has been gathered, with the function of what is left, is the function of the whole."""
    for goal in contract.goals:
        for whole in [side for side in goal.args if goal.op in ("==", "<==>") and not loop.varies(side)]:
            rests = [t.substitute(whole, _copies(loop))]
            for counter, way in loop.counters.items():
                rests.append(_cut(whole, t.SUFFIX if way > 0 else t.PREFIX, counter, loop))
                if t.is_call(whole) and (start := loop.first(counter)):
                    rests.append(whole.having(*(counter if arg == start else arg for arg in whole.args)))
            for rest in filter(loop.varies, rests):
                yield fact(rest, "==", whole)
                for name in loop.changed:
                    if name.type == whole.type and not rest.mentions([name]):
                        yield from (fact(both, "==", whole) for both in _gathered(name, rest, loop))
    for name, start in [(name, start) for start, name in _copies(loop).items() if t.is_collection(name)]:
        for other in loop.changed:
            if other != name and t.is_collection(other):
                yield fact(Term("+", (_bag(other), _bag(name)), "multiset<>"), "==", _bag(start))
        if t.is_list(name):
            yield fact(name, "==", t.sliced(t.SUFFIX, start, t.length(start) - t.length(name)))
        else:
            yield fact(name, "<=", start)


def folds(loop: Loop, contract: Contract, shifts: tuple[int, ...] = (0,)) -> Iterator[Term]:
    """An accumulator is a specification function of the part that is done: `v == F(s, i)`."""
    accumulators = [name for name in loop.changed if name not in loop.counters]
    parts = (part for goal in contract.goals for part in goal.walk())
    calls = dict.fromkeys(part for part in parts if _is_fold(part, contract) and not loop.varies(part))
    for shift, call in product(shifts, calls):
        for partial in _so_far(call, loop, shift):
            for sibling in _siblings(partial, contract):
                yield from (fact(name, "==", sibling) for name in accumulators if name.type == sibling.type)


def shifted_folds(loop: Loop, contract: Contract) -> Iterator[Term]:
    """The same, a step ahead or behind, as for Fibonacci's numbers."""
    return folds(loop, contract, (1, -1))


def passed_tests(loop: Loop, contract: Contract) -> Iterator[Term]:
    """No earlier iteration left the loop, and none would improve on the best so far."""
    for k, done, at_k in _iterations(loop):
        for leave in loop.exits:
            if (lifted := t.substitute(leave, at_k)).mentions([k]):
                yield t.quantified("forall", [k], done, t.negation(lifted))
        for target, value, when in loop.writes:
            if target.type == "bool" and value in (t.TRUE, t.FALSE) and t.substitute(when, at_k).mentions([k]):
                found = t.quantified("exists", [k], done, t.substitute(when, at_k))
                yield fact(fact(target, "==", value), "<==>", found)
        for test in loop.tests + [value.args[0] for _, value, _ in loop.writes if value.op == t.CHOICE]:
            lifted = t.substitute(test, at_k)
            if test.op in t.ORDERS and lifted.mentions([k]) and lifted.mentions({*loop.changed} - {*at_k}):
                if test not in loop.exits and t.negation(test) not in loop.exits:
                    yield t.quantified("forall", [k], _widened(k, done), fact(lifted.args[1], "<=", lifted.args[0]))
        for target, value, when in loop.writes:
            if target in loop.changed and when != t.TRUE and value.op == t.INDEX:
                yield t.quantified("exists", [k], _widened(k, done), fact(target, "==", t.substitute(value, at_k)))


def chosen(loop: Loop, _: Contract) -> Iterator[Term]:
    """Variables that are set together stay in step, and one that records a place records why."""
    for (one, value, when), (other, place, same) in permutations(loop.writes, 2):
        together = when == same != t.TRUE and one != other and one in loop.changed and other in loop.changed
        if together and place in loop.counters and value.mentions([place]):
            yield fact(one, "==", t.substitute(value, {place: other}))
    for name, place, when in loop.writes:
        if name in loop.changed and place in loop.counters and when != t.TRUE and (start := loop.first(name)):
            yield fact(fact(name, "==", start), "||", t.conjunction(_between(name, place, when, loop)))


def stores(loop: Loop, _: Contract) -> Iterator[Term]:
    """Each earlier iteration's write to an array, or addition to a sequence, is still there."""
    arrays = [write.target.args[0] for write in loop.writes if write.target.op == t.INDEX]
    for k, done, at_k in _iterations(loop):
        for target, value, when in loop.writes:
            if value.op == "+" and value.args[0] == target and value.args[1].op == "[\0]":
                target, value = t.element(target, t.length(target)), value.args[1].args[0]
            if target.op != t.INDEX:
                continue
            place = t.substitute(target.args[1], at_k)
            written = fact(when, "==>", fact(target, "==", value))
            was = {part: t.old(part) for side in (value, when) for part in side.walk() if _reads(part, arrays)}
            earlier = fact(t.substitute(when, was), "==>", fact(target, "==", t.substitute(value, was)))
            # A quantifier over the place itself has a trigger, and one over the iteration may have none.
            offset = t.solve(place - (spare := Term("?")), k)
            by_place = {k: t.substitute(offset, {spare: k})} if offset else {}
            for claim in (earlier, written) if place.mentions([k]) else ():
                within = [t.substitute(bound, by_place) for bound in done]
                yield t.quantified("forall", [k], within, t.substitute(t.substitute(claim, at_k), by_place))


def frames(loop: Loop, contract: Contract) -> Iterator[Term]:
    """An array is as it was, beyond the places that have been written."""
    k = _index(loop)
    places: dict[Term, list[Term]] = {}
    for target, _, _ in loop.writes:
        if target.op == t.INDEX and target.args[0] not in loop.changed and t.length(target.args[0]) not in loop.before:
            places.setdefault(target.args[0], []).append(target.args[1])
    for array, indices in places.items():
        ahead, behind = [], []
        for index in dict.fromkeys(indices):
            way = sum(times * loop.directions.get(part, 0) for part, times in t.coefficients(index).items())
            if way:
                ahead.append(fact(index, "<=" if way > 0 else ">=", k))
                behind += [fact(k, "<" if way > 0 else ">", start) for start in [loop.first(index)] if start]
        same = fact(t.element(array, k), "==", t.old(t.element(array, k)))
        for part in [ahead, *([bound] for bound in ahead + behind if bound != fact(k, "<", 0))]:
            yield t.quantified("forall", [k], [fact(0, "<=", k), fact(k, "<", t.length(array)), *part], same)


# The first stage is small, and proves most of what can be proved. Earlier invariants make later ones well formed.
TEMPLATES: dict[Template, int] = {
    bounds: 0,
    wider_bounds: 1,
    lockstep: 0,
    definitions: 0,
    unchanged: 0,
    progress: 0,
    folds: 0,
    witness: 0,
    frames: 0,
    passed_tests: 0,
    stores: 0,
    chosen: 0,
    remainder: 0,
    shifted_folds: 1,
    shifted_progress: 1,
}


def _index(loop: Loop) -> Term:
    return t.unused(Term("k", (), "int", is_variable=True), loop.scope)


def _is_element(name: Term, loop: Loop) -> bool:
    return any(part.op == t.INDEX for write in loop.writes if write.target == name for part in write.value.walk())


def _lengths(loop: Loop) -> list[Term]:
    return [t.length(name) for name in loop.scope if t.is_list(name)]


def _lookups(loop: Loop) -> Iterator[tuple[Term, Term]]:
    """Each quantity that may be an index, with the list that it may index."""
    terms = [*loop.guard, *loop.tests, *(term for write in loop.writes for term in write[:2])]
    for part in (part for term in terms for part in term.walk() if part.op == t.INDEX and t.is_list(part.args[0])):
        whole, index = part.args
        yield from ((quantity, whole) for quantity in loop.quantities if index.mentions([quantity]))


def _copies(loop: Loop) -> Values:
    """The variable that each parameter was copied to."""
    return {start: name for name in loop.changed if (start := loop.first(name)) and start.free}


def _so_far(goal: Term, loop: Loop, shift: int) -> Iterator[Term]:
    """The ways to say a goal of only the part that is done."""
    if not any(part.op in t.QUANTIFIERS for part in goal.walk()) or any(map(t.is_call, goal.walk())):
        yield from (new for ends in _ends(loop, shift) if (new := t.substitute(goal, ends)) != goal)
    for counter, way in loop.counters.items():
        for edge in [counter + shift] if way > 0 else [counter + shift, counter + 1] if not shift else []:
            variants = [_cut(goal, t.PREFIX if way > 0 else t.SUFFIX, edge, loop)]
            variants += [_narrow(goal, which, "<" if way > 0 else ">=", edge) for which in (0, -1)]
            yield from (variant for variant in variants if variant != goal)


def _ends(loop: Loop, shift: int) -> Iterator[Values]:
    """Ways to put a counter in place of the limit that it is heading for."""
    for comparison in loop.comparisons:
        left, right = comparison.args
        gap = right - left + (comparison.op == "<=")
        if loop.varies(gap):
            for limit in t.coefficients(gap):
                if limit != t.ONE and not loop.varies(limit) and (value := t.solve(gap, limit)):
                    aliases = [name for name, known in loop.before.items() if known == limit and not loop.varies(name)]
                    yield dict.fromkeys([limit, *aliases], value + shift)
            if t.value_of(right) not in (None, 0, 1):
                yield {right: left + shift - (comparison.op == "<=")}
    for counter, way in loop.counters.items():
        if way < 0 and (start := loop.first(counter)) and start.free:
            yield {start: start - counter + shift}
            yield {t.ZERO: counter + shift}
        elif way > 0 and (lengths := [size for size in _lengths(loop) if not loop.varies(size)]):
            yield dict.fromkeys(lengths, counter + shift)


def _narrow(goal: Term, which: int, op: str, edge: Term) -> Term:
    """With the first or last variable of each outermost quantifier kept to one side of an edge."""
    if goal.op not in t.QUANTIFIERS:
        return goal.having(*(_narrow(arg, which, op, edge) if arg.type == "bool" else arg for arg in goal.args))
    variables, within, claim = t.opened(t.avoiding(goal, edge))
    k = variables[which]
    if k.type != "int" or not any(bound.op in t.ORDERS and k in bound.args for bound in within):
        return goal
    return t.quantified(goal.op, variables, [*within, fact(k, op, edge)], claim)


def _unsliced(whole: Term) -> Term:
    return whole.args[0] if whole.op == t.WHOLE else whole


def _cut(goal: Term, form: str, edge: Term, loop: Loop) -> Term:
    """With each list that is used whole cut at an edge, but for those that the loop builds."""
    if goal.op == t.WHOLE or (goal.type.startswith("seq<") and not goal.args and goal.op.isidentifier()):
        return goal if loop.varies(goal) else t.sliced(form, _unsliced(goal), edge)
    if goal.op in (t.PREFIX, t.SUFFIX, t.SLICE) or (goal.op in (t.INDEX, t.SIZE) and t.is_list(goal.args[0])):
        return goal
    if goal.op in t.BINDERS:
        goal = t.avoiding(goal, edge)
        return goal.having(*goal.args[:-1], _cut(goal.args[-1], form, edge, loop))
    return goal.having(*(_cut(arg, form, edge, loop) for arg in goal.args))


def _gathered(name: Term, rest: Term, loop: Loop) -> Iterator[Term]:
    """An accumulator joined to the rest, by each operator that the loop applies to it."""
    for part in loop.after[name].walk():
        if part.op in ("+", "-", "*", "&&", "||") and part.mentions([name]):
            op, leads = part.op.replace("-", "+"), part.args[0].mentions([name]) or name.type == "int"
            yield Term(op, (name, rest) if leads else (rest, name), name.type)


def _bag(collection: Term) -> Term:
    return collection if collection.type.startswith("multiset") else Term("multiset(\0)", (collection,), "multiset<>")


def _is_fold(term: Term, contract: Contract) -> bool:
    return t.is_call(term) and term.args[0] in contract.functions


def _siblings(call: Term, contract: Contract) -> Iterator[Term]:
    """The call, and the same arguments given to each function that it leads to and that can take them."""
    yield call
    if not _is_fold(call, contract):
        return
    reached = [contract.functions[call.args[0]]]
    for function in reached:
        for other in contract.functions.values():
            if other not in reached and function.body.mentions([other.name]):
                reached.append(other)
                if [formal.type for formal in other.parameters] == [arg.type for arg in call.args[1:]]:
                    yield Term(call.op, (other.name, *call.args[1:]), other.body.type)


def _iterations(loop: Loop) -> Iterator[tuple[Term, list[Term], Values]]:
    """A name for an earlier value of the counter, its range, and what the steady quantities were then."""
    k = _index(loop)
    units = [quantity for quantity in loop.counters if t.value_of(loop.steps.get(quantity, t.ZERO)) in (1, -1)]
    creeping = [q for q in loop.counters if all(t.value_of(w.value - q) for w in loop.writes if w.target == q)]
    for counter in units[:1] or creeping[:2]:
        way, start = loop.counters[counter], loop.first(counter) or t.ZERO
        at_k = {
            quantity: first + (k - start) * step * t.number(way)
            for quantity, step in loop.steps.items()
            if units and (first := loop.first(quantity))
        }
        done = (
            [fact(start, "<=", k), fact(k, "<", counter)] if way > 0 else [fact(counter, "<", k), fact(k, "<=", start)]
        )
        yield k, done, at_k | {counter: k}


def _widened(k: Term, done: list[Term]) -> list[Term]:
    """The range, widened to take in the places that were looked at before the loop."""
    start = done[0].args[0]
    if done[0].op == "<":
        return done
    return [fact(start - t.coefficients(start).get(t.ONE, 0), "<=", k), done[1]]


def _between(name: Term, counter: Term, when: Term, loop: Loop) -> list[Term]:
    behind = fact(name, "<" if loop.counters[counter] > 0 else ">", counter)
    why = [part for part in t.conjuncts(when) if not part.mentions([name])]
    return [fact(0, "<=", name), behind, *(t.substitute(part, {counter: name}) for part in why)]


def _reads(term: Term, arrays: list[Term]) -> bool:
    return term.op == t.INDEX and term.args[0] in arrays
