"""Rewrite a Dafny program into a twin: the same meaning in other words. This runs in a worker.

A twin has the tokens of its original, renamed and permuted. It is resolved in its turn, and is
accepted only if every node is still there, over the same tokens, with the same binding and type.
"""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import count, pairwise
from random import Random
from typing import NamedTuple

from evalkit.dafny import host, steps, strip
from evalkit.dafny.syntax import CALLABLES, IMPORTS, SCOPES, VARIABLES, Node, Tree
from evalkit.task import Task

# Ordinary words that say nothing about a program.
NOUNS = """acorn alder amber anvil apple aspen badge basil birch bison brook cabin camel cedar cliff cloud clove coral
crane daisy dune eagle elm ember fern finch fjord flint flute gecko grape gull hazel heron holly honey ivory jade
kayak kelp koala larch lemon lilac llama lotus mango maple marsh melon mint moose moss oak olive opal otter panda
peach pearl plum poppy quail raven reed river robin sage slate snail swan thyme tiger topaz trout tulip whale wheat
wren yak zebra"""

RESERVED = frozenset({"Main", "constructor", "export"})
IDIOMS = frozenset({"Valid", "Repr", "MoveNext"})
"""Names that mean something to Dafny in some programs."""
SOFT_KEYWORDS = frozenset({"to", "downto", "least", "greatest", "older"})
DECLARING = VARIABLES | {"Formal", "DatatypeCtor", "Label"}

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
ORDERED = frozenset({"int", "real", "char", "bv", "ORDINAL", "set", "iset", "multiset"})
"""The types that have `>` as well as `<`. Sequences do not."""
ENDLESS = frozenset(
    {"ITEExpr", "ForallExpr", "ExistsExpr", "LetExpr", "LetOrFailExpr", "NestedMatchExpr", "LambdaExpr", "StmtExpr"}
    | {"SetComprehension", "MapComprehension"}
)
"""These reach as far to the right as they can, and would swallow the operator if they stood on its left."""
TOTAL = frozenset(
    {"NameSegment", "LiteralExpr", "ThisExpr", "ParensExpression", "NegationExpression", "UnaryOpExpr", "BinaryExpr"}
    | {"ChainingExpression", "Clause"}
)
CONJOINED = ("requires", "ensures", "invariant")

type Span = tuple[int, int]
"""A first and a last token."""


class Style(NamedTuple):
    """How much a twin dares. A proof can depend on more than a program's meaning."""

    clauses: str = "guarded"
    """`guarded`: a clause stays behind earlier ones that have no quantifier. `total`: behind all of them.
    Either way, one that is defined in every state may move forward. `fixed`: none moves."""
    flips: bool = True
    wary: bool = False
    """Keep the names that Dafny may know, and those of variables with a use whose binding it does not report."""


class Twin(NamedTuple):
    text: str
    names: dict[str, str]
    """The new name of each declaration, and of each name that was `mentioned`."""
    renamed: int
    moved: int
    flipped: int


def twin(task: Task, seed: str, style: Style, mentioned: Set[str], rlimit: int) -> Twin | str:
    """A twin of `task.source`, or the reason why this seed and style give none."""
    flags, random = steps.flags_of(task, rlimit), Random(seed)
    tree = host.Program(host.clean(task.source), flags, task.libraries).resolve()
    foreign = {word for library in task.libraries.values() for word in host.scan(library)[0]}
    words, names, renamed = _rename(tree, random, style, foreign, mentioned)
    comparisons = [node for node in tree.root.walk() if style.flips and _can_flip(tree, node)]
    flipped = set(random.sample(comparisons, (len(comparisons) + 1) // 2))
    operators = {operand.last + 1 for node in flipped for operand in node.children[:-1]}
    words = [MIRRORED[word] if at in operators else word for at, word in enumerate(words)]
    order, moved = list(range(len(words))), 0
    # Inner nodes first: what happens inside a node leaves the positions outside it as they were.
    for node in reversed(list(tree.root.walk())):
        if node in flipped:
            moves = _flip(node)
        else:
            # That strip level removes the last invariant of the file, which must stay the last.
            groups = _shuffles(tree, node, random, style, hold_invariants=task.strip == "invariant")
            moves = {place: span for group in groups for place, span in group if place != span}
            moved += len(moves)
        arrivals = {place: order[first : last + 1] for place, (first, last) in moves.items()}
        for first, last in sorted(arrivals, reverse=True):
            order[first : last + 1] = arrivals[first, last]
    text = _lay_out(tree, order, words, operators)
    try:
        made = host.Program(text, flags, task.libraries).resolve()
    except host.SourceError as error:
        return f"Dafny rejects the twin: {error.messages[0][0]}"
    return _difference(tree, made, order, words) or Twin(text, names, renamed, moved, len(flipped))


def token_count(text: str) -> int:
    return len(host.scan(text)[0])


def _rename(
    tree: Tree, random: Random, style: Style, foreign: Set[str], mentioned: Set[str]
) -> tuple[list[str], dict[str, str], int]:
    """Each token's new word, the names that change alike everywhere, and the number of new names.

    Variables are renamed one by one. Declarations of one name stay alike, as overriding and refinement need.
    So do variables whose name has a use with no binding, such as a named argument, and all those of a
    program with a refinement, which matches locals by name.
    """
    nodes = [node for node in tree.root.walk() if node.name_at >= 0 and node.kind not in IMPORTS]
    members = [node for node in nodes if node.role == "Members" or node.kind == "DatatypeCtor"]
    shared = {word for node in members for word in node.name.split(".")}
    variables = {node.name for node in nodes if node.kind in DECLARING and not _is_outside(node, shared)}
    outside = {node.name_at for node in nodes if node.kind == "Attribute" or _is_outside(node, shared)}
    owners = {node.name_at: owner for node in nodes if (owner := _variable(node))}
    bound = {node.name_at for node in nodes if node.binding is not None or node.role == "Members"}
    ours = [
        at for at, word in enumerate(tree.words) if at not in outside and (at in bound or word not in SOFT_KEYWORDS)
    ]
    alike = {tree.words[at] for at in ours if at not in owners or "refines" in tree.words} | mentioned
    kept = RESERVED | (alike & foreign) | {node.name for node in members if node.name_at in outside}
    if style.wary or "autocontracts" in tree.words:
        kept |= IDIOMS | ({tree.words[at] for at in ours if at not in bound} - shared)
    declared = {name for name in shared | variables if name[:1].isalpha()} - kept
    # Dafny derives names from ours: `Leaf?`, `reveal_F`, and `xs` for all that an iterator has yielded as `x`.
    forms = {form.format(name): (name, form) for form in ("{}?", "reveal_{}", "{}") for name in declared}
    yielded = declared & {node.name for node in nodes if node.role == "Outs" and _in_iterator(node)}
    forms |= {f"{name}s": (name, "{}s") for name in yielded}
    fresh, chosen, words = _fresh(random, {*tree.words, *foreign}), dict[object, str](), list(tree.words)
    for at in ours:
        if words[at] in forms:
            name, form = forms[words[at]]
            key = name if name in alike or form != "{}" else (owners[at], name)
            if key not in chosen:
                chosen[key] = next(fresh).capitalize() if name[0].isupper() else next(fresh)
            words[at] = form.format(chosen[key])
    return words, {key: name for key, name in chosen.items() if isinstance(key, str)}, len(chosen)


def _variable(node: Node) -> object:
    """What tells this variable from others of its name, or None if it is no variable or is also a field."""
    if _in_iterator(node):
        return None
    if isinstance(node.binding, int):
        return ("local", node.binding)
    member = next((outer for outer in node.lineage() if outer.kind in CALLABLES), None)
    return ("parameter", member.name) if member and node.binding == f"parameter {node.name}" else None


def _in_iterator(node: Node) -> bool:
    return any(outer.kind == "IteratorDecl" for outer in node.lineage())


def _is_outside(node: Node, declared: Set[str]) -> bool:
    """Whether it names or overrides a member of a built-in type or of a library, as the `Length` of `a.Length` does."""
    if not isinstance(node.binding, str) or node.binding.startswith(("parameter ", "inherited ")):
        return False
    home, dot, _ = node.binding.partition(" ")[0].partition(".")
    return home not in {*declared, "_module", "_default", ""} if dot else node.kind == "ExprDotName"


def _fresh(random: Random, taken: Set[str]) -> Iterator[str]:
    nouns = NOUNS.split()
    for lap in count(1):
        for noun in random.sample(nouns, len(nouns)):
            name = noun if lap == 1 else f"{noun}{lap}"
            if name not in taken and name.capitalize() not in taken:
                yield name


def _is_total(tree: Tree, node: Node) -> bool:
    """Whether it is defined in every state, so that it needs no guard."""
    return all(
        {"/", "%", "<<"}.isdisjoint(part.own) and part.own != [">", ">"]
        if part.kind in TOTAL
        else part.kind == "ExprDotName" and part.name == "Length" and "null" not in tree.words
        for part in node.walk()
    )


def _can_flip(tree: Tree, node: Node) -> bool:
    if node.kind not in ("BinaryExpr", "ChainingExpression") or len(node.own) != len(node.children) - 1:
        return False
    last = node.children[-1]
    types = {(operand.type or "").partition("<")[0].rstrip("0123456789") for operand in node.children}
    return (
        all(left.last + 2 == right.first for left, right in pairwise(node.children))
        and {*node.own} <= MIRRORED.keys()
        and ({*node.own} <= {"==", "!="} or types <= ORDERED)
        and (node.kind == "BinaryExpr" or _is_total(tree, node))  # A chain stops at its first false link.
        and tree.words[last.first] != "{"
        and not any(part.kind in ENDLESS and part.last == last.last for part in last.walk())
    )


def _flip(comparison: Node) -> dict[Span, Span]:
    """Each place, and what is to stand there."""
    operators = [(operand.last + 1, operand.last + 1) for operand in comparison.children[:-1]]
    spans = sorted([(operand.first, operand.last) for operand in comparison.children] + operators)
    return dict(zip(spans, reversed(spans), strict=True))


def _shuffles(
    tree: Tree, node: Node, random: Random, style: Style, *, hold_invariants: bool
) -> Iterator[Iterator[tuple[Span, Span]]]:
    """For the node's declarations and for each kind of its clauses: each place, and what is to stand there."""
    if node.kind in SCOPES:
        spans = [
            (first, last)
            for first, last in _declarations(tree, node)
            if not (hold_invariants and "invariant" in tree.words[first:last])
        ]
        yield zip(spans, _shuffled(spans, set(), random), strict=True)
    for keyword in CONJOINED if style.clauses != "fixed" else ():
        if keyword == "invariant" and hold_invariants:
            continue
        clauses = [clause for clause in node.clauses(keyword) if tree.words[clause.first] == keyword]
        spans = [(clause.first, clause.last) for clause in clauses]
        guards = {
            (spans[earlier], spans[later])
            for later, clause in enumerate(clauses)
            if not _is_total(tree, clause)
            for earlier in range(later)
            if style.clauses == "total" or {"forall", "exists"}.isdisjoint(tree.tokens(clauses[earlier]))
        }
        yield zip(spans, _shuffled(spans, guards, random), strict=True)


def _declarations(tree: Tree, scope: Node) -> list[Span]:
    """What can move as one. The two fields of `var x: int, y: int` cannot part."""
    spans: list[Span] = []
    for member in scope.parts("Members"):
        first, last = member.first, member.last
        # Dafny's span can stop short of the brackets that close a type.
        unclosed = sum(host.BRACKETS.get(word, 0) for word in tree.tokens(member))
        last += max(unclosed, 0)
        if spans and (tree.words[first] == "," or first <= spans[-1][1]):
            first = spans.pop()[0]
        spans.append((first, last + (tree.words[last + 1 : last + 2] == [";"])))
    return spans


def _shuffled(spans: Sequence[Span], guards: Set[tuple[Span, Span]], random: Random) -> list[Span]:
    """A random order in which the first of each pair of `guards` still comes first. If it can, it is a new order."""
    left, placed = list(spans), list[Span]()
    while left:
        ready = [span for span in left if not any((other, span) in guards for other in left)]
        unchanged = placed == spans[: len(placed)]
        placed.append(random.choice(ready[1:] if unchanged and ready[1:] else ready))
        left.remove(placed[-1])
    return placed


def _lay_out(tree: Tree, order: Sequence[int], words: Sequence[str], operators: Set[int]) -> str:
    """The tokens in their new order, with no comments, and as far as can be with the space that they had."""
    bare, gaps, end = strip.render(tree, set(), comments=False), list[str](), 0
    for word in tree.words:
        start = bare.index(word, end)
        gaps.append(bare[end:start] if gaps else "\n\n")
        end = start + len(word)

    def gap(before: int, at: int) -> str:
        if before in operators or at in operators:
            return " "
        if at == before + 1:
            return gaps[at]
        tight = words[before] in ("(", "[") or words[at] in (")", "]", ",", ";")
        return gaps[before + 1 if at - 1 in operators else at] or ("" if tight else " ")

    return "".join([words[order[0]], *(gap(before, at) + words[at] for before, at in pairwise(order)), "\n"])


def _difference(original: Tree, made: Tree, order: Sequence[int], words: Sequence[str]) -> str:
    """How the twin's tree departs from the original's, or nothing."""
    if made.words != [words[at] for at in order]:
        return "two tokens of the twin run together"
    places = {at: place for place, at in enumerate(order)}
    partners: dict[Node, Node] = {original.root: made.root}
    meanings: set[tuple[object, object]] = set()
    changed = {
        word.rstrip("?") for pair in zip(original.words, words, strict=True) if len({*pair}) > 1 for word in pair
    }
    for node in original.root.walk():
        partner = partners[node]
        spans: dict[Node, tuple[str, int, int]] = {}
        for child in node.children:
            tokens = [places[at] for at in range(child.first, child.last + 1)]
            spans[child] = (child.kind, min(tokens), max(tokens))
        mine = sorted(node.children, key=spans.__getitem__)
        theirs = sorted(partner.children, key=lambda child: (child.kind, child.first, child.last))
        if [spans[child] for child in mine] != [(child.kind, child.first, child.last) for child in theirs]:
            return f"`{original.source(node)[:60]}` is parsed differently in the twin"
        partners |= dict(zip(mine, theirs, strict=True))
        meanings.add((_meaning(node), _meaning(partner)))
        if _outline(node, changed) != _outline(partner, changed):
            return f"`{original.source(node)[:60]}` has another type in the twin"
    one_to_one = all(len({*side}) == len(meanings) for side in zip(*meanings, strict=True))
    return "" if one_to_one else "a name has another binding in the twin"


def _meaning(node: Node) -> object:
    """Dafny binds parameters by name alone, so their declaration is added."""
    if node.binding != f"parameter {node.name}":
        return node.binding
    return next(outer for outer in node.lineage() if outer.role == "Members"), node.name


def _outline(node: Node, names: Set[str]) -> tuple[bool, list[str]]:
    return node.ghost, [word for word in re.findall(r"[\w']+", node.exact_type or node.type or "") if word not in names]
