"""Mutate a task in VERINA's layout, and find which mutants differ with plain Lean alone."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from bench.mutation import edits
from evalkit import Grader, Task
from evalkit.lean import source, toolchain
from evalkit.lean.problem import DEFINITIONS, HELPERS, PARTS, Problem, paragraphs, problem_of

SWAPS = edits.SWAPS | {"<": "≤", "≤": "<", ">": "≥", "≥": ">", "<=": "<", ">=": ">", "=": "≠", "≠": "=", "==": "!="}
SWAPS |= {"!=": "==", "∧": "∨", "∨": "∧", "&&": "||", "||": "&&", "↔": "→", "min": "max", "max": "min"}  # noqa: RUF001
WORD = re.compile(r"(?<=[\s(\[])(?:[0-9]+|\w+|[^\w\s()\[\]]+)(?=[\s)\],]|$)")
INPUTS = 120
CPU_SECONDS = 20


def differing_mutants(task: Task, _grader: Grader) -> Iterator[tuple[str, str]]:
    """Yield the job and the file of each mutant that is shown wrong on some input."""
    problem = problem_of(task, split=lambda _: [])
    candidates = [(job, text) for job in ("code", "spec") for text in _mutants(task, job)]
    random = Random(task.name)
    drawn = (
        [_value(random, one.lean_type, 2 + at % 5 * 5) for one in problem.typed_parameters] for at in range(INPUTS)
    )
    inputs = [*(test["inputs"] for test in problem.tests), *problem.rejects, *(one for one in drawn if all(one))]
    checks = (_check(problem, at, job, text) for at, (job, text) in enumerate(candidates))
    text = paragraphs(_reference(problem, inputs), *checks)
    setup = toolchain.setup()
    sandbox = replace(setup.sandbox(setup.library), readable=[setup.prefix, setup.library])
    output = sandbox.run([setup.prefix / "bin/lean", "--stdin"], text, cpu_seconds=CPU_SECONDS).output
    return (candidates[int(at)] for at in re.findall(r'^"differs (\d+)"$', output, re.MULTILINE))


def _mutants(task: Task, job: str) -> list[str]:
    masked, words = source.mask(task.source), []
    for section in PARTS[job]:
        for marked in re.finditer(rf"(?s)@start {section}\s.*?@end {section}\s", task.source):
            words += [(word.start(), word[0]) for word in WORD.finditer(masked, *marked.span())]
    return edits.mutants(task.source, words, SWAPS, f"{task.name} {job}")


def _value(random: Random, kind: str, span: int) -> str:
    """Return a uniformly drawn literal of a type, or "" if that is not a simple one."""
    collection, _, item = kind.strip("()").partition(" ")
    if collection in ("List", "Array"):
        items = [_value(random, item, span) for _ in range(random.randint(0, 6))]
        ordered = sorted(items, key=int) if item in ("Int", "Nat") and random.random() < 0.3 else items
        return f"{'#' if collection == 'Array' else ''}[{', '.join(ordered)}]" if _value(random, item, span) else ""
    letters = "".join(random.choices(random.choice(["ab", "01", "()", "abcXYZ 019,."]), k=random.randint(0, 6)))
    values = {"Int": random.randint(-span, span), "Nat": random.randint(0, span), "Char": f"'{letters[:1] or 'a'}'"}
    return str((values | {"String": json.dumps(letters), "Bool": random.choice(["true", "false"])}).get(kind, ""))


def _reference(problem: Problem, inputs: list[list[str]]) -> str:
    """Return the task's own text, with its contract made decidable, and its `inputs` and some `outputs` as lists."""
    imports = ["EvalkitRenamed", "EvalkitStandIns", "EvalkitHashed", *problem.imports]
    helpers = [problem.sections.get(section, "") for section in ("task_aux", *HELPERS[:1])]
    kinds = " × ".join(f"({one.lean_type})" for one in problem.typed_parameters)  # noqa: RUF001
    outputs = [output for test in problem.tests for output in (test["expected"], *test["unexpected"])]
    return paragraphs(
        "\n".join(f"import {name}" for name in imports),
        "set_option Elab.async false\nset_option maxRecDepth 5000",
        *helpers,
        *map(problem.definition, DEFINITIONS),
        _deciders(problem),
        f"def inputs : List ({kinds}) := [{', '.join(f'({", ".join(one)})' for one in inputs)}]",
        f"def outputs : List ({problem.returns}) := [{', '.join(outputs)}]",
    )


def _deciders(problem: Problem) -> str:
    pre, post = problem.contract_names
    given = f"{problem.binders} (result) (h : {pre} {problem.arguments})"
    decide = "first | infer_instance | (simp only []; infer_instance) | (split <;> infer_instance)"
    return paragraphs(
        f"instance {problem.binders} : Decidable ({pre} {problem.arguments}) := by unfold {pre}; {decide}",
        f"instance {given} : Decidable ({post} {problem.arguments} result h) := by unfold {post}; {decide}",
    )


def _check(problem: Problem, number: int, job: str, mutant: str) -> str:
    """Return commands that print "differs NUMBER" if the mutant is wrong on an input where the reference is right."""
    sections = {name: passage.text for name, passage in source.split_sections(source.Passage(mutant))}
    own = "\n".join(f"{problem.header(section)}\n{sections[section]}" for section in PARTS[job])
    code, (pre, post), arguments = problem.name, problem.contract_names, problem.arguments
    space = f"Mutant{number}"

    def holds(result: str, contract: str = post, proof: str = "h") -> str:
        return f"decide ({contract} {arguments} ({result}) {proof})"

    if job == "code":
        allowed = f"{holds(f'{code} {arguments} h')} && !{holds(f'{space}.{code} {arguments} h')}"
        rejected = "false"
    else:
        either = f"{holds('result')} != {holds('result', f'{space}.{post}', 'own')}"
        results = f"({code} {arguments} h :: outputs).any fun result => {either}"
        allowed = f"(if own : {space}.{pre} {arguments} then {results} else true)"
        rejected = f"decide ({space}.{pre} {arguments})"
    differs = f"fun ({', '.join(arguments.split())}) => if h : {pre} {arguments} then {allowed} else {rejected}"
    return paragraphs(
        f"namespace {space}\n{own}\n{_deciders(problem) if job == 'spec' else ''}\nend {space}",
        f'#eval if inputs.any ({differs}) then "differs {number}" else ""',
    )
