"""The `search` model: proof by templates, with no language model. What it solves is a floor under every score."""

from evalkit.dafny.search.solver import BUDGET, Attempt, attempt, search

__all__ = ["BUDGET", "Attempt", "attempt", "search"]
