"""Find the declarations that a task leaves for a reply to write (docs/holes.md), and empty them. This runs in a worker.

A function that an assumption speaks of is never a hole: its definition could make that assumption false.
"""

import re
from collections.abc import Collection, Iterator, Mapping

from evalkit.dafny import hazards, members, outline, proof, strip
from evalkit.dafny.syntax import CALLABLES, FUNCTIONS, LEMMAS, PLAIN_FUNCTIONS, Node, Tree
from evalkit.dafny.workbench import Workbench
from evalkit.jobs import pinning
from evalkit.jobs.marks import Marks

FILLABLE = LEMMAS | PLAIN_FUNCTIONS | {"Method", "Constructor"}
CODE_SECTION = re.compile(rb"^[ \t]*// *<(vc-code|code)>[ \t]*$.*?^[ \t]*// *</\1>", re.MULTILINE | re.DOTALL)
"""How vericoding and AlgoVeri mark what is to be written."""
SECTION_START = re.compile(rb"// *<[\w-]+>")
CONNECTIVES = {"&&": pinning.AND, "==>": pinning.IMPLIES, "==": pinning.EQUALS, "<==>": pinning.EQUALS}


def find_holes(bench: Workbench, tree: Tree, marks: Marks) -> list[str]:
    """Return the names of the holes. `marks` outrank the file's markers, which outrank what its declarations show."""
    fillable = {name: node for name, node in outline.by_name(tree).items() if node.kind in FILLABLE}
    says = {name: marks.says_is_hole(name, is_unfinished=_is_blank(tree, one)) for name, one in fillable.items()}
    stated = {name for name in says if says[name]}
    unstated = {name: node for name, node in fillable.items() if says[name] is None}
    if marked := marked_holes(tree):
        found = marked & unstated.keys()
    else:
        skipped = hazards.skipped_scopes(tree)
        found = {
            name
            for name, node in unstated.items()
            if not hazards.is_marked_as_trusted(node) and skipped.isdisjoint(node.lineage())
            if hazards.is_unfinished(node) or _is_empty_and_fails(bench, tree, name, node)
        }
        found -= _specification_functions(tree, found, stated)
    return [name for name in fillable if name in stated | found]


def _is_blank(tree: Tree, node: Node) -> bool:
    return hazards.is_unfinished(node) or len(outline.body_tokens(tree, node)) == len("{}")


def marked_holes(tree: Tree) -> set[str]:
    """Return the callables that end in a code section, and the one just before it if that lacks its body."""
    callables = {name: node for name, node in outline.by_name(tree).items() if node.kind in FILLABLE}
    found = set()
    for start, end in (section.span() for section in CODE_SECTION.finditer(tree.data)):
        before = [name for name, node in callables.items() if tree.end(node) <= start]
        found |= (inside := {name for name, node in callables.items() if start < tree.end(node) <= end})
        for name in before[-1:]:
            is_adjacent = not SECTION_START.search(tree.data, tree.end(callables[name]), start)
            is_given = inside and hazards.is_marked_as_trusted(callables[name])
            if is_adjacent and not (proof.has_body(callables[name]) or is_given):
                found.add(name)
    return found


def _is_empty_and_fails(bench: Workbench, tree: Tree, name: str, node: Node) -> bool:
    body = node.part("Body")
    if node.kind in FUNCTIONS or proof.is_lemma(node) or body is None or body.children:
        return False
    own = name.replace(".constructor", "._ctor")
    return not all(batch.is_valid for batch in bench.verify(tree.text, only=own) if batch.declaration == own)


def _specification_functions(tree: Tree, unfinished: set[str], stated: set[str]) -> set[str]:
    """Return the unfinished functions that stay given: those that nothing pins, and those that an assumption uses."""
    declarations = outline.by_name(tree)
    undefined = {name for name in unfinished if declarations[name].kind in FUNCTIONS}
    undefined -= {name for name in undefined if declarations[name].part("ByMethodBody")}
    if not undefined:
        return set()
    mentions = (
        (user, outline.referent(part))
        for user, node in declarations.items()
        if node.kind in CALLABLES
        for claim in _claims(node)
        for part in claim.walk()
    )
    used = outline.reachable(tree, (name for user, name in mentions if name != user))
    values = (name for name in undefined if not outline.returns_bool(tree, declarations[name]))
    with_contract = {name for name in values if _has_own_contract(name, declarations[name])}
    given = undefined & used - with_contract - _pinned(tree, undefined, unfinished | stated)
    while more := undefined & spoken_of_by_assumptions(tree, (unfinished | stated) - given) - given:
        given |= more
    return given


def _claims(declaration: Node) -> list[Node]:
    """Return the contract of a declaration, and the asserts that its body must meet."""
    asserts = [node for node in hazards.own_nodes(declaration) if node.kind == "AssertStmt"]
    return outline.clauses(declaration) + asserts


def _has_own_contract(name: str, function: Node) -> bool:
    """Return whether a postcondition speaks of the function's result."""
    results = {result.name for result in function.parts("Result")}
    nodes = (node for clause in function.clauses("ensures") for node in clause.walk())
    return any(outline.referent(node) == name or node.name in results for node in nodes)


def spoken_of_by_assumptions(tree: Tree, holes: Collection[str]) -> set[str]:
    return outline.reachable(tree, hazards.assumptions(tree, holes))


def _pinned(tree: Tree, undefined: set[str], holes: Collection[str]) -> set[str]:
    """Return the undefined functions that a lemma, the asserts of a test, or a predicate's own contract pins."""
    declarations = outline.by_name(tree)
    functions = {name: node for name, node in declarations.items() if node.kind in FUNCTIONS}
    bodies = {name: node.part("Body") for name, node in functions.items() if name not in undefined}
    known = pinning.Functions(
        bodies={name: _as_term(body, functions) if body else [""] for name, body in bodies.items()},
        undefined=undefined,
        predicates={name for name, node in functions.items() if outline.returns_bool(tree, node)},
    )
    theorems: dict[str, pinning.Term] = {}
    for name, node in declarations.items():
        is_theorem = proof.is_lemma(node) and name not in hazards.assumptions(tree, holes)
        if node.clauses("ensures") and (is_theorem or name in undefined & known.predicates):
            results = {result.name: name for result in node.parts("Result")}
            claims = (_as_term(one.children[-1], functions, results) for one in node.clauses("ensures"))
            statement = [pinning.AND, *claims]
            for premise in node.clauses("requires"):
                statement = [pinning.IMPLIES, _as_term(premise.children[-1], functions), statement]
            theorems[name] = statement
        elif asserts := _test_asserts(node):
            theorems[name] = [pinning.AND, *(_as_term(one.parts("Expr")[0], functions) for one in asserts)]
    return pinning.pinned(known, theorems)


def _test_asserts(declaration: Node) -> list[Node]:
    """Return the asserts of a method or lemma that promises nothing. They are all that it is for."""
    is_test = declaration.kind in ("Method", "Lemma") and not declaration.clauses("ensures")
    return [node for node in hazards.own_nodes(declaration) if is_test and node.kind == "AssertStmt"]


def tokens_of_tests(tree: Tree, holes: Collection[str]) -> set[int]:
    """Return the tokens of each test that speaks of a function that is a hole. It is part of what is asked."""
    declarations = outline.by_name(tree)
    functions = {name for name in holes if declarations[name].kind in FUNCTIONS}
    tests = {
        name: node for name, node in declarations.items() if functions and name not in holes and _test_asserts(node)
    }
    return outline.token_set(node for name, node in tests.items() if functions & outline.reachable(tree, [name]))


def _as_term(node: Node, functions: Mapping[str, Node], results: Mapping[str, str] | None = None) -> pinning.Term:
    """`results` has the function that the name of a result stands for."""
    if results and node.name in results and not node.children:
        return [results[node.name]]
    children = (child for child in node.children if child.role not in ("BoundVars", "Attributes"))
    parts = [_as_term(child, functions, results) for child in children]
    operator = node.own[-1] if node.own else ""
    if node.kind in ("ParensExpression", "ForallExpr") and parts:
        return parts[-1] if len(parts) == 1 else [pinning.IMPLIES, parts[0], parts[-1]]
    if node.kind == "BinaryExpr" and operator in CONNECTIVES:
        return [CONNECTIVES[operator], *parts]
    if node.own in (["!"], ["true"], ["false"]):
        return [{"!": pinning.NOT, "true": pinning.TRUE, "false": pinning.FALSE}[operator], *parts]
    if node.kind == "ApplySuffix":
        return [*parts[0], *parts[1:]]
    return [name if (name := outline.referent(node)) in functions else "", *parts]


def is_answered(tree: Tree, hole: str) -> bool:
    """Return whether a hole holds a real body, and no placeholder."""
    return not (_is_blank(tree, outline.by_name(tree)[hole]) or hole in marked_holes(tree))


def placeholders(tree: Tree, holes: Collection[str]) -> dict[str, list[str]]:
    """Return the body of each marked hole that holds dummy code, which a weak contract might accept."""
    marked = {name: node for name, node in outline.by_name(tree).items() if name in marked_holes(tree) & {*holes}}
    return {
        name: [tree.words[at] for at in outline.body_tokens(tree, node)]
        for name, node in marked.items()
        if not (proof.is_lemma(node) or hazards.is_unfinished(node))
    }


def emptied(tree: Tree, holes: Collection[str]) -> str:
    """Return the program with nothing in its holes: no body, and nothing that would excuse one from its proof."""
    declarations = outline.by_name(tree)
    removed = {token for name in holes for token in filling(tree, declarations[name])}
    return strip.render(tree, removed, comments=True)


def filling(tree: Tree, hole: Node) -> Iterator[int]:
    """Yield the tokens that `emptied` takes from a hole. An empty proof stays, since it may be enough."""
    yield from outline.token_set(part for part in hole.children if hazards.is_excuse(part))
    if statements := hole.part("ByMethodBody"):
        yield from range(statements.first + 1, statements.last)
    elif (body := hole.part("Body")) and (body.children or not proof.is_lemma(hole)):
        yield from outline.body_tokens(tree, hole)


def why_unfillable(frame: Tree, holes: Collection[str]) -> str:
    """Return why a reply could fill one of the emptied holes and prove nothing, or ""."""
    declarations, skipped = outline.by_name(frame), hazards.skipped_scopes(frame)
    assumed = spoken_of_by_assumptions(frame, holes)
    for name in holes:
        hole = declarations[name]
        marks = {attribute.name for scope in hole.lineage() for attribute in scope.parts("Attributes")}
        if not skipped.isdisjoint(hole.lineage()) or marks & {"autoReq", "AutoRequires", "selective_checking"}:
            return f"an attribute keeps Dafny from checking all of the hole `{name}`"
        if hole.kind in FUNCTIONS and name in assumed and not hole.part("ByMethodBody"):
            return f"an assumption speaks of the hole `{name}`, so a reply could define it to make that false"
    return ""


def why_a_library_forbids(bench: Workbench, frame: Tree, holes: Collection[str]) -> str:
    """Return which hole an included file's assumption rests on, or "". A reply could make that assumption false."""
    if not (holes and bench.libraries):
        return ""
    known = members.by_name(bench.program(frame.text, whole=True).members())
    for axiom in (name for name, member in known.items() if member.in_library and member.is_axiom):
        if reached := members.used_by(known, [axiom]) & {*holes}:
            return f"the included axiom `{axiom}` speaks of the hole `{min(reached)}`, so a reply could make it false"
    return ""
