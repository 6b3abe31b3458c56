"""Say what a run would ask for, and the most that it could cost. Nothing is called or written, and no key is needed."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from evalkit import jobs
from evalkit.files import PathLike
from evalkit.grid.choices import make_plan
from evalkit.grid.plan import Plan
from evalkit.grid.progress import Progress
from evalkit.grid.settings import Settings, require_known
from evalkit.models.agent import TOOL_TOKENS
from evalkit.models.model import ModelLike, is_baseline
from evalkit.models.prices import Description, cost, most_tokens, total_of
from evalkit.notices import tell_terminal
from evalkit.store.contents import Contents
from evalkit.store.resume import check_and_merge
from evalkit.store.rows import Key, models_by_label
from evalkit.suites.posed import PosedTasks

# What the message of one repair turn is taken to add. A budget counts the real one.
FEEDBACK_TOKENS = 4_000
COLUMNS = {"calls": "int64", "input_tokens": "Int64", "output_tokens": "Int64", "cost": "Float64"}


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    table: pd.DataFrame
    """For each model, the most `calls`, `input_tokens`, `output_tokens` and `cost`. Null is unbounded or unpriced."""
    prompt: str
    """The first prompt of the grid."""

    def __repr__(self) -> str:
        return f"A sample prompt:\n\n{self.prompt}\n\n{self.summary}"

    @property
    def summary(self) -> str:
        """The table as text, with its totals."""
        total = self.table.sum(skipna=False).rename("total")
        rows = pd.concat([self.table.astype(object), total.to_frame().T])
        shown = rows.map(lambda value: "?" if pd.isna(value) else f"{value:,.0f}")
        shown["cost"] = ["?" if pd.isna(value) else f"{value:,.4f}" for value in rows["cost"]]
        note = "\n\n? needs max_tokens, and for a cost the prices too." if total.isna().any() else ""
        return f"Still to do, at most:\n\n{shown.to_string()}{note}"


class Tokens(NamedTuple):
    """None has no bound."""

    input_tokens: int | None
    output_tokens: int | None


class Spend(NamedTuple):
    calls: Any
    input_tokens: Any
    output_tokens: Any
    cost: Any
    """Any but the first may be None, for no bound."""


def dry_run(
    suite: PathLike | PosedTasks | None = None,
    models: Iterable[ModelLike] | None = None,
    *,
    out: PathLike,
    **settings: Any,
) -> Estimate:
    """Return what `run` would still do, if every reply ran to its limit and no repair succeeded.

    Args:
        suite: As for `run`.
        models: As for `run`.
        out: The run folder. What it already holds is not counted.
        **settings: Any other arguments of `run`.
    """
    require_known(settings)
    chosen, stored = Settings(suite, models, out=out, **settings), Contents(Path(out))
    plan = make_plan(chosen, stored)
    descriptions = models_by_label(check_and_merge(stored, plan.definition(), plan.replace).parameters)
    progress = Progress(plan, stored)
    totals = {label: Spend(0, 0, 0, 0.0) for label in plan.callers}
    for sample in plan.samples():
        for key in progress.calls_left(sample):
            label = plan.caller(key).label
            more = _worst_spend(key, plan, descriptions[label], len(stored.steps.get(key, ())))
            totals[label] = Spend(*(total_of([one, other]) for one, other in zip(totals[label], more, strict=True)))
    opening = plan.first_opening(next(plan.samples()))
    prompt = "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in opening)
    table = pd.DataFrame(totals.values(), index=pd.Index(list(totals), name="model")).astype(COLUMNS)
    tell_terminal((estimate := Estimate(table, prompt)).summary)
    return estimate


def _worst_spend(key: Key, plan: Plan, prices: Description, steps_taken: int) -> Spend:
    """Return the most that the reply with this key may take: one call, or an agent's steps."""
    model, first = plan.caller(key), _worst_case(key, plan)
    steps = [first]
    if model.agent:
        growth = model.max_tokens and model.max_tokens + FEEDBACK_TOKENS
        inputs = (
            total_of([first.input_tokens, TOOL_TOKENS, growth and at * growth])
            for at in range(steps_taken, model._max_steps)
        )
        steps = [Tokens(count, model.max_tokens) for count in inputs]
    written = (
        step._asdict() | {"batch": model.batch, "cache_write_tokens": model.agent and step.input_tokens}
        for step in steps
    )
    costs = [cost(prices, usage) for usage in written]
    total = total_of(costs)
    if model.max_cost and steps:
        # An agent may start one more step just short of its limit.
        most = total_of([model.max_cost, costs[-1]]) if model.agent else model.max_cost
        total = min(total, most) if model.agent and total and most else most
    return Spend(
        len(steps), total_of([one.input_tokens for one in steps]), total_of([one.output_tokens for one in steps]), total
    )


def _worst_case(key: Key, plan: Plan) -> Tokens:
    model = plan.caller(key)
    if is_baseline(model):
        return Tokens(0, 0)
    opening: int | None = most_tokens(plan.first_opening(key._replace(stage="")))
    if key.stage and key.stage != jobs.parts(plan.task.job)[0]:
        # A later stage may show the reference's parts, and what an earlier one wrote.
        written = 0 if is_baseline(writer := plan.models[key.model]) else writer.max_tokens
        opening = total_of([opening, len(plan.tasks[key.task].source.encode()), written])
    history = model.max_tokens and key.turn * (model.max_tokens + FEEDBACK_TOKENS) if key.turn else 0
    return Tokens(total_of([opening, history]), model.max_tokens)
