"""The models of a command, with the settings that its flags give them."""

import json
from argparse import Namespace

from evalkit.errors import InputError
from evalkit.models.model import PRICES, provider_of
from evalkit.plan import stored_models
from evalkit.store import Row

FLAGS = ("thinking", "effort", "max_tokens", "temperature", "batch")


def models_of(options: Namespace, stored: Row) -> list[Row]:
    """Flags reach every provider's model and no baseline. A model that the command spells out keeps its own."""
    flags = {name: value for name in FLAGS if (value := getattr(options, name)) is not None}
    flags |= dict(zip(PRICES, options.prices or (), strict=False))
    if options.models is None:
        return [model | flags if provider_of(model["model"]) else model for model in stored_models(stored)]
    return [flags | model if provider_of(model.get("model")) else model for model in map(_read, options.models)]


def _read(argument: str) -> Row:
    try:
        model: Row = json.loads(argument) if argument.startswith("{") else {"model": argument}
    except json.JSONDecodeError as error:
        raise InputError(f"a model in braces must be JSON: {error}.") from None
    return model
