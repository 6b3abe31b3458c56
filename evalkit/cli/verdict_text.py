"""A verdict as `check` and `show` print it."""

from collections.abc import Iterator

from evalkit.verdict import Verdict


def verdict_lines(verdict: Verdict) -> Iterator[str]:
    """Yield a verdict's category and flags, the outcomes of its parts, and its diagnostics."""
    flags = [name for name in ("body_changed", "spec_changed", "calls_spec", "vacuous") if getattr(verdict, name)]
    details: dict[str, str] = {part: stage.category for part, stage in verdict.stages.items()} | verdict.relations
    details |= {"given axioms": ", ".join(verdict.axioms)} if verdict.axioms else {}
    yield verdict.category + (f" ({', '.join(flags)})" if flags else "")
    yield from (f"  {name}: {outcome}" for name, outcome in details.items())
    yield from map(str, verdict.diagnostics)
