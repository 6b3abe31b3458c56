"""Put an agent's changed declarations into the program that it sent before. No verdict rests on this.

What comes out is graded like any reply, so a wrong merge can only fail. This runs in a worker.
"""

from collections.abc import Sequence

from evalkit.dafny import extract, host
from evalkit.dafny.syntax import VALUES, Address, Node, Tree
from evalkit.fences import Block

type Edit = tuple[int, int, str]
"""The bytes from one offset to another, and what takes their place."""

type Units = dict[Address, Node]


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
    given, (sent, kept) = _units(task, task), _sent_and_kept(task, old, new)
    is_work = [at not in given or old.tokens(node) != task.tokens(given[at]) for at, node in kept.items()]
    stands_alone = not any(is_work) and not given.keys().isdisjoint(sent)
    return changes if stands_alone or not sent else _merged(task, old, new)


def _sent_and_kept(task: Tree, old: Tree, new: Tree) -> tuple[Units, Units]:
    """Return the declarations of `new`, by their addresses in `old`, and those of `old` that stay."""
    given, before, units = _units(task, task), _units(old, task), _units(new, task)
    addresses = {at: _address_in(before, at) for at in units}
    # A new helper that is sent bare goes where the declarations that came with it do, or else with the task's last.
    homes = [found for at, found in addresses.items() if found in before and len(_loose(at)) == 1]
    if before.keys().isdisjoint(addresses.values()):
        homes = [*given][-1:]
    home = min(homes, key=len, default=())[:-1]
    sent = {}
    for at, node in units.items():
        is_bare_helper = addresses[at] not in before and len(addresses[at]) == 1 and node.kind != "Module"
        scope = _scope_for(new.tokens(node), old, home) if is_bare_helper and home else ()
        sent[*scope, *addresses[at]] = node
    rest = {at: node for at, node in before.items() if at not in sent}
    return sent, _still_needed(old, rest, given, {*new.words})


def _scope_for(words: list[str], tree: Tree, scope: Address) -> Address:
    """Return the scope, or else the module around it if it is a class of which these words use nothing."""
    node = tree.declarations()[scope]
    own = {"this", *(member.name for member in node.parts("Members"))}
    return scope if node.kind == "Module" or own.intersection(words) else scope[:-1]


def _merged(task: Tree, old: Tree, new: Tree) -> str:
    before, (sent, kept) = _units(old, task), _sent_and_kept(task, old, new)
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


def _units(tree: Tree, task: Tree) -> Units:
    """Return what is replaced or kept as one: each member of the task's scopes, and each type or module of its own."""
    scopes = {at for at, node in task.declarations().items() if node.kind not in VALUES and node.parts("Members")}
    # A class may be sent without its module.
    entered = {(), (extract.LOOSE_MEMBERS,), *(at[start:] for at in scopes for start in range(len(at)))}
    return {at: node for at, node in tree.declarations().items() if at[:-1] in entered and at not in entered}


def _loose(address: Address) -> Address:
    return address[1:] if address[0] == extract.LOOSE_MEMBERS else address


def _address_in(known: Units, address: Address) -> Address:
    """A member may be sent without its class or module."""
    loose = _loose(address)
    matches = [one for one in known if one[-len(loose) :] == loose]
    return matches[0] if len(matches) == 1 and loose not in known else loose


def _still_needed(tree: Tree, rest: Units, given: Units, words: set[str]) -> Units:
    kept: Units = {}
    while more := {at: node for at, node in rest.items() if at not in kept and (at in given or _names(node) & words)}:
        kept |= more
        words = words.union(*map(tree.tokens, more.values()))
    return kept


def _names(node: Node) -> set[str]:
    """A datatype may be used through its constructors alone."""
    return {node.name, *(one.name for one in node.children if one.kind == "DatatypeCtor")}


def _edited(data: bytes, edits: list[Edit]) -> str:
    pieces, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [data[done:start].decode(), text]
        done = end
    return "".join([*pieces, data[done:].decode()])
