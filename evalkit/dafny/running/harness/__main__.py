"""Read a program and the calls to make of it, and print what came of each.

If Python cannot load the program, it prints why, as a string. So a status other than 0 says nothing of the program.
"""

import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from .loading import Json, UnfinishedError
from .machine import Machine

MEMORY = 1 << 30
PATIENCE = 3
WATCHED_CASES, WATCHED_STEPS = 16, 20_000


class Answer(NamedTuple):
    """What some clauses come to. Outside the sandbox it is read as a `Truth`."""

    value: bool
    certain: bool


class Budget:
    """Gives each call its steps. Once PATIENCE calls have run out, those on large inputs get a twentieth."""

    def __init__(self) -> None:
        self.unfinished = 0

    def steps(self, limit: Json) -> int:
        steps, is_large = limit
        return int(steps // 20 if is_large and self.unfinished >= PATIENCE else steps)


def run(machine: Machine, method: Json, cases: list[Json], mutant: int, patience: int) -> Json:
    """Return the state that each input leads to, or the name of a fault. Stop after `patience` faults.

    A case is an input and its `Limit`. To run out of steps on a large input does not count against the patience.
    """
    results: list[Json] = []
    spent: list[int] = []
    machine.mutant, budget = mutant, Budget()
    for before, limit in cases:
        spent.append(budget.steps(limit))
        try:
            returned = machine.call(method, machine.enter(method, before), spent[-1])
            spent[-1] -= machine.steps
            outputs = [returned] if len(method["outputs"]) == 1 else returned or []
            results.append(machine.encode_state(method["outputs"], outputs, before))
        except (UnfinishedError, RecursionError, MemoryError):
            results.append("Unfinished")
            budget.unfinished += 1
            patience -= not limit[1]
        except Exception as error:  # noqa: BLE001
            not_compiled = isinstance(error, AttributeError) and isinstance(error.obj, type)
            results.append("NameError" if not_compiled else type(error).__name__)
            patience -= 1
        if not patience:
            break
    return {"results": results, "spent": spent, "reached": sorted(machine.reached)}


def judge(machine: Machine, method: Json, contract: Json, cases: list[Json]) -> Json:
    """Return what the precondition says of each input and, if it holds, the postcondition of each outcome.

    A case is an input, its `Limit` and its outcomes, and gives the fields of an `Evaluation`. To change what the frame
    does not name is to break the postcondition.
    """
    budget = Budget()

    def evaluate(clauses: list[Json], limit: Json, before: Json, after: Json = None) -> Answer | None:
        # A contract that keeps running out of steps is not given them in full again, on any input.
        steps, certain = budget.steps([limit[0], True]), not contract["chooses"]
        try:
            arguments = machine.enter(method, before, after)
            for clause in clauses:
                machine.doubted = set()
                if not machine.call(clause, arguments, steps):
                    return Answer(False, False not in machine.doubted and not contract["chooses"])
                certain &= True not in machine.doubted
        except (UnfinishedError, RecursionError, MemoryError):
            budget.unfinished += 1
            return None
        except Exception:  # noqa: BLE001
            return None
        return Answer(True, certain)

    answers: list[Json] = []
    for before, limit, outcomes in cases:
        unfinished = budget.unfinished
        pre = evaluate(contract["requires"], limit, before)
        machine.frame = set()
        # Evaluating the `modifies` clauses fills `machine.frame`.
        frame = evaluate(contract["modifies"], limit, before) if pre and pre.value and outcomes else None
        if pre is None or frame is None:
            answers.append([pre, [None] * len(outcomes), budget.unfinished > unfinished])
            continue
        posts: list[Answer | None] = []
        for after in outcomes:
            if posts and posts[-1] is None and limit[1]:
                post = None
            elif _changes_only(machine.frame, before, after):
                post = evaluate(contract["ensures"], limit, before, after)
            else:
                post = Answer(False, certain=True)
            posts.append(post and Answer(post.value, post.certain and pre.certain and frame.certain))
        answers.append([pre, posts, budget.unfinished > unfinished])
    return answers


def constants(compiled: Json, operation: Callable[..., Json], call: Json) -> list[int]:
    """Return the numbers that a program compares with and that no input changes, such as `Pow(2, 31)`."""
    machine = Machine(compiled, is_watched=True)
    small = [case for case in call["cases"] if not case[1][1]]
    few = [[before, [WATCHED_STEPS, True], *rest] for before, _, *rest in small[:: len(small) // WATCHED_CASES + 1]]
    operation(machine, **call | {"cases": few})
    return sorted(
        {
            number
            for seen in machine.compared.values()
            if len(seen) == 1
            for number in seen
            if number.bit_length() < 1000
        }
    )


def _changes_only(frame: set[tuple[int, str]], before: Json, after: Json) -> bool:
    """Return whether all that changed from `before` to `after` is in the frame, a set of cells and field names."""
    return all(
        old == new or (at, "") in frame or (shape[0] == "class" and (at, shape[3][place][0]) in frame)
        for at, ((shape, _, olds), (_, _, news)) in enumerate(zip(before["heap"], after["heap"], strict=False))
        for place, (old, new) in enumerate(zip(olds, news, strict=True))
    )


def _raise_unfinished(*_: object) -> None:
    raise UnfinishedError


if __name__ == "__main__":
    # macOS refuses this, as does a machine whose own limit is lower. The pool's cap on memory still holds.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGVTALRM, _raise_unfinished)
    sys.setrecursionlimit(5000)
    compiled, operation, calls, is_watched = json.load(sys.stdin)
    # What the program prints goes nowhere, so it cannot pass for a result.
    answer = sys.stdout
    sys.stdout = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: PTH123, SIM115
    operations: dict[str, Callable[..., Json]] = {"run": run, "judge": judge}
    try:
        loaded = Machine(compiled)
        answers = [operations[operation](loaded, **call) for call in calls]
        text = json.dumps([answers, constants(compiled, operations[operation], calls[0]) if is_watched else []])
    except OSError:
        raise
    except (Exception, UnfinishedError) as error:  # noqa: BLE001
        text = json.dumps(f"{type(error).__name__}: {error}"[:300])
    answer.write(text)
    answer.flush()
