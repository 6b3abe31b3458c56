"""Set what a reply wrote beside the reference, in one program, so that every name keeps its meaning."""

from collections.abc import Mapping, Sequence

from evalkit.dafny import gate, host, outline, strip
from evalkit.dafny.extract import Code
from evalkit.dafny.hazards import parts
from evalkit.dafny.stitch import Asked, stitch
from evalkit.dafny.syntax import CALLABLES, Tree
from evalkit.dafny.workbench import Workbench


def apart(bench: Workbench, reference: str, written: str, shown: str) -> str:
    """The reference, with a new name for each hidden declaration whose name the reply uses for something else.

    The reply was written to the text `shown`, whose declarations it shares.
    """
    ours, theirs = bench.tree(reference), bench.tree(written)
    hidden, added = (_beyond(tree, bench.tree(shown)) for tree in (ours, theirs))
    declarations, own = outline.named(ours), outline.named(theirs)
    mentioned = (outline.referent(node) for node in theirs.root.walk())
    taken = {own[name].name for name in added} | {name.rpartition(".")[2] for name in mentioned}
    clashes = {name for name in hidden if declarations[name].name in taken}
    alike = {name for name in clashes & added if ours.tokens(declarations[name]) == theirs.tokens(own[name])}
    namesakes = {own[name].name for name in added - alike}
    alike = {name for name in alike if declarations[name].name not in namesakes}
    alike = {name for name in alike if outline.reachable(ours, [name]) & hidden <= alike}
    used, names = {*ours.words, *theirs.words}, {}
    for name in sorted(clashes - alike):
        names[name] = declarations[name].name + "0"
        while names[name] in used:
            names[name] += "0"
    return _renamed(ours, names)


def _beyond(tree: Tree, shown: Tree) -> set[str]:
    kinds, shared = CALLABLES - {"Constructor"} | {"ConstantField"}, outline.named(shown)
    return {name for name, node in outline.named(tree).items() if node.kind in kinds and name not in shared}


def _renamed(tree: Tree, names: Mapping[str, str]) -> str:
    declarations = outline.named(tree)
    uses = (node for one in declarations.values() for node in parts(one) if node.name_at >= 0)
    words = {node.name_at: names[outline.referent(node)] for node in uses if outline.referent(node) in names}
    words |= {declarations[name].name_at: new for name, new in names.items()}
    return strip.render(tree, set(), comments=True, reworded=words)


def with_helpers(bench: Workbench, reference: str, written: str, shown: str) -> str:
    """The reference and the reply's helpers. Raises a SourceError if a helper changes what the reference means."""
    ours, theirs = bench.tree(apart(bench, reference, written, shown)), bench.tree(written)
    shared = outline.named(ours)
    copies = outline.extent(
        node for name, node in outline.named(theirs).items() if name in shared and node.kind in CALLABLES
    )
    helpers = host.Program(strip.render(theirs, copies, comments=False), bench.flags).tree
    merged = stitched(ours, helpers, Asked())
    unsound, changes = gate.review(ours, bench.tree(merged))
    if findings := unsound + changes:
        raise host.SourceError((findings[0][0], None))
    return merged


def under_written_contract(bench: Workbench, reference: str, written: str, shown: str, targets: Sequence[str]) -> str:
    """The reference's code and proof, with the reply's contracts in place of its own."""
    merged = bench.tree(with_helpers(bench, reference, written, shown))
    declarations, theirs, words = outline.named(merged), bench.tree(written), {}
    for name in targets:
        contract = "".join(f"\n  {line}" for line in outline.Method(theirs, name).contract(*outline.CONTRACT))
        words[outline.signature_end(declarations[name])] = contract
    removed = outline.extent(clause for name in targets for clause in outline.clauses(declarations[name]))
    return strip.render(merged, removed, comments=True, reworded=outline.with_text(merged, words))


def stitched(task: Tree, reply: Tree, asked: Asked) -> str:
    return "".join(piece.text for piece in stitch(task, Code(reply, 0), [], asked).pieces())
