"""Pose and grade Lean tasks, from the process that owns the workers and the cache."""

from dataclasses import replace
from pathlib import Path

from evalkit import jobs
from evalkit.errors import InputError, some_of, suggest
from evalkit.fences import fenced
from evalkit.files import read_text
from evalkit.jobs.marks import NO_MARKS, Marks
from evalkit.lean import grade_code, grade_contract, grade_proof, layout, posing, revising, source, trusted
from evalkit.lean.compiler import Compiler, RejectedTaskError, heartbeat_limit, open_compiler, tool_versions
from evalkit.lean.missing import flag_missing_library
from evalkit.lean.plain import grade as plain_grade
from evalkit.lean.plain import posing as plain_posing
from evalkit.lean.plain.problem import is_plain
from evalkit.lean.problem import PARTS, Problem, paragraphs, parse_problem, problem_of
from evalkit.lean.sides import separate
from evalkit.task import Task
from evalkit.verdict import Category, Verdict, new_failure, rejected_task
from evalkit.workers import confinement
from evalkit.workers.engine import Engine

STRIP = "proof"
"""VERINA's layout has one strip level: a task's proof and its lemmas are removed whole."""
PROMPTS = Path(__file__).with_name("prompts")
CRASH_ADVICE = (
    "Known causes are a computation on a vast number, very deep recursion, and text that ends or floods Lean's "
    "process. Remove or rewrite what may be the cause."
)


def versions(engine: Engine) -> dict[str, str]:
    """Return the versions of Lean and of a Lake project's libraries.

    This is asked before any model is, so it is where a machine with no sandbox is refused.
    """
    if engine.sandbox:
        confinement.require()
    return tool_versions(engine)


def runs_replies(job: str) -> bool:
    """To compile Lean is to run it."""
    return True


def pose(engine: Engine, task: Task, marks: Marks = NO_MARKS, *, comments: bool = False) -> Task:
    """Return the task with its `text`, or with a `defect` if Lean rejects it.

    All of the task's own text that the job needs is compiled here.
    """
    if is_plain(task):
        return _pose_plain(engine, task, marks, comments)
    if task.strip not in (STRIP, "hints"):
        raise InputError(f'a Lean task has no strip level "{task.strip}": its proof is always removed whole.')
    task = replace(task, strip=STRIP)
    with open_compiler(engine) as compiler:
        try:
            problem = parse_problem(task, compiler.split, comments=comments)
        except InputError as error:
            return replace(task, defect=str(error))
        missing = [module for module in problem.imports if not compiler.setup.has(module)]
        problem = replace(problem, imports=[module for module in problem.imports if module not in missing])
        try:
            problem = _check_own_text(compiler, problem, task.job)
        except RejectedTaskError as error:
            hint = f". It imports {missing[0]}, which is not at hand: see --lake" if missing else ""
            task = replace(task, defect=f"{error}{hint}")
        return _with_posed_text(task, problem, "" if jobs.is_combined(task.job) else task.job)


def _pose_plain(engine: Engine, task: Task, marks: Marks, comments: bool) -> Task:
    level = STRIP if task.strip == "hints" else task.strip
    if level not in plain_posing.LEVELS:
        raise InputError(f'a Lean file has no strip level "{level}". {suggest(level, plain_posing.LEVELS)}')
    task = replace(task, strip=level, text=task.source, hidden={})
    if task.job != "proof":
        return replace(
            task, defect=f"the job {task.job} needs VERINA's layout. The default job fills a plain file's holes"
        )
    with open_compiler(engine) as compiler:
        try:
            return plain_posing.pose(compiler, task, marks, comments=comments)
        except RejectedTaskError as error:
            return replace(task, defect=str(error))


def _check_own_text(compiler: Compiler, problem: Problem, job: str) -> Problem:
    """Compile the task's modules that a job needs, and return the problem with `code_needs_precondition` settled."""
    parts = jobs.parts(job)
    builds_on = jobs.builds_on(job, "proof")
    if "code" in parts:
        sides = separate(problem, "code")
        compiler.compile_trusted(sides.reference, trusted.test_modules(problem, sides))
    if "spec" in parts:
        sides = separate(problem, "spec")
        compiler.compile_trusted(sides.reference, trusted.comparison_modules(problem, sides, dependent=False))
    if "proof" in parts and not builds_on:
        compiler.compile_trusted(problem, trusted.proof_modules(problem))
    elif "proof" in parts and builds_on == "code":
        compiler.compile_trusted(problem, trusted.code_proof_modules(problem, separate(problem, "code", is_shown=True)))
    elif "proof" in parts:
        alone = replace(problem, allows_every_input=True)
        try:
            compiler.compile_trusted(
                problem, trusted.spec_proof_modules(alone, separate(alone, "spec"), dependent=False)
            )
        except RejectedTaskError:
            return replace(problem, code_needs_precondition=True)
    return problem


def pose_stage(engine: Engine, task: Task, stage: str, written: jobs.Written) -> Task:
    with open_compiler(engine) as compiler:
        problem = problem_of(task, compiler.split)
        allows_every_input = written.allows_every_input and stage == "proof"
        problem = replace(problem, written=written.program, allows_every_input=allows_every_input)
        return replace(_with_posed_text(task, problem, stage), stage=stage)


def _with_posed_text(task: Task, problem: Problem, stage: str) -> Task:
    text = posing.posed_text(problem, task.job, stage)
    context = posing.prompt_context(problem, task.job, stage)
    return replace(task, text=text, context=context, hidden=problem.as_hidden())


def instructions(task: Task) -> str:
    text = read_text(PROMPTS / "instructions" / f"{jobs.request_of(task)}.md").strip()
    fields = {"holes": task.holes, "libraries": task.hidden.get("libraries", ())}
    for field, names in fields.items():
        text = text.replace(f"{{{field}}}", ", ".join(f"`{name}`" for name in names))
    return text


def example(task: Task, number: int) -> str:
    if is_plain(task):
        return read_text(PROMPTS / f"holes{number}.md").strip()
    part = jobs.part_of(task)
    if part == "relation":
        return ""
    folder = PROMPTS / f"example{number}"
    shown = layout.read(folder.name, folder / layout.TASK_FILE)
    problem = parse_problem(shown, split=lambda _: [])  # The examples have no shared helpers.
    sections = dict(source.split_sections(source.Passage(shown.source)))
    names = [name for section in PARTS[part] for name in (f"{section}_aux", section)]
    answer = paragraphs(*(posing.with_markers(name, sections[name].text.rstrip()) for name in names))
    return paragraphs(
        f"Example {number}. {read_text(folder / 'description.txt')}",
        fenced(posing.posed_text(problem, part, part), "lean"),
        "A right answer:",
        fenced(answer, "lean"),
    )


def resource_limit(engine: Engine) -> int:
    return heartbeat_limit(engine)


def revise(engine: Engine, task: Task, earlier: str, changes: str) -> str:
    with open_compiler(engine) as compiler:
        return revising.revise(compiler.split, task.text, earlier, changes)


def tokens(engine: Engine, text: str) -> list[str]:
    return source.tokens(text)


def task_alone(engine: Engine, task: Task) -> tuple[Task, str]:
    """Return a task and an answer that take the same steps as this stage, and hold nothing that a model wrote.

    A proof of `sorry` is compiled and audited like any other. Code and contracts go on only if they are right, so their
    answer is the reference.
    """
    if is_plain(task):
        return task, fenced(task.text, "lean")
    if (part := jobs.part_of(task)) in ("code", "spec"):
        return pose_stage(engine, task, part, jobs.NOTHING_WRITTEN), fenced(task.source, "lean")
    return pose_stage(engine, replace(task, job="proof"), "proof", jobs.NOTHING_WRITTEN), posing.with_markers(
        "proof", "  sorry"
    )


def grade(engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
    with open_compiler(engine) as compiler:
        try:
            verdict = plain_grade.grade(compiler, task, reply) if is_plain(task) else _grade_part(compiler, task, reply)
        except RejectedTaskError as error:
            return rejected_task(str(error))
    if verdict:
        return flag_missing_library(verdict, reply, compiler.setup.has)
    part = jobs.part_of(task)
    asked = "proof" if part == "relation" else part
    if truncated:
        return new_failure(Category.TRUNCATED, f"the reply was cut off before its {asked}")
    if is_plain(task):
        return new_failure(Category.EMPTY_OR_NO_CODE, f"the reply declares none of the holes: {some_of(task.holes)}")
    return new_failure(Category.EMPTY_OR_NO_CODE, f"the reply holds no {asked}, marked or in a whole file")


def _grade_part(compiler: Compiler, task: Task, reply: str) -> Verdict | None:
    part, problem = jobs.part_of(task), problem_of(task, compiler.split)
    if part == "code":
        return grade_code.grade(compiler, problem, reply)
    if part == "spec":
        return grade_contract.grade(compiler, problem, reply, will_be_proved=jobs.proves_contract(task.job))
    verdict = grade_proof.grade(compiler, problem, task, reply)
    if task.job == "proof" and not (verdict and verdict.passed):
        return grade_proof.grade_disproof(compiler, problem, task, reply) or verdict
    return verdict
