"""The modules that are compiled from the task's text alone, before any of a model's, and that fix what is asked.

`Given` is all that written code or a written contract may import. `Reference` holds what it is judged against, and
`Cases` the tests. What a model writes goes in the namespace `Reply`, so its names hide the task's and never clash.
"""

from typing import Any

from evalkit.lean.problem import ANY_HYPOTHESIS, HYPOTHESIS, SHARED, Problem, paragraphs

type Modules = dict[str, str]
"""Each imports the one before it."""

GOAL = "Evalkit.Goal"


def for_proof(problem: Problem) -> Modules:
    parts = [problem.definition(section) for section in ("precond", "code", "postcond")]
    return {"Given": paragraphs(problem.shared, *parts, f"def {GOAL} : Prop := {_all(problem, claim(problem))}")}


def for_code(problem: Problem) -> Modules:
    signature = f"abbrev Evalkit.Code := {_all(problem, problem.returns)}"
    return {"Given": paragraphs(problem.shared, problem.definition("precond"), signature)}


def for_tests(problem: Problem) -> Modules:
    tests = [
        f"  Evalkit.test (fun _ => code {_values(problem, test['inputs'], ' ')} lcProof) {_expected(problem, test)}"
        for test in problem.tests
    ]
    main = "\n".join(["unsafe def Evalkit.main (code : Evalkit.Code) : IO Unit := do", *tests, "  pure ()"])
    return for_code(problem) | {"Cases": _importer(problem, main, "EvalkitTesting")}


def for_proof_of_code(problem: Problem) -> Modules:
    goal = f"def {GOAL} (written : Evalkit.Code) : Prop := {_all(problem, claim(problem, code='written'))}"
    return for_code(problem) | {"Reference": _importer(problem, paragraphs(problem.definition("postcond"), goal))}


def for_spec(problem: Problem) -> Modules:
    """A postcondition has the type `PostOn` only if it makes use of the proof of its precondition."""
    binders, result = problem.binders, f"(result : {problem.returns})"
    types = [
        f"abbrev Evalkit.Pre := ∀ {binders}, Prop",
        f"abbrev Evalkit.Post := ∀ {binders} {result} {ANY_HYPOTHESIS}, Prop",
        f"abbrev Evalkit.PostOn (written : Evalkit.Pre) := ∀ {binders} {result}, written {problem.arguments} → Prop",
    ]
    return {"Given": paragraphs(problem.shared, *types)}


def for_relations(problem: Problem, *, dependent: bool) -> Modules:
    parts = [problem.definition(section) for section in ("precond", "code", "postcond")]
    statements = [
        f"def Evalkit.{name} {_contract(dependent)} : Prop := {statement}"
        for name, statement in relations(problem, "written_pre", "written_post", dependent=dependent).items()
    ]
    return for_spec(problem) | {"Reference": _importer(problem, paragraphs(*parts, *statements))}


def for_comparison(problem: Problem, *, dependent: bool) -> Modules:
    count, returns = len(problem.parameters), problem.returns
    input_type = " × ".join(f"({kind})" for _, kind in problem.parameters)  # noqa: RUF001
    fields = [f"input{'.2' * at}{'.1' * (at < count - 1)}" for at in range(count)]
    spread = " ".join(fields)
    tests = ",\n    ".join(
        f"(({_values(problem, test['inputs'], ', ')}), {_expected(problem, test)}, [{', '.join(test['unexpected'])}])"
        for test in problem.tests
    )
    rejects = ", ".join(f"({_values(problem, inputs, ', ')})" for inputs in problem.rejects)
    pre = f"Evalkit.Window → ∀ {problem.binders}, Evalkit.Truth"
    post = f"Evalkit.Window → ∀ {problem.binders}, ({returns}) → Evalkit.Truth"
    main = f"""\
unsafe def Evalkit.problem : Evalkit.Problem ({input_type}) ({returns}) where
  tests := [{tests}]
  rejects := [{rejects}]
  code input := _root_.{problem.name} {spread} lcProof
  arguments input := [{", ".join(f"Evalkit.Shown.text {field}" for field in fields)}]

def Evalkit.contract (pre : {pre}) (post : {post}) : Evalkit.Contract ({input_type}) ({returns}) :=
  ⟨fun window input => pre window {spread}, fun window input => post window {spread}⟩

unsafe def Evalkit.main (pre : {pre}) (post : {post}) (pre' : {pre}) (post' : {post}) : IO Unit :=
  Evalkit.compareContracts Evalkit.problem (Evalkit.contract pre post) (Evalkit.contract pre' post')"""
    return for_relations(problem, dependent=dependent) | {"Cases": _importer(problem, main, "EvalkitTesting")}


def for_proof_of_spec(problem: Problem, *, dependent: bool) -> Modules:
    goal = f"∀ {problem.binders} {spec_hypotheses(problem, 'written_pre')}, {spec_claim(problem, 'written_post')}"
    parts = [problem.definition("precond") if problem.code_needs_precondition else "", reference_code(problem)]
    text = paragraphs(*parts, f"def {GOAL} {_contract(dependent)} : Prop := {goal}")
    return for_spec(problem) | {"Reference": _importer(problem, text)}


def reference_code(problem: Problem) -> str:
    """As it is proved against a written contract."""
    return problem.definition("code", None if problem.code_needs_precondition else ANY_HYPOTHESIS)


def claim(problem: Problem, *, code: str = "", post: str = "", proof: str = HYPOTHESIS) -> str:
    arguments = problem.arguments
    return f"{post or problem.names['postcond']} {arguments} ({code or problem.name} {arguments} {proof}) {HYPOTHESIS}"


def spec_hypotheses(problem: Problem, pre: str) -> str:
    """Code that is well defined only under the reference's precondition is given that too."""
    own = f" (h_code : _root_.{problem.names['precond']} {problem.arguments})" * problem.code_needs_precondition
    return f"({HYPOTHESIS} : {pre} {problem.arguments}){own}"


def spec_claim(problem: Problem, post: str) -> str:
    return claim(problem, post=post, proof="h_code" if problem.code_needs_precondition else HYPOTHESIS)


def relations(problem: Problem, pre: str, post: str, *, dependent: bool) -> dict[str, str]:
    """Each relation of the written contract to the reference's, and its negation, by name."""
    arguments, names = problem.arguments, problem.names
    reference, written = f"_root_.{names['precond']} {arguments}", f"{pre} {arguments}"
    right = f"_root_.{names['postcond']} {arguments} result {HYPOTHESIS}"
    accepted = f"{post} {arguments} result {'h_written' if dependent else HYPOTHESIS}"
    given = f"{problem.binders} (result : {problem.returns}) ({HYPOTHESIS} : {reference})"
    given += f" (h_written : {written})" * dependent
    claims = {
        "pre_sound": f"∀ {problem.binders}, {reference} → {written}",
        "pre_complete": f"∀ {problem.binders}, {written} → {reference}",
        "post_sound": f"∀ {given}, {accepted} → {right}",
        "post_complete": f"∀ {given}, {right} → {accepted}",
    }
    return claims | {f"not_{name}": f"¬ {statement}" for name, statement in claims.items()}


def _all(problem: Problem, conclusion: str) -> str:
    return f"∀ {problem.binders} {problem.hypothesis}, {conclusion}"


def _contract(dependent: bool) -> str:
    return f"(written_pre : Evalkit.Pre) (written_post : Evalkit.{'PostOn written_pre' if dependent else 'Post'})"


def _values(problem: Problem, values: list[str], separator: str) -> str:
    return separator.join(f"({value} : {kind})" for value, (_, kind) in zip(values, problem.parameters, strict=True))


def _expected(problem: Problem, test: dict[str, Any]) -> str:
    return f"({test['expected']} : {problem.returns})"


def _importer(problem: Problem, text: str, *imports: str) -> str:
    return paragraphs(*(f"import {name}" for name in imports), problem.opens(SHARED), text)
