"""The members of a program and of its libraries, as bridge/Members.cs lists them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from evalkit.dafny import outline
from evalkit.dafny.syntax import Tree


class Member(NamedTuple):
    name: str
    kind: str
    """`function`, `lemma`, `method`, `field` or `type`."""
    in_library: bool
    is_axiom: bool
    """It makes a claim that nothing proves."""
    uses: list[str]
    inputs: list[str]
    """The type of each parameter, with `int` for a type parameter. `this` comes first if it has a receiver."""
    outputs: int
    type_parameters: int


def by_name(rows: Iterable[Member]) -> dict[str, Member]:
    """Return the members under the names that `outline.by_name` gives."""

    def spelt(name: str) -> str:
        return name.replace("._ctor", ".constructor")

    members = (Member(*row) for row in rows)
    return {spelt(one.name): one._replace(uses=list(map(spelt, one.uses))) for one in members}


def reached_from(members: Mapping[str, Member], root: str) -> set[str]:
    """Return all that a member uses, directly or not, and all that the types' constraints do."""
    return used_by(members, [root, *(name for name, member in members.items() if member.kind == "type")])


def used_by(members: Mapping[str, Member], roots: Iterable[str]) -> set[str]:
    """Return the roots and all that they use, directly or not."""
    found: set[str] = set()
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop()) in members and name not in found:
            found.add(name)
            waiting += members[name].uses
    return found


def axioms_called(members: Mapping[str, Member], task: Tree, candidate: Tree) -> list[str]:
    """Return the axioms that some declaration names more often than it does in the task."""
    ours, theirs = (
        Counter((name, outline.referent(node)) for name, one in outline.by_name(tree).items() for node in one.walk())
        for tree in (task, candidate)
    )
    return sorted({used for user, used in theirs - ours if used != user and used in members and members[used].is_axiom})
