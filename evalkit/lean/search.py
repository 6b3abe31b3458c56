"""The `search` model for Lean: the first script of the portfolio that proves the task."""

from evalkit.engine import Engine
from evalkit.lean import posing, proofs, stitch, tactics
from evalkit.lean.compiler import compiling
from evalkit.lean.problem import problem_of
from evalkit.task import Task
from evalkit.verdict import RELATIONS


def search(engine: Engine, task: Task) -> str:
    """If none does, or the stage asks for no proof, the task as it is. It never sees the reference's proof."""
    stage, problem = task.stage or task.job, problem_of(task)
    if task.defect or stage not in ("proof", *RELATIONS):
        return task.text
    name, statement = posing.statements(problem, task.job, stage)["proof"]
    portfolio = tactics.for_proof(problem, task.text) if stage == "proof" else tactics.for_relation(problem, stage)
    scripts = ["  " + script.replace("\n", "\n  ") for script in portfolio]
    attempts = [f"theorem {name} {statement} := by\n{script}\n{stitch.answer(name)}" for script in scripts]
    with compiling(engine) as compiler:
        on = proofs.setting(compiler, problem, task.job, stage)
        found, _ = compiler.attempts(f"{on.opens}\n{posing.NAMESPACE}", [attempts], on.modules, tactics.HEARTBEATS)
    return posing.marked("proof", scripts[found[0][0]]) if found else task.text
