"""Write the states of values.py in Dafny's notation: for a reader, and as facts for the verifier."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

from evalkit.dafny.running.values import Formals, Json, Shape, State

MAX_SHOWN = 300


class Notation:
    def __init__(self, inputs: Formals, outputs: Formals, named: Mapping[str, Shape]) -> None:
        self.inputs, self.outputs, self.named = inputs, outputs, named

    def given(self, before: State) -> str:
        return ", ".join(self._bindings(self.inputs, before, {})) or "no input"

    def result(self, before: State, after: State) -> str:
        """The outputs, and the inputs that changed."""
        changed = [
            f"{name} becomes {self._shown(shape, value, after)}"
            for (name, shape), value in zip(self.inputs, before["values"], strict=True)
            if self._written(shape, value, before) != self._written(shape, value, after)
        ]
        outputs = self._bindings(self.outputs, after, self._names(self.inputs, before, {}))
        return ", ".join([*outputs, *changed]) or "no change"

    def case(self, before: State, after: State) -> str:
        return f"given {self.given(before)}: {self.result(before, after)}"

    def contents(self, before: State, after: State) -> list[str]:
        """Equal for two outcomes that differ only in which array or object holds what."""
        pairs = zip([*self.inputs, *self.outputs], before["values"] + after["values"], strict=True)
        return [self._written(shape, value, after) for (_, shape), value in pairs]

    def facts(self, before: State, after: State | None = None) -> list[str]:
        """They pin down the inputs or, with `after`, the outcome. Of nested objects, they do not resolve."""
        old = self._names(self.inputs, before, {})
        formals, state = (self.outputs, after) if after else (self.inputs, before)
        names = self._names(formals, state, old)
        facts = [f"fresh({name})" for at, name in names.items() if at not in old]
        for (name, shape), value in zip(formals, state["values"], strict=True):
            is_object = self._is_object(shape, value)
            facts.append(f"{name} == {names[value] if is_object else self._written(shape, value, state)}")
            if shape[0] == "seq":
                facts += [f"{name}[{at}] == {self._written(shape[1], one, state)}" for at, one in enumerate(value)]
        alike = (pair for pair in combinations(names, 2) if state["heap"][pair[0]][0] == state["heap"][pair[1]][0])
        facts += [f"{names[one]} != {names[other]}" for one, other in alike]
        return facts + [fact for at, name in names.items() for fact in self._cell(name, at, state)]

    def objects(self, before: State) -> list[str]:
        return list(self._names(self.inputs, before, {}).values())

    def _cell(self, name: str, at: int, state: State) -> Iterator[str]:
        shape, dims, items = state["heap"][at]
        if shape[0] == "class":
            for (field, _, kind), item in zip(shape[3], items, strict=True):
                yield f"{name}.{field} == {self._written(kind, item, state)}"
            return
        yield from (f"{name}.Length{axis if dims[1:] else ''} == {length}" for axis, length in enumerate(dims))
        for index, item in zip(product(*map(range, dims)), items, strict=True):
            yield f"{name}{list(index)} == {self._written(shape[1], item, state)}"
        if not dims[1:]:
            yield f"{name}[..] == {self._written(shape, at, state)}"

    def _is_object(self, shape: Shape, value: Json) -> bool:
        shape = shape[1] if shape[0] == "nullable" else shape
        return value is not None and (self.named[shape[1]] if shape[0] == "named" else shape)[0] in ("array", "class")

    def _names(self, formals: Formals, state: State, known: Mapping[int, str]) -> dict[int, str]:
        names = dict(known)
        for (name, shape), value in zip(formals, state["values"], strict=True):
            if self._is_object(shape, value):
                names.setdefault(value, name)
        return names

    def _bindings(self, formals: Formals, state: State, known: Mapping[int, str]) -> Iterator[str]:
        names = self._names(formals, state, known)
        for (name, shape), value in zip(formals, state["values"], strict=True):
            alias = self._is_object(shape, value) and names[value] != name
            yield f"{name} is {names[value]} itself" if alias else f"{name} = {self._shown(shape, value, state)}"

    def _shown(self, shape: Shape, value: Json, state: State) -> str:
        text = self._written(shape, value, state)
        return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}... ({text.count(',') + 1} items)"

    def _written(self, shape: Shape, value: Json, state: State, within: frozenset[int] = frozenset()) -> str:
        def each(shapes: list[Shape], values: list[Json]) -> list[str]:
            return [self._written(*pair, state, within) for pair in zip(shapes, values, strict=True)]

        match shape:
            case ["named", name]:
                return each([self.named[name]], [value])[0]
            case ["subset" | "nullable", base, *_]:
                return "null" if value is None else each([base], [value])[0]
            case ["char"]:
                return f"'{_escaped(value)}'"
            case ["seq", ["char"]]:
                return f'"{"".join(map(_escaped, value))}"'
            case ["real"]:
                return f"{value[0]}.0" if value[1] == 1 else f"({value[0]}.0 / {value[1]}.0)"
            case ["seq" | "set" | "multiset" as kind, item]:
                items = ", ".join(each([item] * len(value), value))
                return f"[{items}]" if kind == "seq" else f"{kind.removesuffix('set') and kind}{{{items}}}"
            case ["map", key, item]:
                return f"map[{', '.join(' := '.join(each([key, item], pair)) for pair in value)}]"
            case ["function", key, item]:
                arms = "".join("if x == {} then {} else ".format(*each([key, item], pair)) for pair in value[0])
                return f"(x => {arms}{each([item], value[1:])[0]})"
            case ["datatype", *constructors]:
                name, _, fields = constructors[value[0]]
                return f"{name}({', '.join(each(fields, value[1:]))})" if fields or not name else str(name)
            case ["array" | "class", *_] if value in within:
                return "..."
            case ["array", item, _]:
                within, (_, dims, cells) = within | {value}, state["heap"][value]
                return f"[{', '.join(each([item] * len(cells), cells))}]" + (f" in shape {dims}" if dims[1:] else "")
            case ["class", name, _, fields]:
                within |= {value}
                parts = zip(fields, each([field[2] for field in fields], state["heap"][value][2]), strict=True)
                return f"{name}({', '.join(f'{field[0]} := {part}' for field, part in parts)})"
        return str(value).lower()


def _escaped(character: str) -> str:
    plain = character.isascii() and character.isprintable() and character not in "'\"\\"
    return character if plain else f"\\U{{{ord(character):x}}}"
