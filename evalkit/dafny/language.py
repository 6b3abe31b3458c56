"""Pose and grade Dafny tasks, from the process that owns the workers and the cache. No .NET is loaded here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalkit.dafny import steps, strip, toolchain
from evalkit.dafny.classify import Note, classify, first_category
from evalkit.engine import Engine
from evalkit.errors import InputError, suggest
from evalkit.pool import WorkerLostError
from evalkit.task import Task
from evalkit.verdict import Diagnostic, Verdict

TOTAL_BATCHES = 10
"""A reply may spend this many times the resource limit of one batch, however it splits its proof."""

# These choose the dialect or the encoding. None skips an obligation or lifts a limit.
SUITE_OPTIONS = frozenset(
    {"--standard-libraries", "--function-syntax", "--quantifier-syntax", "--unicode-char", "--type-system-refresh"}
    | {"--general-traits", "--general-newtypes", "--relax-definite-assignment", "--enforce-determinism"}
    | {"--reads-clauses-on-methods", "--track-print-effects", "--default-function-opacity", "--isolate-assertions"}
    | {"--disable-nonlinear-arithmetic", "--manual-triggers", "--manual-lemma-induction"}
    | {"--allow-warnings", "--allow-axioms", "--allow-deprecation"}
)


def versions(engine: Engine | None = None) -> dict[str, str]:
    """The .NET runtime has no say in a verdict."""
    return {tool: toolchain.versions()[tool] for tool in ("dafny", "z3")}


def pose(engine: Engine, task: Task, targets: Sequence[str] = (), *, comments: bool = False) -> Task:
    """Strip `task.source`. A source that Dafny rejects gives a task with a `defect`."""
    if task.strip not in strip.LEVELS:
        raise InputError(f'no strip level "{task.strip}". {suggest(task.strip, strip.LEVELS)}')
    for option in task.options:
        if (name := option.replace(":", "=").partition("=")[0]) not in SUITE_OPTIONS:
            raise InputError(f'a suite cannot set the Dafny option "{option}". {suggest(name, sorted(SUITE_OPTIONS))}')
    options = tuple(option for option in task.options if not option.startswith("--allow-warnings"))
    task = replace(task, options=options)
    key = ["pose", engine.fingerprint, task.source, task.strip, task.libraries, options, targets, comments]
    with engine.session(steps.start) as session:
        fields = session.cached(key, steps.pose, task, list(targets), comments, engine.rlimit)
    return replace(task, **fields | {"assumptions": tuple(fields.get("assumptions", ()))})


def stage(engine: Engine, task: Task, stage: str, written: Mapping[str, str]) -> Task:
    raise NotImplementedError


def example(task: Task, number: int) -> str:
    raise NotImplementedError


def grade(engine: Engine, task: Task, reply: str, truncated: bool) -> Verdict:
    with engine.session(steps.start) as session:
        draft = session.call(steps.draft, task, reply, truncated, engine.rlimit)
    if isinstance(draft, Verdict):
        return draft
    notes: list[Note] = []
    batches: list[Any] = []
    backstop = None
    with engine.cache.lock(draft.digest), engine.session(steps.start) as session:
        try:
            key = ["review", engine.fingerprint, task.hash, draft.digest]
            notes = session.cached(key, steps.review, task, draft.text, engine.rlimit)
            if all(kind == "BODY_CHANGED" for kind, _, _ in notes):
                total = TOTAL_BATCHES * engine.rlimit
                key = ["verify", versions(), toolchain.bridge_digest(), draft.digest, task.libraries, task.options]
                key += [toolchain.flags(engine.rlimit)[:-1], total]
                batches = session.cached(key, steps.verify, task, draft.text, engine.rlimit, total, keep=_repeatable)
        except WorkerLostError as lost:
            notes, backstop = [(lost.category, str(lost), -1), *notes], lost.backstop
    failures, declarations = classify(batches)
    notes = failures + notes
    return Verdict(
        category=first_category([kind for kind, _, _ in notes]),
        body_changed=any(kind == "BODY_CHANGED" for kind, _, _ in notes),
        spec_changed=draft.spec_changed,
        resource_count=sum(batch[3] for batch in batches),
        backstop=backstop or (None if _repeatable(batches) else "wall"),
        diagnostics=_locate(notes, draft),
        declarations=declarations,
        program=draft.text,
    )


def _repeatable(batches: list[Any]) -> bool:
    return all(batch[2] not in ("TimeOut", "OutOfMemory") for batch in batches)


def _locate(notes: list[Note], draft: steps.Draft) -> tuple[Diagnostic, ...]:
    source, diagnostics = draft.text.split("\n"), []
    for kind, message, token in notes:
        line, reply_line = draft.lines[token] if token >= 0 else (None, None)
        text = source[line - 1].strip()[:200] if line else ""
        diagnostics.append(Diagnostic(kind=str(kind), message=message, line=line, reply_line=reply_line, source=text))
    return tuple(diagnostics)
