"""The models of a command, with the settings that its flags give them."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evalkit.errors import InputError, some_of
from evalkit.grid.choices import stored_models
from evalkit.models.endpoint import split_address
from evalkit.models.model import (
    Model,
    StoredModel,
    as_model,
    is_rejected_by,
    kind_of,
    provider_of,
)
from evalkit.models.prices import PRICES
from evalkit.models.settings import AGENT_LIMITS, ASKING, COMMAND_SETTINGS, SETTINGS_OF
from evalkit.notices import tell
from evalkit.store.rows import Parameters

type Arguments = dict[str, Any]
"""Those of a `Model`."""

FLAGS = (*ASKING, "batch", "stream", "deadline", "readable", "writable", "cached_input_price")


def models_and_prover(options: Namespace, stored: Parameters) -> tuple[list[Model], Model | None]:
    """Flags reach every model that takes them. A model written as JSON keeps its own."""
    flags = {name: value for name in FLAGS if (value := getattr(options, name)) is not None}
    flags |= dict(zip(PRICES, options.prices or (), strict=False))
    if "extra_body" in flags:
        flags["extra_body"] = _from_json(flags["extra_body"], "--extra-body")
    if options.models is None:
        models = [
            replace(model, **_taken_by(model.model, flags, flags.get("agent", model.agent)))
            for model in stored_models(stored)
        ]
    else:
        models = [_read(argument, flags) for argument in options.models]
    provers = [_read(options.prover, flags | {"batch": False})] if options.prover else []
    if not provers and "prover" in stored:
        delivery = {name: value for name, value in flags.items() if name not in (*ASKING, "batch")}
        provers = [
            replace(one, **_taken_by(one.model, delivery, one.agent))
            for one in stored_models({"models": stored["prover"]})
        ]
    if unused := [
        name
        for name in (*AGENT_LIMITS, *COMMAND_SETTINGS)
        if name in flags and all(getattr(one, name) is None for one in (*models, *provers))
    ]:
        raise InputError(f"no model takes --{unused[0].replace('_', '-')}: it is for --agent, or for command:CMD.")
    callers = _with_key([*models, *provers], options.key_variable) if options.key_variable else [*models, *provers]
    return callers[: len(models)], callers[-1] if provers else None


def _read(argument: str, flags: Arguments) -> Model:
    model = _from_json(argument, "a model in braces") if argument.startswith("{") else {"model": argument}
    return as_model(_taken_by(model.get("model"), flags, (flags | model).get("agent")) | model)


def _from_json(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{what} must be JSON: {error}.") from None


def _taken_by(model: Any, flags: Arguments, is_agent: object) -> Arguments:
    """Return the flags that a model, given by its name, is to have."""
    flags = {name: value for name, value in flags.items() if name in SETTINGS_OF[kind_of(model)]}
    if provider_of(model) and not is_agent:
        flags = {name: value for name, value in flags.items() if name not in AGENT_LIMITS}
    if rejected := [name for name, value in flags.items() if is_rejected_by(model, name, value)]:
        tell(f"{model.partition('@')[0]} takes no {' or '.join(rejected)}, so it runs without.")
    return {name: value for name, value in flags.items() if name not in rejected}


def _with_key(models: list[Model], variable: str) -> list[Model]:
    """Give the variable to the models that it is meant for, which must share one address.

    Those that were typed come before those of a run folder, which must not be able to draw a key to itself.
    """
    keyless = [model for model in models if model._provider and not model.key_variable]
    typed = [model for model in keyless if not isinstance(model, StoredModel)]
    had_it = [model for model in keyless if isinstance(model, StoredModel) and model.key_was_in == variable]
    meant: Sequence[Model] = [model for model in typed if model.base_url] or typed or had_it or keyless
    addresses = sorted({split_address(str(model._provider), model.base_url)[0] for model in meant})
    if len(addresses) > 1:
        raise InputError(
            f"--key-variable would send one key to several addresses: {some_of(addresses)}. Write each model as JSON, "
            'with its own "key_variable".'
        )
    return [replace(model, key_variable=variable) if any(model is one for one in meant) else model for model in models]
