"""Pose and grade Dafny tasks, from the process that owns the workers and the cache. No .NET is loaded here."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit import jobs
from evalkit.dafny import code, disproof, posing, revising, spec, steps, strip, toolchain
from evalkit.dafny.hidden import Hidden, hidden_of
from evalkit.dafny.pipeline import examine
from evalkit.dafny.running import derive
from evalkit.dafny.workbench import workbench
from evalkit.errors import InputError, suggest
from evalkit.fences import fenced
from evalkit.files import read_text
from evalkit.jobs.marks import NO_MARKS, Marks
from evalkit.jobs.relations import HOLDS
from evalkit.task import Task
from evalkit.verdict import RELATIONS, Category, Verdict, with_failure, with_note
from evalkit.workers.engine import Engine
from evalkit.workers.pool import RunawayError

PROMPTS = Path(__file__).with_name("prompts")

# These choose the dialect or the encoding. None skips an obligation or lifts a limit.
SUITE_OPTIONS = frozenset(
    {"--standard-libraries", "--function-syntax", "--quantifier-syntax", "--unicode-char", "--type-system-refresh"}
    | {"--general-traits", "--general-newtypes", "--relax-definite-assignment", "--enforce-determinism"}
    | {"--reads-clauses-on-methods", "--track-print-effects", "--default-function-opacity", "--isolate-assertions"}
    | {"--disable-nonlinear-arithmetic", "--manual-triggers", "--manual-lemma-induction"}
    | {"--allow-warnings", "--allow-axioms", "--allow-deprecation"}
)
PUT_BACK = "what the task gives was put back in place of your version, the names of its parameters included"
CRASH_ADVICE = (
    "Known causes are a trigger that leaves out a bound variable, a very large `{:fuel}`, `assigned`, "
    "a datatype with no base case, and very long or deeply nested text. Remove or rewrite what may be the cause."
)


def versions(engine: Engine) -> dict[str, str]:
    return toolchain.verifier_versions()


def runs_replies(job: str) -> bool:
    return job != "proof"


def pose(engine: Engine, task: Task, marks: Marks = NO_MARKS, *, comments: bool = False) -> Task:
    """Take from `task.source` what its job asks for. A source that Dafny rejects gives a task with a `defect`."""
    if task.strip not in strip.LEVELS:
        raise InputError(f'no strip level "{task.strip}". {suggest(task.strip, strip.LEVELS)}')
    for option in task.options:
        if (name := option.replace(":", "=").partition("=")[0]) not in SUITE_OPTIONS:
            raise InputError(f'a suite cannot set the Dafny option "{option}". {suggest(name, sorted(SUITE_OPTIONS))}')
    options = tuple(option for option in task.options if not option.startswith("--allow-warnings"))
    task = replace(task, options=options, stage="", context="", hidden={}, holes=())
    if task.job == "proof":
        return _strip_proof(engine, task, marks, comments)
    whole = replace(_strip_proof(engine, replace(task, strip="nothing"), marks, comments), strip=task.strip)
    if whole.defect:
        return whole
    # A hole that holds its answer is a target like any other.
    if whole.holes and whole.has_reference:
        return pose(engine, task, Marks([*marks.targets, *whole.holes], find_holes=False), comments=comments)
    arguments = hidden_of(whole).get("frame", whole.text), marks.targets, task.job, bool(task.description), whole.holes
    whole = _with_fields(whole, _call_cached(engine, whole, posing.pose_views, *arguments))
    if whole.defect:
        return whole
    first = replace(pose_stage(engine, whole, jobs.parts(task.job)[0], jobs.NOTHING_WRITTEN), stage="")
    return replace(whole, text=first.text) if jobs.is_combined(task.job) else first


def pose_stage(engine: Engine, task: Task, stage: str, earlier: jobs.Written) -> Task:
    hidden, written = hidden_of(task), earlier.program
    if stage in RELATIONS:
        fields = {
            "text": _call_cached(engine, task, spec.pose_relation, hidden, written, stage),
            "hidden": {},
            "holes": (),
        }
    elif stage == "proof" and jobs.builds_on(task.job, stage) == "code":
        fields = _call_cached(engine, task, posing.pose_proof_of_code, hidden, written, task.holes)
    elif stage == "proof":
        fields = _call_cached(engine, task, posing.pose_proof_of_spec, hidden, earlier, task.strip, task.holes)
    else:
        view = hidden["stages"][stage]
        asked: Hidden = {"frame": view["text"], "given": written or view["given"], "compiled": stage == "code"}
        fields = {"text": written or view["text"], "context": view["context"], "hidden": hidden | asked}
    return _with_fields(replace(task, stage=stage, context=""), fields)


def instructions(task: Task) -> str:
    text = read_text(PROMPTS / "instructions" / f"{jobs.request_of(task)}.md").strip()
    return text.replace("{holes}", ", ".join(f"`{name}`" for name in task.holes))


def example(task: Task, number: int) -> str:
    return read_text(PROMPTS / "examples" / f"{jobs.request_of(task)}{number}.md").strip()


def grade(engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
    part = jobs.part_of(task)
    verdict = examine(engine, task, reply, truncated, verify=part != "code")
    if verdict.spec_changed and not verdict.passed and (task.holes or verdict.category is Category.RESOLUTION_ERROR):
        verdict = with_note(verdict, PUT_BACK)
    if task.job == "proof" and not verdict.passed:
        return disproof.grade(engine, task, reply, truncated) or verdict
    if part == "code" or "spec" in jobs.parts(task.job):
        verdict = replace(verdict, spec_changed=False)
    if not verdict.passed or part == "proof":
        return verdict
    if part in ("code", "spec"):
        _derive_tests_once(engine, task, with_outcomes=part == "spec")
    if part == "code":
        return _add_test_failure(engine, task, verdict)
    if part == "spec":
        return spec.judge(engine, task, verdict)
    if verdict.body_changed:
        return with_failure(
            verdict, Category.UNSOUND, "the statements are part of the claim, so only proof may be added"
        )
    return replace(verdict, relations={task.stage: HOLDS})


def task_alone(engine: Engine, task: Task) -> tuple[Task, str]:
    """Return a task and an answer that take the same steps as this stage, and hold nothing that a model wrote.

    A later stage shows what an earlier one wrote, so only in the job `proof` is the text the task's own.
    """
    if task.job == "proof":
        return replace(task, holes=(), hidden={}) if task.holes else task, fenced(task.text, "dafny")
    if (part := jobs.part_of(task)) in ("code", "spec"):
        return pose_stage(engine, task, part, jobs.NOTHING_WRITTEN), fenced(task.source, "dafny")
    return pose(engine, replace(task, job="proof", strip="nothing"), Marks(find_holes=False)), fenced(
        task.source, "dafny"
    )


def resource_limit(engine: Engine) -> int:
    return engine.rlimit


def revise(engine: Engine, task: Task, earlier: str, changes: str) -> str:
    return str(
        engine.call(steps.start, revising.revise, steps.flags_of(task, engine.rlimit), task.text, earlier, changes)
    )


def tokens(engine: Engine, text: str) -> list[str]:
    return list(engine.call(steps.start, steps.tokens, text, key=["tokens", toolchain.fingerprint(), text]))


def _derive_tests_once(engine: Engine, task: Task, *, with_outcomes: bool) -> None:
    """Have one worker put a task's tests in the cache, while other replies to it wait and hold no worker."""
    hidden = hidden_of(task)
    for target in hidden["targets"] if engine.cache.enabled else ():
        subject = derive.Subject(workbench(engine, task), hidden["reference"], hidden["contract"], target)
        # If all of them take too long, a reply may still fail on the first few.
        with engine.turns.at(key := subject.key("prepare")), suppress(RunawayError):
            engine.call(steps.start, derive.prepare, subject, with_outcomes, key=[key, with_outcomes])


def _add_test_failure(engine: Engine, task: Task, verdict: Verdict) -> Verdict:
    """Run code that has passed the gate on the derived tests, and return the verdict with any failure added."""
    finding = engine.call(steps.start, code.run_tests, workbench(engine, task), hidden_of(task), verdict.program)
    if finding is None:
        return verdict
    if not finding.is_wrong_result:
        # Code that verifies is right, however slow it is and whatever Dafny's Python makes of it.
        proof = pose_stage(engine, task, "proof", jobs.Written(verdict.program))
        try:
            if examine(engine, proof, fenced(verdict.program, "dafny"), truncated=False).passed:
                return verdict
        except RunawayError as runaway:
            verdict = replace(verdict, backstop=runaway.backstop)
    return with_failure(replace(verdict, is_provisional=not finding.shown_wrong), finding.category, finding.reason)


def _strip_proof(engine: Engine, task: Task, marks: Marks, comments: bool) -> Task:
    """Return the task with its holes found, and the proof that its strip level names taken out of its text."""
    key = ["pose", toolchain.fingerprint(), engine.rlimit, task.source, task.strip, task.libraries, task.options]
    arguments = workbench(engine, task), task, marks, comments
    return _with_fields(task, engine.call(steps.start, posing.pose_proof, *arguments, key=[*key, marks, comments]))


def _call_cached(engine: Engine, task: Task, step: Callable[..., Any], *arguments: object) -> Any:
    """Return `step(workbench, *arguments)`, from the cache or else from a worker."""
    key = [step.__name__, toolchain.fingerprint(), task.libraries, task.options, *arguments]
    return engine.call(steps.start, step, workbench(engine, task), *arguments, key=key)


def _with_fields(task: Task, fields: Mapping[str, Any]) -> Task:
    """Return the task with these fields. They may come from JSON, which makes lists of tuples."""
    tuples: dict[str, Any] = {name: tuple(fields[name]) for name in ("assumptions", "holes") if name in fields}
    return replace(task, **{**fields, **tuples})
