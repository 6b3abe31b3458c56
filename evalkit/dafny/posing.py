"""Cut a task down to what a stage may show. These steps run in a worker.

A task keeps its types, its targets, and the functions that a part which is not asked for needs. All else is gone:
helper methods, lemmas, tests, and the predicates that only a hidden contract uses.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalkit import jobs
from evalkit.dafny import hazards, host, merging, outline, proof, steps, strip, toolchain
from evalkit.dafny.outline import extent
from evalkit.dafny.stitch import Asked
from evalkit.dafny.syntax import CALLABLES, FUNCTIONS, METHODS, Tree
from evalkit.dafny.workbench import Workbench
from evalkit.task import Task

NOTHING_TO_ASK = "nothing to ask for: it has no method with a postcondition, or none among its targets"

OWN_CODE = "// You wrote this code, and may change it. It must stay compilable.\n"

type Fields = dict[str, Any]
"""Of a task."""


def views(bench: Workbench, source: str, stated: Sequence[str], job: str, described: bool) -> Fields:
    """In `hidden`, each of the `stages` has a text, a context, and `given` declarations, which a reply may name."""
    whole = bench.tree(source)
    targets = outline.targets(whole, stated)
    if not targets:
        return {"defect": NOTHING_TO_ASK}
    try:
        return _views(bench, whole, targets, job, described)
    except host.SourceError as error:
        return {"defect": f"it does not resolve without what the job {job} asks for: {error.messages[0][0]}"}


def _views(bench: Workbench, whole: Tree, targets: list[str], job: str, described: bool) -> Fields:
    tree = bench.tree(_cut(whole, targets, set()))
    contract = contract_view(tree, targets)
    stages = {}
    if "spec" in jobs.parts(job):
        stages["spec"] = _spec_stage(tree, targets, code_is_given=bool(jobs.may_show(job, "spec")))
    if "code" in jobs.parts(job) and not jobs.may_show(job, "code"):
        stages["code"] = {"text": _signatures(tree, targets, outline.CONTRACT, []), "context": "", "given": ""}
    elif "code" in jobs.parts(job) and described and "proof" not in jobs.parts(job):
        text = _signatures(tree, targets, ("requires", "ensures"), _compiled(bench.tree(contract)))
        stages["code"] = {"text": text, "context": contract, "given": contract}
    elif "code" in jobs.parts(job):
        # Code that is to be proved is written to its contract, and so is code of which nothing else is said.
        stages["code"] = {"text": contract, "context": "", "given": ""}
    hidden = {"targets": targets, "reference": tree.text, "contract": contract, "stages": stages}
    for stage in stages.values():
        bench.tree(stage["text"])
    trusted = tree if jobs.builds_on(job, "proof") == "spec" else bench.tree(contract)
    return {"hidden": hidden, "assumptions": hazards.assumptions(trusted)}


def proof_of_code(bench: Workbench, hidden: Mapping[str, Any], written: str) -> Fields:
    """The written code under the reference's contract. A reply may change it, so it is no part of the frame."""
    frame = merging.apart(bench, hidden["contract"], written, hidden["stages"]["code"]["text"])
    text = merging.stitched(bench.tree(frame), bench.tree(written), Asked("code", frozenset(hidden["targets"])))
    asked = {"targets": hidden["targets"], "contract": frame, "frame": frame, "given": written, "compiled": True}
    return {"text": OWN_CODE + text, "hidden": asked}


def proof_of_spec(bench: Workbench, hidden: Mapping[str, Any], written: str, level: str) -> Fields:
    """The reference's code under the written contract. Its lemmas go whatever the level, as they serve another."""
    targets, shown = hidden["targets"], hidden["stages"]["spec"]["text"]
    source = merging.under_written_contract(bench, hidden["reference"], written, shown, targets)
    unposed = Task(name="", text="", source=source, strip=max("helpers", level, key=strip.LEVELS.index))
    options = bench.flags[len(toolchain.flags(0)) :]
    fields = steps.pose(replace(unposed, libraries=dict(bench.libraries), options=options), targets, True, bench.rlimit)
    if "defect" in fields:
        return fields
    tree = bench.tree(fields["text"])
    text = _cut(tree, [*targets, *_trusted(tree)], set())
    return fields | {"text": text, "hidden": fields.get("hidden", {}) | {"targets": targets}}


def contract_view(tree: Tree, targets: Sequence[str]) -> str:
    """The targets with empty bodies, and what the task takes on trust."""
    return _cut(tree, [*targets, *_trusted(tree)], _emptied(tree, targets), targets)


def _trusted(tree: Tree) -> list[str]:
    return [name for name, node in outline.named(tree).items() if node.kind in CALLABLES and not proof.has_body(node)]


def _signatures(tree: Tree, targets: Sequence[str], hidden: Sequence[str], given: Iterable[str]) -> str:
    declarations = outline.named(tree)
    methods = {name: node for name, node in declarations.items() if node.kind in METHODS}
    external = [name for name, node in methods.items() if outline.is_method(node) and not proof.has_body(node)]
    removed = (
        _emptied(tree, targets) | _promises(tree) | (strip.proof_tokens(tree, "lemmas") & extent(methods.values()))
    )
    removed |= extent(clause for name in targets for clause in outline.clauses(declarations[name], hidden))
    return _cut(tree, [*targets, *external, *given], removed, targets)


def _spec_stage(tree: Tree, targets: Sequence[str], *, code_is_given: bool) -> dict[str, str]:
    declarations = outline.named(tree)
    methods = [node for node in declarations.values() if node.kind in METHODS]
    not_code = strip.proof_tokens(tree, "lemmas") | extent(part for node in methods for part in node.parts("Clause"))
    used = outline.reachable(tree, targets, not_code) & {*_compiled(tree)} if code_is_given else set()
    removed = (
        _emptied(tree, targets) | _promises(tree) | extent(part for node in methods for part in node.parts("Body"))
    )
    removed |= extent(clause for name in targets for clause in declarations[name].parts("Clause"))
    context = _cut(tree, targets, not_code) if code_is_given else ""
    return {"text": _cut(tree, [*targets, *used], removed), "context": context, "given": ""}


def _compiled(tree: Tree) -> list[str]:
    kinds = FUNCTIONS | {"ConstantField"}
    return [name for name, node in outline.named(tree).items() if node.kind in kinds and not node.ghost]


def _promises(tree: Tree) -> set[int]:
    """A constructor's postcondition would give away the invariant of its class."""
    methods = (node for node in outline.named(tree).values() if node.kind in METHODS)
    return extent(clause for node in methods for clause in node.clauses("ensures"))


def _emptied(tree: Tree, targets: Iterable[str]) -> set[int]:
    """The attributes, measures and statements of the targets."""
    methods = [outline.named(tree)[name] for name in targets]
    removed = extent(part for node in methods for part in node.parts("Attributes") + node.clauses("decreases"))
    return removed | {at for node in methods for body in node.parts("Body") for at in range(body.first + 1, body.last)}


def _cut(tree: Tree, roots: Sequence[str], removed: set[int], with_body: Iterable[str] = ()) -> str:
    bodiless = [node for name in with_body if not proof.has_body(node := outline.named(tree)[name])]
    braces = {max(extent([node]) - removed): "\n{\n}" for node in bodiless}
    gone = removed | outline.unneeded(tree, roots, removed)
    return strip.render(tree, gone, comments=True, reworded=outline.with_text(tree, braces))
