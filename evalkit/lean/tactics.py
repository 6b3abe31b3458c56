"""Short scripts, made from the names in two contracts, that may prove a relation between them."""

from evalkit.lean import source
from evalkit.lean.problem import Problem
from evalkit.lean.source import Passage

HEARTBEATS = 10_000
"""For each script."""


def definitions(text: str, prefix: str = "") -> list[str]:
    return [prefix + one.name for one in source.commands(Passage(text)) if one.keyword in ("def", "abbrev")]


def for_relation(problem: Problem, name: str) -> list[str]:
    side = ("precond", "postcond")[: 1 + ("post" in name)]
    reference = problem.shared_for(text := "\n".join(map(problem.definition, side))) + "\n" + text
    written = [one for one in definitions(problem.written, "Reply.") if "post" in name or not one.endswith("_postcond")]
    names = ", ".join([*definitions(reference, "_root_."), *written])
    if name.startswith("not_"):
        return [f"simp [{names}] <;> first | omega | grind"]
    return ["intros; assumption", *unfolding(names)]


def unfolding(names: str) -> list[str]:
    """`grind` refuses to be given a reducible definition, so `simp` unfolds them first."""
    simps = (f"simp only [{names}] at *", f"simp_all [{names}]")
    return [*(f"intros; {simp} <;> first | omega | grind" for simp in simps), f"intros; grind [{names}]"]
