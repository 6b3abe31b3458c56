"""What calls cost, and the limit on their sum.

A call's worst case is set aside before it is made, and whatever has no known cost counts as its
worst case. Prices are those in run.json, so a corrected price corrects the past too.
"""

import threading
from collections.abc import Container, Iterable, Mapping
from typing import Any

from evalkit.errors import InputError
from evalkit.models.baselines import BASELINES
from evalkit.prompts import Messages

BATCH_DISCOUNT = 0.5
# What a chat template may put around one message.
FRAME_TOKENS = 64

type Fields = Mapping[str, Any]


class OverBudgetError(Exception):
    """The call might cost more than is left, so it was not made."""


def described(parameters: Fields) -> dict[str, Any]:
    """Every model that a run calls, by label."""
    return {**parameters.get("models", {}), **parameters.get("prover", {})}


def most_tokens(messages: Messages) -> int:
    """No token is shorter than a byte."""
    return sum(len(message["content"].encode(errors="replace")) + FRAME_TOKENS for message in messages)


def cost(model: Fields, call: Fields) -> float | None:
    """Of a call with `input_tokens`, `output_tokens` and perhaps `batch`, to a model as run.json describes it."""
    if model.get("model") in BASELINES:
        return 0.0
    tokens = [(call.get(f"{side}_tokens"), model.get(f"{side}_price")) for side in ("input", "output")]
    if any(price is None or (count is None and price) for count, price in tokens):
        return None
    total = sum((count or 0) * (price or 0) for count, price in tokens) / 1e6
    return total * BATCH_DISCOUNT if call.get("batch") else total


def require_bounded(models: Mapping[str, Fields], to_call: Container[str]) -> None:
    """Every model of a folder needs prices, and those that may be called need a limit too."""
    for label, model in models.items():
        most = model.get("max_tokens") if label in to_call else 1
        if cost(model, {"input_tokens": 1, "output_tokens": most}) is None:
            missing = "max_tokens" if "input_price" in model else "the prices"
            raise InputError(f'a budget needs {missing} of the model "{label}", to know what a call may cost.')


class Budget:
    """With no limit, every call is free."""

    def __init__(self, limit: float | None, models: Mapping[str, Fields], paid: Iterable[Fields]) -> None:
        self.limit, self.models = limit, models
        self.spent = sum(map(self.most, paid))
        self.exhausted = False
        self._held: list[float] = []
        self._changed = threading.Condition()

    def most(self, call: Fields) -> float:
        """The most that a call to its `model` with its `messages` can cost, given what is known of its usage."""
        if self.limit is None:
            return 0.0
        model = self.models.get(call.get("prover", call["model"]), {})
        bounds = {"input_tokens": most_tokens(call.get("messages", [])), "output_tokens": model.get("max_tokens")}
        return cost(model, bounds | {name: value for name, value in call.items() if value is not None}) or 0.0

    def reserve(self, amount: float) -> None:
        """Calls in flight seldom cost their worst, so wait for them before giving up."""
        with self._changed:
            self._changed.wait_for(lambda: self._fits(amount) or not any(self._held))
            if not self._fits(amount):
                self.exhausted = True
                raise OverBudgetError
            self._held.append(amount)

    def settle(self, reserved: float, charged: float) -> None:
        with self._changed:
            self._held.remove(reserved)
            self.spent += charged
            self._changed.notify_all()

    def _fits(self, amount: float) -> bool:
        """Once one call is turned away they all are, or the cheap tasks would get more samples."""
        if self.limit is None or not amount:
            return True
        return not self.exhausted and self.spent + sum(self._held) + amount <= self.limit
