"""What a call costs. Prices are those in run.json, so a corrected price corrects the past too."""

from collections.abc import Container, Mapping
from typing import Any

from evalkit.errors import InputError
from evalkit.models.baselines import BASELINES
from evalkit.models.reply import Messages

PRICES = ("input_price", "output_price")
BATCH_DISCOUNT = 0.5
FRAME_TOKENS = 64
"""The most that a chat template may put around one message."""

type Description = Mapping[str, Any]
"""A model as run.json describes it."""


def most_tokens(messages: Messages) -> int:
    """Return a bound on the tokens of a prompt, given that no token is shorter than a byte."""
    return sum(len(message["content"].encode(errors="replace")) + FRAME_TOKENS for message in messages)


def most_cost(model: Description, call: Mapping[str, Any], most_input: int) -> float:
    """Return the most that a call can cost. If it has been answered, its reply may say what it used."""
    bounds = {"input_tokens": most_input, "output_tokens": model.get("max_tokens")}
    return cost(model, bounds | {name: value for name, value in call.items() if value is not None}) or 0.0


def cost(model: Description, usage: Mapping[str, Any]) -> float | None:
    """Return the cost of a call with `input_tokens`, `output_tokens` and perhaps `batch`, or None if it is unknown."""
    if model.get("model") in BASELINES:
        return 0.0
    tokens = [(usage.get(f"{side}_tokens"), model.get(f"{side}_price")) for side in ("input", "output")]
    if any(price is None or (count is None and price) for count, price in tokens):
        return None
    total = sum((count or 0) * (price or 0) for count, price in tokens) / 1e6
    return total * BATCH_DISCOUNT if usage.get("batch") else total


def require_bounded(models: Mapping[str, Description], to_call: Container[str]) -> None:
    """Refuse a budget unless every model of the folder has prices, and those that may be called have a limit too."""
    for label, model in models.items():
        most_output = model.get("max_tokens") if label in to_call else 1
        if cost(model, {"input_tokens": 1, "output_tokens": most_output}) is None:
            missing = "max_tokens" if "input_price" in model else "the prices"
            raise InputError(f'a budget needs {missing} of the model "{label}", to know what a call may cost.')
