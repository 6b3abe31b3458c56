"""The function that gets a model's replies. An SDK is loaded only when one of its models is to be called."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from numbers import Integral

from evalkit.errors import InputError
from evalkit.fences import fenced
from evalkit.grading.grader import Grader
from evalkit.models.baselines import BASELINES
from evalkit.models.endpoint import PROVIDERS, find_endpoint, scrub, split_address
from evalkit.models.failures import GenerationError
from evalkit.models.model import Function, Model, StoredModel
from evalkit.models.reply import Reply, Request
from evalkit.workers.pool import WorkerLostError

type Generate = Callable[[Request], Reply]


def connect(model: Model, grader: Grader) -> Generate:
    """Return the function that gets a model's replies. This makes no call, but raises if a key is missing."""
    name = model.model
    if not isinstance(name, str):
        return lambda request: _ask_function(name, request)
    if model._provider is None:
        return lambda request: _ask_baseline(name, request, grader)
    if isinstance(model, StoredModel) and model.key_was_in and not model.key_variable:
        address, _ = split_address(model._provider, model.base_url)
        raise InputError(
            f'the model "{model.label}" calls {address} with the key in {model.key_was_in}, by its run.json. '
            "A run folder cannot choose where a key goes. If you trust that address, name the variable again: "
            "--key-variable, or key_variable in the model."
        )
    is_typed = not isinstance(model, StoredModel)
    endpoint = find_endpoint(model._provider, model.base_url, model.key_variable, is_typed=is_typed)
    try:
        module = import_module(f"evalkit.models.{PROVIDERS[model._provider].sdk}")
    except ModuleNotFoundError as error:
        raise InputError(f'the model "{model.label}" needs the Python package {error.name}. Install it.') from None
    client: Generate = module.Client(model, endpoint)
    return client


def _ask_baseline(name: str, request: Request, grader: Grader) -> Reply:
    try:
        return Reply(fenced(BASELINES[name](request.task, grader), request.task.language))
    except WorkerLostError as lost:
        raise GenerationError(str(lost)) from None


def _ask_function(function: Function, request: Request) -> Reply:
    try:
        answer = function([dict(message) for message in request.messages])
    except Exception as error:  # noqa: BLE001
        raise GenerationError(scrub(f"{type(error).__name__}: {error}")) from None
    reply = answer if isinstance(answer, Reply) else Reply(answer)
    if not isinstance(reply.text, str):
        raise GenerationError(f"the function returned {type(reply.text).__name__}, not text")
    return replace(reply, input_tokens=_plain_int(reply.input_tokens), output_tokens=_plain_int(reply.output_tokens))


def _plain_int(tokens: object) -> int | None:
    """Return a count as an int, or None. A tokenizer may count in NumPy's integers, which JSON cannot hold."""
    return int(tokens) if isinstance(tokens, Integral) else None
