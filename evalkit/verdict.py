"""A verdict: what became of one reply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from evalkit.display import render
from evalkit.notices import printable


class Category(StrEnum):
    """Of several that apply to one reply, the first in this order stands."""

    FULL_SUCCESS = "FULL_SUCCESS"
    DISPROVED = "DISPROVED"
    PARSE_ERROR = "PARSE_ERROR"
    UNSOUND = "UNSOUND"
    RESOLUTION_ERROR = "RESOLUTION_ERROR"
    WELLFORMEDNESS_BOUNDS = "WELLFORMEDNESS_BOUNDS"
    PRECONDITION_FAIL = "PRECONDITION_FAIL"
    POSTCONDITION_FAIL = "POSTCONDITION_FAIL"
    INVARIANT_ENTRY_FAIL = "INVARIANT_ENTRY_FAIL"
    INVARIANT_NOT_MAINTAINED = "INVARIANT_NOT_MAINTAINED"
    TERMINATION_FAIL = "TERMINATION_FAIL"
    ASSERTION_FAIL = "ASSERTION_FAIL"
    OTHER_VERIFICATION_FAIL = "OTHER_VERIFICATION_FAIL"
    PROOF_FAIL = "PROOF_FAIL"
    NOT_COMPILABLE = "NOT_COMPILABLE"
    TEST_FAIL = "TEST_FAIL"
    SPEC_REFUTED = "SPEC_REFUTED"
    TIMEOUT = "TIMEOUT"
    SPEC_UNKNOWN = "SPEC_UNKNOWN"
    UNTESTED = "UNTESTED"
    NOT_REACHED = "NOT_REACHED"
    TRUNCATED = "TRUNCATED"
    EMPTY_OR_NO_CODE = "EMPTY_OR_NO_CODE"
    VERIFIER_ERROR = "VERIFIER_ERROR"
    GENERATION_ERROR = "GENERATION_ERROR"


# docs/scoring.md, "Neither a pass nor a failure", says what follows from each of these.
UNDECIDED = frozenset({Category.VERIFIER_ERROR, Category.GENERATION_ERROR})
"""The machine or the provider failed, so the verdict says nothing of the reply."""
UNSETTLED = UNDECIDED | {Category.SPEC_UNKNOWN, Category.UNTESTED}
"""The reply was shown neither right nor wrong. These are what the column `undecided` counts."""
NOTHING_TO_MEND = UNDECIDED | {Category.UNTESTED, Category.DISPROVED}
"""Repair does not go on from these."""
CUT_OFF_REASONS = frozenset({"max_tokens", "length", "model_length", "model_context_window_exceeded"})
"""How providers say that a reply met a limit on its tokens."""
RELATIONS = ("pre_sound", "pre_complete", "post_sound", "post_complete")
OPTIONAL_FIELDS = ("stages", "calls_spec", "vacuous", "axioms", "missing_library", "is_unearned", "is_provisional")
"""A record has these only where they say something."""


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One thing that is wrong with a reply.

    Attributes:
        kind: A category; `BODY_CHANGED`; or `NOTE`, which adds to the diagnostic before it.
        message: What is wrong, as a model is told in repair.
        line: Its line in the verdict's `program`, from 1.
        reply_line: Its line in the reply, if the reply wrote that part.
        source: The text of the line.
    """

    kind: str
    message: str
    line: int | None = None
    reply_line: int | None = None
    source: str = ""

    def __str__(self) -> str:
        place = f"line {self.reply_line}: " if self.reply_line else ""
        return printable(f"{place}{self.message}" + (f"\n    {self.source}" if self.source else ""))


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What became of one reply.

    Attributes:
        category: The outcome.
        body_changed: The reply changed the task's code. It is None in a job that writes the code.
        spec_changed: The reply changed the task's contract, which was put back before it was checked.
        resource_count: The work that the verifier counted.
        backstop: The limit that ended the verification, if another machine might have finished: `wall`, `memory` or
            `clock`.
        diagnostics: What is wrong, in order.
        declarations: The category of each declaration that had something to prove.
        program: The text that was gated and verified.
        relations: For a written contract, how it stands to the reference's: `holds`, `refuted`, `might_hold` or
            `unknown`, by relation.
        calls_spec: The written code takes its result from the specification's own function, or the written contract
            only restates the code, and the reference does not. It may pass, but not strictly.
        stages: For a combined job, the verdict of each stage.
        vacuous: In a Dafny proof that verifies, the methods and lemmas with a postcondition that followed from a
            contradiction. That is how a bug in the verifier shows, but honest proofs can have one too. It never
            fails a reply.
        axioms: The given axioms that the reply calls.
        missing_library: A library that is not at hand, if the reply may have failed for want of it.
        is_unearned: It passed a task that was given as text and passes as it is, so its reward is withheld.
        is_provisional: The tests showed the code neither right nor wrong, so a proof of it overrules this verdict.
        passes_own_tests: For code, on a task that has tests of its own: whether it passes those. That is VERINA's
            measure.
    """

    category: Category
    body_changed: bool | None = False
    spec_changed: bool = False
    resource_count: int = 0
    backstop: str | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    declarations: dict[str, str] = field(default_factory=dict)
    program: str = field(default="", repr=False)
    relations: dict[str, str] = field(default_factory=dict)
    calls_spec: bool = False
    stages: dict[str, Verdict] = field(default_factory=dict, repr=False)
    vacuous: tuple[str, ...] = ()
    axioms: tuple[str, ...] = ()
    missing_library: str = ""
    is_unearned: bool = False
    is_provisional: bool = False
    passes_own_tests: bool | None = None

    @property
    def passed(self) -> bool:
        """The task's contract is proved."""
        return self.category is Category.FULL_SUCCESS

    @property
    def strict(self) -> bool:
        """It is proved, of the task's own code or of code that does more than call the specification."""
        return self.passed and not (self.body_changed or self.calls_spec)

    @property
    def unsettled(self) -> bool:
        """It is neither a pass nor a failure."""
        return self.category in UNSETTLED

    def _repr_html_(self) -> str:
        return render("verdict_page", self)

    def reward(self, *, strict: bool = True) -> float | None:
        """Return 1 or 0, or None if the verdict says nothing about the reply.

        Args:
            strict: False also pays for a pass that changed the task's code, or that `calls_spec`.
        """
        is_withheld = self.category in UNDECIDED or self.category is Category.UNTESTED or self.is_unearned
        return None if is_withheld else float(self.strict if strict else self.passed)


def is_truncated(stop_reason: str | None) -> bool:
    return (stop_reason or "").lower() in CUT_OFF_REASONS


def new_failure(category: Category, message: str, *, backstop: str | None = None) -> Verdict:
    """Return a verdict that holds nothing but one reason to fail."""
    return with_failure(Verdict(category=category), category, message, backstop=backstop)


def with_failure(verdict: Verdict, category: Category, message: str, *, backstop: str | None = None) -> Verdict:
    """Return a verdict that had passed so far, with the one reason why it does not."""
    reason = Diagnostic(kind=category, message=message)
    return replace(verdict, category=category, diagnostics=(reason,), backstop=backstop or verdict.backstop)


def with_note(verdict: Verdict, message: str) -> Verdict:
    """Return a failing verdict with something more that a model should know of it."""
    return replace(verdict, diagnostics=(*verdict.diagnostics, Diagnostic(kind="NOTE", message=message)))


def disproved(checked: Verdict, claim: str) -> Verdict:
    """Return the verdict on a reply whose disproof has been checked. `claim` says, in words, of what."""
    return with_failure(checked, Category.DISPROVED, f"the task is false: the reply disproves {claim}")


def rejected_task(reason: str) -> Verdict:
    return new_failure(Category.VERIFIER_ERROR, f"this toolchain rejects the task itself: {reason}")


def first_category(kinds: Iterable[str]) -> Category:
    """Return the category that stands among the kinds of a reply's diagnostics. With none among them, it passes."""
    found = set(kinds)
    return next((category for category in Category if category in found), Category.FULL_SUCCESS)


def to_record(verdict: Verdict) -> dict[str, Any]:
    """Return a verdict as JSON."""
    record: dict[str, Any] = vars(verdict) | {"diagnostics": [vars(diagnostic) for diagnostic in verdict.diagnostics]}
    record["stages"] = {name: to_record(stage) for name, stage in verdict.stages.items()}
    record |= record.pop("relations")
    if verdict.passes_own_tests is None:
        del record["passes_own_tests"]
    return {name: value for name, value in record.items() if value or name not in OPTIONAL_FIELDS}


def from_record(record: Mapping[str, Any]) -> Verdict:
    """Return the verdict that `to_record` wrote. Fields that a later release added are passed over."""
    fields = _known_fields(Verdict, record)
    fields["category"] = Category(record["category"])
    fields["diagnostics"] = tuple(Diagnostic(**_known_fields(Diagnostic, one)) for one in record.get("diagnostics", ()))
    fields |= {name: tuple(record.get(name, ())) for name in ("vacuous", "axioms")}
    fields["relations"] = {name: record[name] for name in RELATIONS if record.get(name)}
    fields["stages"] = {name: from_record(stage) for name, stage in record.get("stages", {}).items()}
    return Verdict(**fields)


def _known_fields(kind: type[Verdict | Diagnostic], record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: record[name] for name in kind.__dataclass_fields__ if name in record}
