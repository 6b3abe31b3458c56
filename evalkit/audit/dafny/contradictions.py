"""Find a small input on which what a declaration promises is a contradiction. These steps run in a worker.

For one of the task's own claims, that is a counterexample. For a given axiom, it means that anything can be proved.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evalkit.audit.small_inputs import simplest_inputs
from evalkit.dafny import host, members
from evalkit.dafny.gate import RESERVED
from evalkit.dafny.members import Member
from evalkit.dafny.workbench import Workbench

INPUTS_TRIED = 12
PROBES_PER_LIMIT = 40
"""A probe gets this fraction of the resource limit, since most cannot be proved."""
SMALL_VALUES = {
    "int": ["0", "1", "-1", "2"],
    "nat": ["0", "1", "2"],
    "real": ["0.0", "1.0", "-1.0", "2.0"],
    "bool": ["false", "true"],
    "char": ["'a'", "'0'"],
}
COLLECTIONS = {"seq": "[{}]", "set": "{{{}}}", "multiset": "multiset{{{}}}"}


class Call(NamedTuple):
    """A member, and the text of a value for each of its parameters."""

    member: Member
    values: list[str]

    def statements(self, name: str) -> str:
        """Return the statements that make the call, to the member under this name."""
        member, inputs = self.member, [f"x{at}" for at in range(len(self.values))]
        given = zip(inputs, member.inputs, self.values, strict=True)
        types = f"<{', '.join(['int'] * member.type_parameters)}>" if member.type_parameters else ""
        results = f"var {', '.join(f'r{at}' for at in range(member.outputs))} := " if member.outputs else ""
        declared = [f"var {one}: {kind} := {value};" for one, kind, value in given]
        return " ".join([*declared, f"{results}{name}{types}({', '.join(inputs)});"])

    def __str__(self) -> str:
        return f"{self.member.name}({', '.join(self.values)})"


def list_members(bench: Workbench, text: str) -> list[Member]:
    return list(members.by_name(bench.program(text, whole=True).members()).values())


def calls_to(member: Member) -> list[Call]:
    """Return the calls to try. There are none if a parameter has a type whose values are not known here."""
    choices = [_small_values(kind) for kind in member.inputs]
    return [Call(member, values) for values in simplest_inputs(choices, INPUTS_TRIED)]


def _small_values(kind: str) -> list[str]:
    if re.fullmatch(r"bv[1-9]\d*", kind):
        return ["0", "1"]
    if arrow := re.fullmatch(r"(\w+) -> (\w+)", kind):
        return [f"(_: {arrow[1]}) => {value}" for value in _small_values(arrow[2])[:2]]
    if not (collection := re.fullmatch(r"(seq|set|multiset|array)<(.*)>", kind)):
        return SMALL_VALUES.get(kind, [])
    items = _small_values(collection[2])
    contents = [[], *([item] for item in items[:3]), *([items[1::-1]] if items else [])]
    if collection[1] == "array":
        return [f"new {collection[2]}[{len(one)}][{', '.join(one)}]" for one in contents]
    return [COLLECTIONS[collection[1]].format(", ".join(one)) for one in contents]


def lead_to_false(bench: Workbench, text: str, bodies: Sequence[str]) -> list[int]:
    """Return the positions of the bodies that prove `false` after a program. Each is one line of statements."""
    limit = f"{{:resource_limit {max(bench.rlimit // PROBES_PER_LIMIT, 1)}}}"
    lines = {at: f"method {limit} {RESERVED}probe{at}() ensures false {{ {body} }}" for at, body in enumerate(bodies)}
    while lines:
        whole = "\n".join([text, *lines.values()])
        try:
            batches = bench.program(whole).verify(len(lines) * bench.rlimit, only=RESERVED)
        except host.SourceError as error:
            # Such a body names what is not exported, or has a type that was misread.
            numbers = {whole.encode().count(b"\n", 0, offset) for _, offset in error.messages if offset is not None}
            kept = {at: lines[at] for number, at in enumerate(lines, text.count("\n") + 1) if number not in numbers}
            lines = kept if len(kept) < len(lines) else {}
        else:
            failed = {batch.declaration for batch in batches if not batch.is_valid}
            checked = {batch.declaration for batch in batches} - failed
            return [at for at in lines if f"{RESERVED}probe{at}" in checked]
    return []
