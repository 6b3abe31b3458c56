"""Take a reply through extraction, stitching, the gate and the verifier, from the process that owns the workers."""

from contextlib import suppress
from dataclasses import replace

from evalkit import jobs
from evalkit.dafny import code, steps, toolchain
from evalkit.dafny.batches import Batch, batches_from_json
from evalkit.dafny.classify import BODY_CHANGED, Note, classify
from evalkit.dafny.hidden import hidden_of
from evalkit.dafny.workbench import workbench
from evalkit.task import Task
from evalkit.verdict import Diagnostic, Verdict, first_category
from evalkit.workers.engine import Engine, Session
from evalkit.workers.pool import WorkerLostError


def examine(engine: Engine, task: Task, reply: str, truncated: bool, *, verify: bool = True) -> Verdict:
    """Set a reply into the task's text, or its `frame` if it has one, and return the verdict on the result.

    Code that the reply had to write must compile. Without `verify`, the verifier is not asked.
    """
    hidden = hidden_of(task)
    task = replace(task, text=hidden.get("frame", task.text))
    draft = engine.call(steps.start, steps.draft, task, reply, truncated, engine.rlimit)
    if isinstance(draft, Verdict):
        return draft
    notes: list[Note] = []
    batches: list[Batch[int]] = []
    vacuous: list[str] = []
    axioms: list[str] = []
    calls_spec = False
    with engine.turns.at(draft.digest), engine.session(steps.start) as session:
        try:
            key = [toolchain.fingerprint(), task.hash, draft.digest]
            rows = session.call_cached(["review", *key], steps.review, task, draft.text, engine.rlimit)
            notes = [Note(*row) for row in rows]
            if hidden.get("compiled"):
                is_strict = jobs.keeps_code(task.job)
                notes = [code.reclassify_ghost_error(note) for note in notes if is_strict or note.kind != BODY_CHANGED]
                if _may_go_on(notes):
                    arguments = workbench(engine, task), hidden, draft.text
                    rows, calls_spec = session.call_cached(["inspect", *key], code.check_compiles, *arguments)
                    notes += [Note(*row) for row in rows]
            if (task.assumptions or task.libraries or "obligations" in hidden) and _may_go_on(notes):
                axioms = session.call_cached(["axioms", *key], steps.find_axioms, task, draft.text, engine.rlimit)
            if verify and _may_go_on(notes):
                batches, vacuous = _verify(engine, session, task, draft)
        except WorkerLostError as lost:
            lost.so_far = _build_verdict(draft, notes, batches, calls_spec=calls_spec)
            raise
    verdict = _build_verdict(draft, notes, batches, calls_spec=calls_spec)
    return replace(verdict, vacuous=tuple(vacuous), axioms=tuple(axioms))


def _may_go_on(notes: list[Note]) -> bool:
    return all(note.kind == BODY_CHANGED for note in notes)


def _build_verdict(draft: steps.Draft, notes: list[Note], batches: list[Batch[int]], *, calls_spec: bool) -> Verdict:
    failures, declarations = classify(batches)
    notes = failures + notes
    return Verdict(
        category=first_category(note.kind for note in notes),
        body_changed=any(note.kind == BODY_CHANGED for note in notes),
        spec_changed=draft.spec_changed,
        resource_count=sum(batch.resource_count for batch in batches),
        backstop=None if _is_repeatable(batches) else "clock",
        diagnostics=_diagnostics_with_lines(notes, draft),
        declarations=declarations,
        program=draft.text,
        calls_spec=calls_spec,
    )


def _verify(engine: Engine, session: Session, task: Task, draft: steps.Draft) -> tuple[list[Batch[int]], list[str]]:
    """Return the batches and, if all are valid, the declarations whose proofs are vacuous."""
    total = steps.TOTAL_BATCHES * engine.rlimit
    key = [*toolchain.verifier_key(steps.flags_of(task, engine.rlimit)), draft.digest, task.libraries, total]
    arguments = task, draft.text, engine.rlimit, total, engine.cache
    batches = batches_from_json(session.call_cached(["verify", *key], steps.verify, *arguments, keep=_is_repeatable))
    if all(batch.is_valid for batch in batches):
        # Z3 sometimes crashes when it tracks what a proof uses, and the proof is no worse for that.
        with suppress(WorkerLostError):
            return batches, session.call_cached(["vacuous", *key], steps.find_vacuous, *arguments)
    return batches, []


def _is_repeatable(batches: list[Batch[int]]) -> bool:
    """Return whether no batch was stopped by the clock or by memory, which differ from run to run."""
    return all(batch.outcome not in ("TimeOut", "OutOfMemory") for batch in batches)


def _diagnostics_with_lines(notes: list[Note], draft: steps.Draft) -> tuple[Diagnostic, ...]:
    source = draft.text.split("\n")
    diagnostics = []
    for kind, message, token in notes:
        line, reply_line = draft.lines[token] if token >= 0 else (None, None)
        text = source[line - 1].strip()[:200] if line else ""
        diagnostics.append(Diagnostic(kind=str(kind), message=message, line=line, reply_line=reply_line, source=text))
    return tuple(diagnostics)
