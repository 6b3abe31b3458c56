"""A verdict: what became of one reply."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Category(StrEnum):
    """Of several that apply to one reply, the first in this order stands."""

    FULL_SUCCESS = "FULL_SUCCESS"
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
    TIMEOUT = "TIMEOUT"
    TRUNCATED = "TRUNCATED"
    EMPTY_OR_NO_CODE = "EMPTY_OR_NO_CODE"
    VERIFIER_ERROR = "VERIFIER_ERROR"
    GENERATION_ERROR = "GENERATION_ERROR"


# These are not the model's doing, so they are neither passes nor failures.
UNDECIDED = frozenset({Category.VERIFIER_ERROR, Category.GENERATION_ERROR})


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    kind: str
    """A category; `BODY_CHANGED`; or `NOTE`, which adds to the diagnostic before it."""
    message: str
    line: int | None = None
    """Its line in the verdict's `program`, from 1."""
    reply_line: int | None = None
    """Its line in the reply, if the reply wrote that part."""
    source: str = ""
    """The text of the line."""

    def __str__(self) -> str:
        place = f"line {self.reply_line}: " if self.reply_line else ""
        return f"{place}{self.message}" + (f"\n    {self.source}" if self.source else "")


@dataclass(frozen=True, kw_only=True)
class Verdict:
    category: Category
    body_changed: bool | None = False
    spec_changed: bool = False
    resource_count: int = 0
    backstop: str | None = None
    """`wall` or `memory`, if one of them ended the verification. Another machine might have finished."""
    diagnostics: tuple[Diagnostic, ...] = ()
    declarations: dict[str, str] = field(default_factory=dict)
    """The category of each declaration that had something to prove."""
    program: str = field(default="", repr=False)
    """The text that was gated and verified."""

    @property
    def passed(self) -> bool:
        """The task's contract is proved."""
        return self.category is Category.FULL_SUCCESS

    @property
    def strict(self) -> bool:
        """It is proved, and of the task's own code."""
        return self.passed and not self.body_changed

    def reward(self, *, strict: bool = True) -> float | None:
        """1 or 0, or None if the verdict says nothing about the reply."""
        return None if self.category in UNDECIDED else float(self.strict if strict else self.passed)


def failure(category: Category, message: str, *, backstop: str | None = None) -> Verdict:
    return Verdict(category=category, backstop=backstop, diagnostics=(Diagnostic(kind=category, message=message),))


def to_record(verdict: Verdict) -> dict[str, Any]:
    return vars(verdict) | {"diagnostics": [vars(diagnostic) for diagnostic in verdict.diagnostics]}


def from_record(record: Mapping[str, Any]) -> Verdict:
    fields = {name: record[name] for name in Verdict.__dataclass_fields__ if name in record}
    fields["category"] = Category(record["category"])
    fields["diagnostics"] = tuple(Diagnostic(**diagnostic) for diagnostic in record.get("diagnostics", ()))
    return Verdict(**fields)
