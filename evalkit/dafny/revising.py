"""Put an agent's changed declarations into the program that it sent before. No verdict rests on this.

What comes out is graded like any reply, so a wrong merge can only fail. This runs in a worker.
"""

from collections.abc import Sequence

from evalkit.dafny import extract, host
from evalkit.dafny.syntax import VALUES, Address, Node, Tree
from evalkit.fences import Block

type Edit = tuple[int, int, str]
"""The bytes from one offset to another, and what takes their place."""


def revise(flags: Sequence[str], posed: str, earlier: str, changes: str) -> str:
    """Return `earlier` with the declarations of `changes`, and without its own helpers that nothing names any more.

    If `changes` needs nothing of `earlier`, or does not parse, it is returned as it is.
    """

    def tree_of(text: str) -> Tree:
        return extract.parse(Block(text, 1), flags).tree

    try:
        task, new = tree_of(posed), tree_of(changes)
        # The earlier program may itself have left out some of the task.
        old = tree_of(_merged(task, task, tree_of(earlier)))
    except host.SourceError:
        return changes
    given, (sent, kept) = _leaves(task), _sent_and_kept(task, old, new)
    is_work = [at not in given or old.tokens(node) != task.tokens(given[at]) for at, node in kept.items()]
    stands_alone = not any(is_work) and not given.keys().isdisjoint(sent)
    return changes if stands_alone or not sent else _merged(task, old, new)


def _sent_and_kept(task: Tree, old: Tree, new: Tree) -> tuple[dict[Address, Node], dict[Address, Node]]:
    """Return the declarations of `new`, by their addresses in `old`, and those of `old` that stay."""
    before = _leaves(old)
    sent = {_address_in(before, address): node for address, node in _leaves(new).items()}
    rest = {at: node for at, node in before.items() if at not in sent}
    return sent, _still_needed(old, rest, _leaves(task), {*new.words})


def _merged(task: Tree, old: Tree, new: Tree) -> str:
    before, (sent, kept) = _leaves(old), _sent_and_kept(task, old, new)
    edits = [(old.start(node), old.end(node), "") for at, node in before.items() if at not in sent and at not in kept]
    scopes = old.declarations()
    for address, node in sent.items():
        if address in before:
            edits.append((old.start(before[address]), old.end(before[address]), new.source(node)))
        elif (scope := scopes.get(address[:-1])) and old.words[scope.last] == "}":
            edits.append((old.starts[scope.last], old.starts[scope.last], f"\n{new.source(node)}\n"))
        else:
            edits.append((len(old.data), len(old.data), f"\n\n{new.source(node)}"))
    return _edited(old.data, edits)


def _leaves(tree: Tree) -> dict[Address, Node]:
    """Return the declarations that hold no others."""
    return {at: node for at, node in tree.declarations().items() if node.kind in VALUES or not node.parts("Members")}


def _address_in(known: dict[Address, Node], address: Address) -> Address:
    """A member may be sent without its class or module."""
    loose = address[1:] if address[0] == extract.LOOSE_MEMBERS else address
    matches = [one for one in known if one[-len(loose) :] == loose]
    return matches[0] if len(matches) == 1 and loose not in known else loose


def _still_needed(
    tree: Tree, rest: dict[Address, Node], given: dict[Address, Node], words: set[str]
) -> dict[Address, Node]:
    kept: dict[Address, Node] = {}
    while more := {at: node for at, node in rest.items() if at not in kept and (at in given or node.name in words)}:
        kept |= more
        words = words.union(*map(tree.tokens, more.values()))
    return kept


def _edited(data: bytes, edits: list[Edit]) -> str:
    pieces, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [data[done:start].decode(), text]
        done = end
    return "".join([*pieces, data[done:].decode()])
