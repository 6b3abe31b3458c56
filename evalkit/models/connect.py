"""The function that gets a model's replies. An SDK is loaded only when one of its models is to be called."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from evalkit.errors import InputError
from evalkit.fences import fenced
from evalkit.grading.grader import Grader
from evalkit.models.baselines import BASELINES
from evalkit.models.command import Command
from evalkit.models.endpoint import PROVIDERS, find_endpoint, split_address
from evalkit.models.failures import GenerationError
from evalkit.models.functions import ask_function, import_function
from evalkit.models.model import Model, StoredModel
from evalkit.models.reply import Reply, Request
from evalkit.workers.pool import WorkerLostError

type Generate = Callable[[Request], Reply]


def connect(model: Model, grader: Grader, hidden: Sequence[Path]) -> Generate:
    """Return the function that gets a model's replies. This makes no call, but raises if a key is missing.

    `hidden` are the folders that a command must not read.
    """
    if callable(model.model):
        return partial(ask_function, model.model)
    if model._kind == "baseline":
        return lambda request: _ask_baseline(str(model.model), request, grader)
    if model._kind == "provider":
        return _provider_client(model, str(model._provider))
    if isinstance(model, StoredModel):
        raise InputError(
            f'the model "{model.label}" is {model.model!r}, by its run.json. A run folder never starts a command or '
            "imports a module by itself. If you trust it, name the model again, with its settings."
        )
    if model._kind == "command":
        return Command(model, hidden, confined=grader.engine.sandbox)
    return partial(ask_function, import_function(model._name))


def _provider_client(model: Model, provider: str) -> Generate:
    if isinstance(model, StoredModel) and model.key_was_in and not model.key_variable:
        address, _ = split_address(provider, model.base_url)
        raise InputError(
            f'the model "{model.label}" calls {address} with the key in {model.key_was_in}, by its run.json. '
            "A run folder cannot choose where a key goes. If you trust that address, name the variable again: "
            "--key-variable, or key_variable in the model."
        )
    endpoint = find_endpoint(provider, model.base_url, model.key_variable, is_typed=not isinstance(model, StoredModel))
    try:
        module = import_module(f"evalkit.models.{PROVIDERS[provider].sdk}")
    except ModuleNotFoundError as error:
        raise InputError(f'the model "{model.label}" needs the Python package {error.name}. Install it.') from None
    client: Generate = module.Client(model, endpoint)
    return client


def _ask_baseline(name: str, request: Request, grader: Grader) -> Reply:
    try:
        return Reply(fenced(BASELINES[name](request.task, grader), request.task.language))
    except WorkerLostError as lost:
        raise GenerationError(str(lost)) from None
