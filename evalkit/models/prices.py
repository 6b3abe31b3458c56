"""What a call costs. Prices are those in run.json, so a corrected price corrects the past too."""

import json
from collections.abc import Container, Iterable, Mapping
from typing import Any

from evalkit.errors import InputError
from evalkit.models.baselines import BASELINES
from evalkit.models.reply import Messages

PRICES = ("input_price", "output_price")
CACHE_PRICES = ("cached_input_price", "cache_write_price")
TOKENS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_tokens")
"""The last two are parts of the first."""
CACHE_WRITE_MARKUP = 1.25
"""Anthropic's, for the cache that agents use. No other provider counts what it writes to one."""
BATCH_DISCOUNT = 0.5
FRAME_TOKENS = 64
"""The most that a chat template may put around one message."""

type Description = Mapping[str, Any]
"""A model as run.json describes it."""


def most_tokens(messages: Messages) -> int:
    """Return a bound on the tokens of a prompt, given that no token is shorter than a byte."""
    texts = (json.dumps(one["native"], ensure_ascii=False) if "native" in one else one["content"] for one in messages)
    return sum(len(text.encode(errors="replace")) + FRAME_TOKENS for text in texts)


def most_cost(model: Description, call: Mapping[str, Any], most_input: int) -> float:
    """Return the most that a call can cost. If it has been answered, its reply may say what it used."""
    if (known := cost(model, call)) is not None:
        return known
    if is_users_code(model) and "max_cost" in model:
        return float(model["max_cost"])
    bounds = {"input_tokens": most_input, "output_tokens": model.get("max_tokens")}
    if model.get("agent") and call.get("input_tokens") is None:
        bounds["cache_write_tokens"] = most_input
    return cost(model, bounds | {name: value for name, value in call.items() if value is not None}) or 0.0


def cost(model: Description, usage: Mapping[str, Any]) -> float | None:
    """Return the cost of a call with the `TOKENS` and perhaps `batch`, or its own `cost`. None is unknown."""
    if model.get("model") in BASELINES:
        return 0.0
    if usage.get("cost") is not None:
        return float(usage["cost"])
    tokens = [(usage.get(f"{side}_tokens"), model.get(f"{side}_price")) for side in ("input", "output")]
    if any(price is None or (count is None and price) for count, price in tokens):
        return None
    total = sum((count or 0) * (price or 0) for count, price in tokens)
    plain = model["input_price"]
    total += (usage.get("cached_input_tokens") or 0) * (model.get("cached_input_price", plain) - plain)
    total += (usage.get("cache_write_tokens") or 0) * (
        model.get("cache_write_price", CACHE_WRITE_MARKUP * plain) - plain
    )
    return float(max(total, 0) / 1e6 * (BATCH_DISCOUNT if usage.get("batch") else 1))


def is_users_code(model: Description) -> bool:
    """Return whether a model is a function or a command, which makes its own calls."""
    return "model" in model and "address" not in model and model["model"] not in BASELINES


def require_bounded(models: Mapping[str, Description], to_call: Container[str]) -> None:
    """Refuse a budget unless every model of the folder has prices, and those that may be called have a limit too."""
    for label, model in models.items():
        most_output = model.get("max_tokens") if label in to_call else 1
        has_own_bound = is_users_code(model) and "max_cost" in model
        if not has_own_bound and cost(model, {"input_tokens": 1, "output_tokens": most_output}) is None:
            missing = "max_tokens" if "input_price" in model else "the prices"
            other_way = " Or give max_cost, the most that it spends on one task." if is_users_code(model) else ""
            raise InputError(
                f'a budget needs {missing} of the model "{label}", to know what a call may cost.{other_way}'
            )


def total_of(amounts: Iterable[Any]) -> Any:
    """Return the sum of some counts or costs, or None if any is unknown."""
    listed = list(amounts)
    return None if None in listed else sum(listed)
