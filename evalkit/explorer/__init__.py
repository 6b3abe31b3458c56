"""Look through runs in a notebook, and compare two."""

from evalkit.explorer.changes import changed_verdicts
from evalkit.explorer.widget import explore

__all__ = ["changed_verdicts", "explore"]
