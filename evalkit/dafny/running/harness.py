"""Call compiled Dafny on the values of values.py. This file runs alone in the sandbox, and imports nothing of evalkit.

A call is cut off after a number of steps, so that its outcome does not depend on the machine.
"""

import ast
import builtins
import json
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from types import ModuleType
from typing import Any

MEMORY = 1 << 30
SECONDS = 10
"""For one call. Only arithmetic on vast numbers takes this long within its steps."""
PATIENCE = 3
"""After this many evaluations of a contract run out of steps, the rest get a hundredth of them."""
STEP = "count a step"

type Json = Any


class UnfinishedError(BaseException):
    pass


class Absent:
    """A module that was not compiled."""

    def __getattr__(self, name: str) -> None:
        raise NameError(name)


class Sample:
    """Some of the values of a type. A quantifier that goes through them all has no certain answer."""

    def __init__(self, machine: "Machine", shape: Json, values: list[Json]) -> None:
        self.machine, self.shape, self.values = machine, shape, values

    def __getattr__(self, _: str) -> Iterator[Any]:
        for value in self.values:
            with suppress(TypeError):
                yield self.machine.decode(self.shape, value)
        self.machine.certain = False


class Machine:
    def __init__(self, program: Json) -> None:
        self.files: dict[str, str] = {name.split("/")[0].removesuffix(".py"): text for name, text in program["files"]}
        self.named, self.steps, self.certain, self.mutant = program["named"], 0, True, -1
        self.objects: list[Any] = []
        self.past: list[Any] = []
        self.present: list[list[Any]] = []
        self.reached: set[int] = set()
        self.frame: set[tuple[int, str]] = set()
        self.modules: dict[str, ModuleType] = {}
        self.builtins = vars(builtins) | {"__import__": self._import, STEP: self.step}
        self.builtins |= {name: Sample(self, shape, values) for name, shape, values in program["samples"]}
        self.runtime: Any = self._load("_dafny")
        _check_bounds(self.runtime)
        self._load("module_")

    def _import(self, name: str, *context: Any) -> Any:
        wants_names = len(context) > 2 and context[2]
        if name in self.files and not wants_names:
            return self._load(name)
        return __import__(name, *context) if wants_names or name in ("sys", "builtins") else Absent()

    def _load(self, name: str) -> ModuleType:
        if name not in self.modules:
            module = self.modules[name] = sys.modules[f"dafny {name}"] = ModuleType(f"dafny {name}")
            code = self.files[name] if name == "_dafny" else _counted(self.files[name])
            vars(module)["__builtins__"] = self.builtins
            exec(compile(code, name, "exec"), vars(module))
            for hook in ("then", "now", "fresh", "unchanged", "frame", "reach", "mutant"):
                if hasattr(module, "default__"):
                    setattr(module.default__, f"evalkit_k{hook}", getattr(self, f"_{hook}"))
        return self.modules[name]

    def step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise UnfinishedError

    def find(self, path: str) -> Any:
        module, name = path.split(".")
        return getattr(self._load(module), name)

    def call(self, member: Json, arguments: list[Any], steps: int) -> Any:
        function = getattr(self.find(member["owner"]), member["name"])
        # A generic member first takes the default value of each of its types.
        defaults = [int] * (function.__code__.co_argcount - len(arguments))
        receiver = int(member["inputs"][:1] != [] and member["inputs"][0][0] == "this")
        self.steps = steps
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
        try:
            return function(*arguments[:receiver], *defaults, *arguments[receiver:])
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def decode(self, shape: Json, value: Json) -> Any:
        """Raises TypeError if the value is outside a subset type."""
        match shape:
            case ["named", name]:
                return self.decode(self.named[name], value)
            case ["subset", base, path]:
                return _member(self.decode(base, value), self.find(path)._Is)
            case ["nullable", base]:
                return None if value is None else self.decode(base, value)
            case ["array" | "class", *_]:
                return self.objects[value]
            case ["char"]:
                return self.runtime.CodePoint(value)
            case ["real"]:
                return self.runtime.BigRational(*value)
            case ["seq" | "set" | "multiset" as kind, item]:
                make = {"seq": self.runtime.Seq, "set": self.runtime.Set, "multiset": self.runtime.MultiSet}[kind]
                return make([self.decode(item, one) for one in value])
            case ["map", key, item]:
                return self.runtime.Map({self.decode(key, at): self.decode(item, one) for at, one in value})
            case ["function", key, item]:
                table, otherwise = self.decode(["map", key, item], value[0]), self.decode(item, value[1])
                return lambda argument: table.get(argument, otherwise)
            case ["datatype", *constructors]:
                _, path, fields = constructors[value[0]]
                parts = [self.decode(field, one) for field, one in zip(fields, value[1:], strict=True)]
                return self.find(path)(*parts) if path else tuple(parts)
        return value

    def encode(self, shape: Json, value: Any, cells: list[Json]) -> Json:
        """An object that is new gets a cell, which `state` fills."""
        self.step()
        match shape:
            case ["named", name]:
                return self.encode(self.named[name], value, cells)
            case ["subset", base, path]:
                return self.encode(base, _member(value, self.find(path)._Is), cells)
            case ["nullable", base]:
                return None if value is None else self.encode(base, value, cells)
            case ["array" | "class", *_]:
                if self._index(_member(value, lambda one: one is not None)) == len(self.objects):
                    self.objects.append(value)
                    cells.append(shape)
                return self._index(value)
            case ["int", least, beyond]:
                if value.bit_length() > 10_000:
                    raise UnfinishedError
                return _member(value, lambda one: (least is None or least <= one) and (beyond is None or one < beyond))
            case ["real"]:
                return [self.encode(["int", None, None], part, cells) for part in value.as_integer_ratio()]
            case ["seq" | "set" | "multiset" as kind, item]:
                items = [self.encode(item, one, cells) for one in value.Elements]
                return items if kind == "seq" else sorted(items, key=json.dumps)
            case ["map", key, item]:
                pairs = ([self.encode(key, at, cells), self.encode(item, one, cells)] for at, one in value.items)
                return sorted(pairs, key=json.dumps)
            case ["datatype", *constructors]:
                at = next(at for at, one in enumerate(constructors) if not one[1] or type(value) is self.find(one[1]))
                return [at, *(self.encode(*pair, cells) for pair in zip(constructors[at][2], value, strict=True))]
        return value

    def state(self, formals: Json, values: list[Any], before: Json) -> Json:
        cells, heap = [cell[0] for cell in before["heap"]], list[Json]()
        encoded = [self.encode(shape, value, cells) for (_, shape), value in zip(formals, values, strict=True)]
        for shape, one in zip(cells, self.objects, strict=False):
            if shape[0] == "array":
                items = reduce(lambda rows, _: [item for row in rows for item in row], one.dims[1:], one.arr)
                heap.append([shape, one.dims, [self.encode(shape[1], item, cells) for item in items]])
            else:
                heap.append([shape, [], [self.encode(kind, getattr(one, name), cells) for _, name, kind in shape[3]]])
        return {"values": encoded, "heap": heap}

    def enter(self, member: Json, before: Json, after: Json = None) -> list[Any]:
        """Build the heap of `after`, with that of `before` as its past. Returns the inputs, then the outputs."""
        heap, self.steps, self.present = (after or before)["heap"], 100_000, []
        self.objects = [
            self.runtime.Array(None, *dims) if shape[0] == "array" else object.__new__(self.find(shape[2]))
            for shape, dims, _ in heap
        ]
        self.past = list(map(self._contents, before["heap"]))
        self._fill(list(map(self._contents, heap)))
        formals = member["inputs"] + (member["outputs"] if after else [])
        values = before["values"] + (after["values"] if after else [])
        return [self.decode(shape, value) for (_, shape), value in zip(formals, values, strict=True)]

    def _contents(self, cell: Json) -> dict[str, Any]:
        shape, dims, items = cell
        if shape[0] == "class":
            return {name: self.decode(kind, item) for (_, name, kind), item in zip(shape[3], items, strict=True)}
        return {"dims": dims, "arr": _nested([self.decode(shape[1], item) for item in items], dims)}

    def _fill(self, contents: list[Any]) -> None:
        for one, fields in zip(self.objects, contents, strict=False):
            one.__dict__ = fields

    def _index(self, target: Any) -> int:
        return next((at for at, one in enumerate(self.objects) if one is target), len(self.objects))

    def _indices(self, value: Any) -> list[int]:
        is_collection = isinstance(value, self.runtime.Seq | self.runtime.Set | self.runtime.MultiSet)
        return [self._index(one) for one in (value.Elements if is_collection else [value])]

    # What follows stands in for the functions of executable.HOOKS.

    def _then(self) -> bool:
        self.present.append([vars(one) for one in self.objects])
        self._fill(self.past)
        return True

    def _now(self, _: bool, value: Any) -> Any:
        self._fill(self.present.pop())
        return value

    def _fresh(self, value: Any) -> bool:
        return all(len(self.past) <= at < len(self.objects) for at in self._indices(value))

    def _unchanged(self, value: Any, field: Any) -> bool:
        name = "".join(field.Elements)
        pairs = ((self.past[at], vars(self.objects[at])) for at in self._indices(value))
        return all(then[name] == now[name] if name else then == now for then, now in pairs)

    def _frame(self, value: Any, field: Any) -> bool:
        self.frame |= {(at, "".join(field.Elements)) for at in self._indices(value)}
        return True

    def _reach(self, branch: int) -> bool:
        self.reached.add(branch)
        return True

    def _mutant(self, number: int) -> bool:
        return number == self.mutant


def _member(value: Any, belongs: Callable[[Any], bool]) -> Any:
    if not belongs(value):
        raise TypeError("a value is outside its type")
    return value


def _nested(items: list[Any], dims: list[int]) -> list[Any]:
    if len(dims) == 1:
        return items
    width = len(items) // max(dims[0], 1)
    return [_nested(items[row * width : (row + 1) * width], dims[1:]) for row in range(dims[0])]


def _counted(source: str) -> ast.Module:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.While | ast.For):
            node.body.insert(0, ast.Expr(ast.Call(ast.Name(STEP, ast.Load()), [], [])))
    return ast.fix_missing_locations(tree)


def _check_bounds(runtime: Any) -> None:
    """Dafny's runtime expects verified code. It would count a negative index from the end, and clip a slice."""

    def checked(access: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(items: Any, key: Any, *value: Any) -> Any:
            if isinstance(key, slice):
                inside = 0 <= (key.start or 0) <= (len(items) if key.stop is None else key.stop) <= len(items)
            else:
                inside = (key if isinstance(key, int) else min(key)) >= 0
            if not inside:
                raise IndexError
            return access(items, key, *value)

        return guarded

    for owner, name in (("Array", "__getitem__"), ("Array", "__setitem__"), ("Seq", "__getitem__"), ("Seq", "set")):
        setattr(getattr(runtime, owner), name, checked(getattr(getattr(runtime, owner), name)))


def run(machine: Machine, method: Json, inputs: list[Json], steps: int, mutant: int, patience: int) -> Json:
    """The state that each input leads to, or the name of a fault. It stops after `patience` faults."""
    results: list[Json] = []
    machine.mutant = mutant
    for before in inputs:
        try:
            returned = machine.call(method, machine.enter(method, before), steps)
            count = len(method["outputs"])
            results.append(machine.state(method["outputs"], [returned] if count == 1 else returned or [], before))
        except (UnfinishedError, RecursionError, MemoryError):
            results.append("Unfinished")
        except Exception as error:  # noqa: BLE001
            not_compiled = isinstance(error, AttributeError) and isinstance(error.obj, type)
            results.append("NameError" if not_compiled else type(error).__name__)
        patience -= isinstance(results[-1], str)
        if not patience:
            break
    return {"results": results, "reached": sorted(machine.reached)}


def judge(machine: Machine, method: Json, contract: Json, cases: list[Json], steps: int) -> Json:
    """For each input and its outcomes: what the precondition says and, if it holds, the postcondition of each.

    An answer is [value, certain], or null. To change what the frame does not name is to break the postcondition.
    """
    unfinished = 0

    def truth(clauses: list[Json], before: Json, after: Json = None) -> Json:
        nonlocal unfinished
        certain = True
        try:
            arguments = machine.enter(method, before, after)
            for clause in clauses:
                machine.certain = True
                if not machine.call(clause, arguments, steps if unfinished < PATIENCE else steps // 100):
                    return [False, machine.certain and not contract["chooses"]]
                certain &= machine.certain
        except (UnfinishedError, RecursionError, MemoryError):
            unfinished += 1
            return None
        except Exception:  # noqa: BLE001
            return None
        return [True, certain and not contract["chooses"]]

    answers = []
    for before, outcomes in cases:
        pre, machine.frame = truth(contract["requires"], before), set()
        frame: Json = truth(contract["modifies"], before) if pre and pre[0] and outcomes else None
        posts = []
        for after in outcomes:
            strays = frame and not _within(machine.frame, before, after)
            post = frame and ([False, True] if strays else truth(contract["ensures"], before, after))
            posts.append(post and [post[0], post[1] and pre[1] and frame[1]])
        answers.append([pre, posts])
    return answers


def _within(frame: set[tuple[int, str]], before: Json, after: Json) -> bool:
    return all(
        old == new or (at, "") in frame or (shape[0] == "class" and (at, shape[3][place][0]) in frame)
        for at, ((shape, _, olds), (_, _, news)) in enumerate(zip(before["heap"], after["heap"], strict=False))
        for place, (old, new) in enumerate(zip(olds, news, strict=True))
    )


def _expire(*_: object) -> None:
    raise UnfinishedError


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGVTALRM, _expire)
    sys.setrecursionlimit(5000)
    compiled, operation, calls = json.load(sys.stdin)
    # What the program prints goes nowhere, so it cannot pass for a result.
    answer, sys.stdout = sys.stdout, open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: PTH123, SIM115
    loaded = Machine(compiled)
    operations: dict[str, Callable[..., Json]] = {"run": run, "judge": judge}
    answer.write(json.dumps([operations[operation](loaded, **call) for call in calls]))
    answer.flush()
