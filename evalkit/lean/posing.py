"""What a model is shown of a task. Only the sections named here reach it, so a part that is asked for cannot."""

from collections.abc import Iterable

from evalkit import jobs
from evalkit.lean import source, trusted
from evalkit.lean.problem import ANY_HYPOTHESIS, PARTS, Problem, paragraphs
from evalkit.verdict import RELATIONS

NAMESPACE = "namespace Reply\nopen Reply"
"""Opening it lets `xs.mine` find a reply's `List.mine`."""


def marked(section: str, text: str = "") -> str:
    indent = "" if section.endswith("_aux") else "  "
    lines = [f"{indent}-- !benchmark @start {section}", text.strip("\n"), f"{indent}-- !benchmark @end {section}"]
    return "\n".join(lines)


def blank(header: str, section: str) -> str:
    return paragraphs(marked(f"{section}_aux"), f"{header}\n{marked(section, '  sorry')}")


def is_dependent(written: str) -> bool:
    """Whether a written postcondition makes use of the proof of its precondition."""
    return ANY_HYPOTHESIS not in written


def statements(problem: Problem, job: str, stage: str) -> dict[str, tuple[str, str]]:
    """The theorems that a stage asks for one of: the name and the statement of each, by the section of its proof."""
    pre, post = (problem.names[section] for section in PARTS["spec"])
    if stage in RELATIONS:
        claims = trusted.relations(problem, pre, post, dependent=is_dependent(problem.written))
        return {
            section: (name, f": {claims[name]}") for section, name in (("proof", stage), ("refutation", f"not_{stage}"))
        }
    if jobs.builds_on(job, "proof") == "spec":
        hypotheses, claim = trusted.spec_hypotheses(problem, pre), trusted.spec_claim(problem, post)
    else:
        hypotheses, claim = problem.hypothesis, trusted.claim(problem)
    return {"proof": (problem.theorem, f"{problem.binders} {hypotheses} :\n    {claim}")}


def text(problem: Problem, job: str, stage: str) -> str:
    """A stage as posed or, with no `stage`, a whole combined job."""
    if stage in PARTS and stage != "proof":
        earlier = _body(problem.written)
        hidden = f"opaque {problem.names['precond']} {problem.binders} : Prop" * (stage == "code" and not earlier)
        return _file(problem, [earlier or hidden], _blanks(problem, PARTS[stage]))
    if not stage:
        asked = [section for part in jobs.parts(job) for section in PARTS[part]]
        parts = (
            _blanks(problem, [one]) if one in asked else problem.definition(one)
            for one in ("precond", "code", "postcond")
        )
        return _file(problem, list(parts), _theorems(problem, "proof", "proof") * ("proof" in asked))
    return _file(problem, _premises(problem, job, stage), _theorems(problem, job, stage))


def context(problem: Problem, job: str, stage: str) -> str:
    """The other part of the reference, for a prompt that shows it."""
    if (part := jobs.may_show(job, stage)) is None:
        return ""
    shown = paragraphs(*map(problem.definition, PARTS[part]))
    return paragraphs(problem.shared_for(shown).removeprefix(problem.sections.get("task_aux", "").strip("\n")), shown)


def _premises(problem: Problem, job: str, stage: str) -> list[str]:
    contract = [problem.definition(section) for section in PARTS["spec"]]
    if not problem.written:
        return [contract[0], problem.definition("code"), contract[1]]
    written = [NAMESPACE, _body(problem.written)]
    if stage == "proof" and jobs.builds_on(job, stage) == "spec":
        hidden = f"opaque {problem.names['precond']} {problem.binders} : Prop" * problem.code_needs_precondition
        return [hidden, trusted.reference_code(problem), *written]
    return [*contract, *written]


def _blanks(problem: Problem, sections: Iterable[str]) -> str:
    return paragraphs(*(blank(problem.header(section), section) for section in sections))


def _theorems(problem: Problem, job: str, stage: str) -> str:
    theorems = statements(problem, job, stage).items()
    blanks = (f"theorem {name} {claim} := by\n{marked(section, '  sorry')}" for section, (name, claim) in theorems)
    return paragraphs(marked("proof_aux"), *blanks)


def _file(problem: Problem, shown: list[str], asked: str) -> str:
    imports = "\n".join(f"import {module}" for module in problem.imports)
    return paragraphs(imports, problem.shared_for(*shown), *shown, asked) + "\n"


def _body(written: str) -> str:
    return source.without_comments(written.partition(f"{NAMESPACE}\n")[2])
