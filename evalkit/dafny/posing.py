"""Cut a task down to what a stage may show. These steps run in a worker.

A proof task is its file without the proof. In another job, a task keeps its types, its targets, and the functions that
a part which is not asked for needs. All else is gone: helper methods, lemmas, tests, and the predicates that only a
hidden contract uses.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from evalkit import jobs
from evalkit.dafny import gate, hazards, holes, host, merging, outline, proof, steps, strip
from evalkit.dafny.hidden import Hidden, StageView
from evalkit.dafny.outline import token_set
from evalkit.dafny.stitch import Asked
from evalkit.dafny.syntax import CALLABLES, FUNCTIONS, METHODS, VARIABLES, Tree
from evalkit.dafny.workbench import Workbench
from evalkit.jobs.marks import Marks
from evalkit.task import Task

OWN_CODE = "// You wrote this code, and may change it. It must stay compilable.\n"

type Fields = dict[str, Any]
"""New values for some of a `Task`'s fields, by name."""


def pose_proof(bench: Workbench, task: Task, marks: Marks, comments: bool) -> Fields:
    """Return the fields of a task that follow from its source, its marks and its strip level."""
    libraries = _included_libraries(host.clean(task.source), task.libraries)
    task = replace(task, text=host.clean(task.source), libraries=libraries)
    bench = bench._replace(libraries=tuple(libraries.items()))
    if with_directives := [path for path, text in libraries.items() if host.has_directives(text)]:
        return {"text": task.text, "defect": f"{with_directives[0]}: {host.DIRECTIVES}"}
    try:
        # From here on, only what the task reaches of its libraries is resolved.
        original = bench.program(task.text, whole=True).resolve() if libraries else bench.tree(task.text)
    except host.SourceError as error:
        message, offset = error.messages[0]
        place = "" if offset is None else f"line {steps.line_at(task.text, offset)}: "
        hint = (
            "; a task may include only files of its suite, and the `libraries` of its suite.toml"
            if message.endswith(" not found")
            else ""
        )
        return {"text": task.text, "defect": place + re.sub("/evalkit/(suite/)?", "", message) + hint}
    declared = outline.by_name(original).keys()
    if original.words and not declared:
        return {"text": task.text, "defect": "it declares nothing"}
    marks.require_declared(task.name, declared)
    found = holes.find_holes(bench, original, marks)
    if not found and marks.find_holes and holes.CODE_SECTION.search(original.data) and not marks.given:
        return {"text": task.text, "defect": "its markers enclose no hole"}
    targets = {*(marks.targets or outline.find_targets(original)), *found} if found else {*marks.targets}
    removed = strip.proof_tokens(original, task.strip, targets) - _marked_tokens(original, found)
    removed -= holes.tokens_of_tests(original, found)
    # A hole that suite.toml names may hold its answer.
    answered = [name for name in found if holes.is_answered(original, name)]
    removed |= {token for name in answered for token in holes.filling(original, outline.by_name(original)[name])}
    opened = strip.helper_methods(original, targets) if task.strip == "contracts" else []
    ends = (outline.signature_end(outline.by_name(original)[name]) for name in opened)
    notes = outline.text_after(original, dict.fromkeys(ends, strip.OPEN_CONTRACT))
    for reworded in ({}, _type_annotations(original)):
        text = strip.render(original, removed, comments=comments, reworded=reworded | notes)
        with suppress(host.SourceError):
            posed = bench.tree(text)
            if gate.review(posed, original, {*opened}, {*answered}) == ([], []) or reworded:
                shown = {path: _library_as_shown(library, comments) for path, library in libraries.items()}
                fields: Fields = {"text": text, "libraries": shown, "assumptions": hazards.assumptions(posed, found)}
                fields |= {"hidden": Hidden(opened=opened) if opened else {}, "has_reference": answered == found}
                return _with_holes(bench, fields, found, holes.placeholders(original, found)) if found else fields
    return {"text": text, "defect": f"it does not resolve with --strip {task.strip}; use a lower level"}


def _marked_tokens(tree: Tree, found: Sequence[str]) -> set[int]:
    """Return the tokens of the marked holes' bodies, which are posed as they are."""
    declarations = outline.by_name(tree)
    return {
        token for name in holes.marked_holes(tree) & {*found} for token in outline.body_tokens(tree, declarations[name])
    }


def _with_holes(bench: Workbench, fields: Fields, found: list[str], placeholders: dict[str, list[str]]) -> Fields:
    frame = bench.tree(holes.emptied(bench.tree(fields["text"]), found))
    hidden = Hidden(frame=frame.text, compiled=_has_code(frame, found), placeholders=placeholders)
    defect = holes.why_unfillable(frame, found) or holes.why_a_library_forbids(bench, frame, found)
    return fields | {"holes": found, "hidden": fields["hidden"] | hidden, "defect": defect}


def _has_code(tree: Tree, names: Iterable[str]) -> bool:
    nodes = (outline.by_name(tree)[name] for name in names)
    return any(not (node.ghost or proof.is_lemma(node)) or node.part("ByMethodBody") for node in nodes)


def _included_libraries(text: str, libraries: dict[str, str]) -> dict[str, str]:
    """Return the library files that a text includes, directly or not."""
    found: dict[str, str] = {}
    pending = [("", text)]
    while pending:
        includer, text = pending.pop()
        for _, path in steps.find_includes(host.tokens_of(text), includer):
            if path in libraries.keys() - found.keys():
                found[path] = host.clean(libraries[path])
                pending.append((path, found[path]))
    return found


def _type_annotations(tree: Tree) -> dict[int, str]:
    """Return a rewording that states each variable's type, for when proof was all that it was inferred from."""
    typed = {}
    for node in tree.root.walk():
        if node.kind in VARIABLES and node.exact_type and node.name_at >= 0 and tree.words[node.name_at + 1] != ":":
            written = f"{node.name}: {node.exact_type.partition(' @ ')[0]}"
            bare_parameter = node.parent.kind == "LambdaExpr" and node.parent.first == node.name_at
            typed[node.name_at] = f"({written})" if bare_parameter else written
    return typed


def _library_as_shown(library: str, comments: bool) -> str:
    """Return a library's text as a prompt shows it: with its comments only if `comments`."""
    words, starts = host.scan(library)
    return strip.render(Tree(library, words, starts, [["File", "", -1, None, None, None]]), set(), comments=comments)


def pose_views(
    bench: Workbench, source: str, stated: Sequence[str], job: str, described: bool, empty: Sequence[str] = ()
) -> Fields:
    """Return the `hidden` and `assumptions` of a task whose job asks for code or a contract, or else its `defect`.

    `empty` names the task's holes. If it has any, they are its targets, and all else in it is given.
    """
    whole = bench.tree(source)
    targets = outline.find_targets(whole, stated or empty)
    if not targets:
        return {"defect": jobs.NOTHING_TO_ASK}
    if jobs.builds_on(job, "proof") == "spec" and {*empty} & {*targets}:
        return {"defect": f"the job {job} proves the task's own code, and it has a hole in place of that"}
    try:
        return _build_views(bench, whole, targets, job, described, empty)
    except host.SourceError as error:
        return {"defect": f"it does not resolve without what the job {job} asks for: {error.messages[0][0]}"}


def _build_views(
    bench: Workbench, whole: Tree, targets: list[str], job: str, described: bool, empty: Sequence[str]
) -> Fields:
    given = list(outline.by_name(whole)) if empty else _given_on_trust(whole)
    tree = bench.tree(_cut_down(whole, [*targets, *given], set()))
    contract = _cut_down(tree, [*targets, *given], _implementation_tokens(tree, targets), targets)
    stages: dict[str, StageView] = {}
    if "spec" in jobs.parts(job):
        stages["spec"] = _spec_view(tree, targets, code_is_given=bool(jobs.may_show(job, "spec")))
    if "code" in jobs.parts(job) and not jobs.may_show(job, "code"):
        stages["code"] = {"text": _signatures_view(tree, targets, outline.CONTRACT, []), "context": "", "given": ""}
    elif "code" in jobs.parts(job) and described and "proof" not in jobs.parts(job):
        text = _signatures_view(tree, targets, ("requires", "ensures"), _compiled_values(bench.tree(contract)))
        stages["code"] = {"text": text, "context": contract, "given": contract}
    elif "code" in jobs.parts(job):
        # Code that is to be proved is written to its contract, and so is code of which nothing else is said.
        stages["code"] = {"text": contract, "context": "", "given": ""}
    hidden: Hidden = {"targets": targets, "reference": tree.text, "contract": contract, "stages": stages}
    for stage in stages.values():
        bench.tree(stage["text"])  # This raises if it does not resolve.
    trusted = tree if jobs.builds_on(job, "proof") == "spec" else bench.tree(contract)
    return {"hidden": hidden, "assumptions": hazards.assumptions(trusted, empty)}


def pose_proof_of_code(bench: Workbench, hidden: Hidden, written: str, empty: Sequence[str]) -> Fields:
    """Pose the proof of the written code under the reference's contract.

    A reply may change that code, so it is no part of the frame.
    """
    frame = merging.rename_clashes(bench, hidden["contract"], written, hidden["stages"]["code"]["text"])
    text = merging.stitch_to_text(bench.tree(frame), bench.tree(written), Asked("code", frozenset(hidden["targets"])))
    reference = merging.rename_clashes(bench, hidden["reference"], written, hidden["stages"]["code"]["text"])
    asked = Hidden(
        targets=hidden["targets"], contract=frame, frame=frame, reference=reference, given=written, compiled=True
    )
    return {
        "text": OWN_CODE + text,
        "hidden": asked,
        "holes": [name for name in empty if name not in hidden["targets"]],
    }


def pose_proof_of_spec(
    bench: Workbench, hidden: Hidden, written: jobs.Written, level: str, empty: Sequence[str]
) -> Fields:
    """Pose the proof of the reference's code under the written contract.

    Its lemmas go whatever the level, as they serve another contract. It keeps the reference's precondition unless the
    written one is proved to follow from that, since one that nothing meets would make the proof free.
    """
    targets = hidden["targets"]
    shown = hidden["stages"]["spec"]["text"]
    swapped = outline.CONTRACT if written.allows_every_input else ("modifies", "ensures")
    source = merging.swap_contracts(bench, hidden["reference"], written.program, shown, targets, swapped)
    unposed = Task(name="", text="", source=source, strip=max("helpers", level, key=strip.LEVELS.index))
    marks = Marks(targets, holes=empty, find_holes=False)
    fields = pose_proof(bench, replace(unposed, libraries=dict(bench.libraries)), marks, comments=True)
    if fields.get("defect"):
        return fields
    if empty:
        return fields | {"hidden": fields["hidden"] | Hidden(targets=targets)}
    tree = bench.tree(fields["text"])
    text = _cut_down(tree, [*targets, *_given_on_trust(tree)], set())
    return fields | {"text": text, "hidden": fields.get("hidden", {}) | Hidden(targets=targets)}


def _given_on_trust(tree: Tree) -> list[str]:
    """Return the callables that have no body or are marked as trusted. Every view keeps them."""
    callables = {name: node for name, node in outline.by_name(tree).items() if node.kind in CALLABLES}
    return [name for name, node in callables.items() if hazards.is_marked_as_trusted(node) or not proof.has_body(node)]


def _signatures_view(tree: Tree, targets: Sequence[str], withheld: Sequence[str], given: Iterable[str]) -> str:
    """Return the program cut down to the empty targets, less their `withheld` kinds of clause, and the `given`."""
    declarations = outline.by_name(tree)
    methods = {name: node for name, node in declarations.items() if node.kind in METHODS}
    removed = (
        _implementation_tokens(tree, targets)
        | _postcondition_tokens(tree)
        | (strip.proof_tokens(tree, "lemmas") & token_set(methods.values()))
    )
    removed |= token_set(clause for name in targets for clause in outline.clauses(declarations[name], withheld))
    return _cut_down(tree, [*targets, *_given_on_trust(tree), *given], removed, targets)


def _spec_view(tree: Tree, targets: Sequence[str], *, code_is_given: bool) -> StageView:
    """Return the view of the stage `spec`: the targets' signatures, and their code as context if it is given."""
    declarations = outline.by_name(tree)
    methods = [node for node in declarations.values() if node.kind in METHODS]
    not_code = strip.proof_tokens(tree, "lemmas") | token_set(part for node in methods for part in node.parts("Clause"))
    used = outline.reachable(tree, targets, not_code) & {*_compiled_values(tree)} if code_is_given else set()
    # A predicate of the reference's contract would give that away, even where the code calls it too.
    clauses = (part for name in targets for clause in outline.clauses(declarations[name]) for part in clause.walk())
    secret = outline.reachable(tree, map(outline.referent, clauses)) & used - {*_given_on_trust(tree)}
    secret = {
        name
        for name in secret
        if declarations[name].kind in FUNCTIONS and outline.returns_bool(tree, declarations[name])
    }
    used = {name for name in used if secret.isdisjoint(outline.reachable(tree, [name]))}
    removed = (
        _implementation_tokens(tree, targets)
        | _postcondition_tokens(tree)
        | token_set(part for node in methods for part in node.parts("Body"))
    )
    removed |= token_set(clause for name in targets for clause in declarations[name].parts("Clause"))
    definitions = {token for name in secret for token in outline.body_tokens(tree, declarations[name])}
    context = _cut_down(tree, targets, not_code | definitions) if code_is_given else ""
    return {
        "text": _cut_down(tree, [*targets, *used, *_given_on_trust(tree)], removed),
        "context": context,
        "given": "",
    }


def _compiled_values(tree: Tree) -> list[str]:
    """Return the names of the functions and constants that are not ghost."""
    kinds = FUNCTIONS | {"ConstantField"}
    return [name for name, node in outline.by_name(tree).items() if node.kind in kinds and not node.ghost]


def _postcondition_tokens(tree: Tree) -> set[int]:
    """Return the tokens of the methods' postconditions. A constructor's would give away its class's invariant."""
    methods = (
        node
        for node in outline.by_name(tree).values()
        if node.kind in METHODS and not hazards.is_marked_as_trusted(node)
    )
    return token_set(clause for node in methods for clause in node.clauses("ensures"))


def _implementation_tokens(tree: Tree, targets: Iterable[str]) -> set[int]:
    """Return the tokens of the targets' attributes, measures and statements."""
    methods = [outline.by_name(tree)[name] for name in targets]
    removed = token_set(part for node in methods for part in node.parts("Attributes") + node.clauses("decreases"))
    return removed | {at for node in methods for body in node.parts("Body") for at in range(body.first + 1, body.last)}


def _cut_down(tree: Tree, roots: Sequence[str], removed: set[int], with_body: Iterable[str] = ()) -> str:
    """Return the text of the roots and what they need, less the removed tokens.

    Each of `with_body` that has no body gets an empty one.
    """
    methods = (outline.by_name(tree)[name] for name in with_body)
    braces = {max(token_set([node]) - removed): "\n{\n}" for node in methods if not proof.has_body(node)}
    gone = removed | outline.unneeded_tokens(tree, roots, removed)
    return strip.render(tree, gone, comments=True, reworded=outline.text_after(tree, braces))
