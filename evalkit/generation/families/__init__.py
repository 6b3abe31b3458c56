"""Families of programs that are drawn together with their proofs.

A draw depends on its random generator and its level alone, and names things by position, so two draws that differ
as text differ as programs. It is true by construction, which does not mean that Z3 accepts it: verify it before use.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from evalkit.generation.families import adjoint, basis, fold, modular, rewrite


@dataclass(frozen=True)
class Family:
    draw: Callable[[Random, int], str]
    """Returns a program with its proof, given a random generator and a level."""
    strip: str
    """The lowest strip level that leaves nothing of the proof."""
    description: str
    """What a model is told about a task. It must not hint at the proof."""
    last_level: int = 32
    """The highest level at which its references verify."""


FAMILIES = {
    "fold": Family(fold.draw, "hints", "Compute several recursively defined values of a sequence in one pass.", 16),
    "basis": Family(basis.draw, "hints", "Compute a recursively defined value of a sequence in one pass."),
    "modular": Family(modular.draw, "ghost", "Run a sequence of commands, and never end in the forbidden state."),
    "adjoint": Family(adjoint.draw, "helpers", "Compute a recursively defined value of a sequence in one pass."),
    "rewrite": Family(rewrite.draw, "helpers", "Compute with loops what a composition of list functions defines."),
}
