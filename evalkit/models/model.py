"""A model with its label and settings, and the function that gets its replies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from evalkit.errors import InputError, suggest
from evalkit.grader import Grader
from evalkit.models.baselines import BASELINES
from evalkit.models.reply import GenerationError, Reply, Request
from evalkit.prompts import Messages, fenced

type Generate = Callable[[Request], Reply]
type Function = Callable[[Messages], str | Reply]


@dataclass(frozen=True)
class Model:
    """`model` is a name such as `oracle`, or a function from chat messages to a reply. Rows hold the `label`."""

    model: str | Function
    label: str = ""

    def __post_init__(self) -> None:
        if not callable(self.model) and self.model not in list(BASELINES):
            raise InputError(f'no model "{self.model}". {suggest(str(self.model), BASELINES)}')
        name = self.model if isinstance(self.model, str) else getattr(self.model, "__name__", type(self.model).__name__)
        object.__setattr__(self, "label", self.label or name)


type ModelLike = Model | str | Function | Mapping[str, Any]


def as_model(given: ModelLike) -> Model:
    """A mapping holds the arguments of `Model`, as a YAML file would."""
    if not isinstance(given, Mapping):
        return given if isinstance(given, Model) else Model(given)
    if unknown := sorted(given.keys() - Model.__dataclass_fields__.keys()):
        raise InputError(f'a model has no setting "{unknown[0]}". {suggest(unknown[0], Model.__dataclass_fields__)}')
    if "model" not in given:
        raise InputError(f'the settings {dict(given)} name no "model".')
    return Model(**given)


def describe(model: Model) -> dict[str, Any]:
    """What run.json records, and a resumed run must agree with. A function cannot be stored, so it is null."""
    return {"model": model.model if isinstance(model.model, str) else None}


def connect(model: Model, grader: Grader) -> Generate:
    name = model.model
    if isinstance(name, str):
        return lambda request: Reply(fenced(BASELINES[name](request.task, grader), request.task.language))
    return lambda request: _call(name, request)


def _call(function: Function, request: Request) -> Reply:
    try:
        answer = function([dict(message) for message in request.messages])
    except Exception as error:
        raise GenerationError(f"{type(error).__name__}: {error}") from error
    reply = answer if isinstance(answer, Reply) else Reply(answer)
    if not isinstance(reply.text, str):
        raise GenerationError(f"the function returned {type(reply.text).__name__}, not text")
    return reply
