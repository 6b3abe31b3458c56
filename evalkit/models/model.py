"""A model with its label and settings. Whatever can be checked without a call is checked here."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from evalkit.errors import InputError, require_list, require_positive, suggest
from evalkit.models.baselines import BASELINES
from evalkit.models.claude import claude_named
from evalkit.models.endpoint import PROVIDERS, split_address
from evalkit.models.functions import code_of, import_function
from evalkit.models.prices import CACHE_PRICES, PRICES
from evalkit.models.reply import Reply
from evalkit.models.settings import (
    AGENT_LIMITS,
    COMMAND_SETTINGS,
    MIN_THINKING_TOKENS,
    NOT_EXTRA,
    SETTINGS,
    SETTINGS_OF,
)

type Function = Callable[..., str | Reply]

DEADLINE = 3600.0
MAX_DEADLINE = 7 * 24 * 3600
MAX_STEPS = 20


@dataclass(frozen=True)
class Model:
    """A model to ask, with its label and settings. A setting that is None is not sent.

    A baseline takes no settings. A function or a command takes `system`, and `max_tokens`, `max_cost` and the prices,
    which say what it may cost. docs/models.md says how each provider is sent each setting, and docs/agents.md the rest.

    Attributes:
        model: "PROVIDER:NAME", where the provider is anthropic, openai, deepseek or vllm; that with "@URL"; a baseline,
            which is "oracle", "none" or "search"; "command:CMD"; or a function from chat messages to text or a
            `Reply`, which may be named as "python:MODULE:FUNCTION".
        label: What rows and figures call it. The default is its name, without any address.
        thinking: Whether it reasons before it answers. For Anthropic's older models, this may be a number of tokens.
        effort: How hard it reasons, in the provider's words, such as "low" or "high".
        max_tokens: The most tokens that one reply may have, its reasoning included. Anthropic needs a limit, so there
            the default is 64,000, or the model's cap if that is lower. A resumed run keeps the limit that it ran with.
        temperature: The sampling temperature.
        top_p: The share of probability from which tokens are drawn.
        seed: Sample n is sent this plus n, so that samples differ and each can be drawn again.
        system: A system prompt, which goes before the messages of every prompt.
        extra_body: More fields for the body of each request. A null removes one that evalkit would send.
        agent: True gives a provider's model the verifier as a tool.
        max_steps: The most calls to the model for one sample of an agent. The default is 20.
        max_total_tokens: No step starts once a sample of an agent has used this many, input and output together.
        max_cost: The same for its cost. For a function or a command, the most that it spends on one task.
        time_limit: The seconds that a command may take on one task. The default is half an hour.
        readable: What a command may read, beside the system's programs and the user's settings.
        writable: Where a command may write, beside its own folder.
        batch: True sends the requests as Anthropic's Message Batches, at half the price.
        stream: False asks for each reply whole.
        deadline: The seconds that one attempt at a call may take. The default is an hour.
        base_url: The address to call, in place of the provider's own or the one in the environment.
        key_variable: The environment variable that holds the key. Without it, an address that is not the provider's
            own gets no key.
        input_price: The price of a million input tokens, in any currency, before the discount of a batch.
        output_price: The same for output tokens. Give both prices or neither.
        cached_input_price: The same for input that is read from a prompt cache. The default is `input_price`.
        cache_write_price: The same for input that is written to one. The default is 1.25 times `input_price`.
    """

    model: str | Function
    label: str = ""
    _: KW_ONLY
    thinking: bool | int | None = None
    effort: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    system: str | None = None
    extra_body: Mapping[str, Any] | None = field(default=None, hash=False)
    agent: bool = False
    max_steps: int | None = None
    max_total_tokens: int | None = None
    max_cost: float | None = None
    time_limit: float | None = None
    readable: Sequence[str] | None = field(default=None, hash=False)
    writable: Sequence[str] | None = field(default=None, hash=False)
    batch: bool = False
    stream: bool = True
    deadline: float | None = None
    base_url: str | None = field(default=None, repr=False)
    key_variable: str | None = field(default=None, repr=False)
    input_price: float | None = None
    output_price: float | None = None
    cached_input_price: float | None = None
    cache_write_price: float | None = None

    def __post_init__(self) -> None:
        if self._kind not in ("python", "command"):
            self._parse_name()
        name = self.model if isinstance(self.model, str) else getattr(self.model, "__name__", type(self.model).__name__)
        object.__setattr__(self, "label", self.label or name)
        self._check_values()
        self._check_extra_body()
        if problem := self._find_conflict():
            raise InputError(f'the model "{self.label}": {problem}.')

    @property
    def _provider(self) -> str | None:
        return provider_of(self.model)

    @property
    def _kind(self) -> str:
        return kind_of(self.model)

    @property
    def _max_steps(self) -> int:
        return self.max_steps or MAX_STEPS

    @property
    def _name(self) -> str:
        """The name by which its provider knows it, or its command, or its module and function."""
        return str(self.model).partition(":")[2]

    @property
    def _limit(self) -> int | None:
        """The most tokens of a reply, in a new run."""
        if self.max_tokens is None and self._provider == "anthropic":
            return claude_named(self._name).default_max_tokens
        return self.max_tokens

    @property
    def _seconds(self) -> float:
        return min(self.deadline or DEADLINE, MAX_DEADLINE)

    def _parse_name(self) -> None:
        """Check that `model` names a model, and move an address after its @ to `base_url`."""
        # Some hosted models have an @ in their name.
        name, *address = re.split("@" if self._provider == "vllm" else r"@(?=\w+://)", str(self.model), maxsplit=1)
        if self.model not in list(BASELINES) and not (self._provider and name.partition(":")[2].strip()):
            shown = name.partition("://")[0].partition("@")[0]
            choices = [*BASELINES, *(f"{provider}:{shown.partition(':')[2] or 'MODEL'}" for provider in PROVIDERS)]
            choices += ["command:CMD", "python:MODULE:FUNCTION"]
            raise InputError(f'no model "{shown}". {suggest(shown, choices)}')
        if address and self.base_url:
            raise InputError(f'the model "{name}" has two addresses. Give one after the @ or in base_url.')
        object.__setattr__(self, "model", name)
        object.__setattr__(self, "base_url", address[0] if address else self.base_url)

    def _check_values(self) -> None:
        if not isinstance(self.base_url, str | None):
            raise InputError(f'base_url of the model "{self.label}" must be text.')
        if self._provider and self.base_url:
            split_address(self._provider, self.base_url)
        if self.key_variable is not None and not re.fullmatch(r"[A-Za-z_]\w*", str(self.key_variable)):
            raise InputError(f'key_variable of the model "{self.label}" must name a variable, and not hold a key.')
        kinds: dict[str, tuple[Any, str]] = {
            "label": (str, "text"),
            "effort": (str | None, "text"),
            "thinking": (int | None, "true, false or a number of tokens"),
            "seed": (int | None, "a whole number"),
            "system": (str | None, "text"),
            "agent": (bool, "true or false"),
            "batch": (bool, "true or false"),
            "stream": (bool, "true or false"),
        }
        for name, (kind, wanted) in kinds.items():
            if not isinstance(value := getattr(self, name), kind):
                raise InputError(f'{name} of the model "{self.label}" must be {wanted}, not {value!r}.')
        for name in ("temperature", "top_p", *PRICES, *CACHE_PRICES):
            value = getattr(self, name)
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if value is not None and not (is_number and 0 <= value < math.inf):
                raise InputError(f'{name} of the model "{self.label}" must be a number from 0 up, not {value!r}.')
        positive = {int: ("max_tokens", "max_steps", "max_total_tokens"), float: ("deadline", "max_cost", "time_limit")}
        for kind, names in positive.items():
            for name in (name for name in names if getattr(self, name) is not None):
                require_positive(kind, **{name: getattr(self, name)})
                object.__setattr__(self, name, kind(getattr(self, name)))
        for name in ("readable", "writable"):
            if (paths := getattr(self, name)) is not None:
                object.__setattr__(self, name, list(map(str, require_list(name, paths))))

    def _check_extra_body(self) -> None:
        """Keep it as run.json will give it back, so that a resume finds it unchanged."""
        if self.extra_body is None:
            return
        try:
            fields = json.loads(json.dumps({**self.extra_body}, allow_nan=False))
        except (TypeError, ValueError):
            raise InputError(f'extra_body of the model "{self.label}" must be a mapping that JSON can hold.') from None
        if taken := [name for name in fields if name in NOT_EXTRA]:
            raise InputError(f'extra_body of the model "{self.label}" cannot set "{taken[0]}", which evalkit sends.')
        if "api_key" in fields:
            raise InputError(f'extra_body of the model "{self.label}" is stored, so it holds no key. Use key_variable.')
        object.__setattr__(self, "extra_body", fields)

    def _find_conflict(self) -> str | None:
        """Return what is wrong with this combination of settings, or None."""
        given = _settings_given(self)
        if stray := [name for name in given if name not in SETTINGS_OF[self._kind]]:
            return f"{stray[0]} is a setting for " + (
                "a command" if stray[0] in COMMAND_SETTINGS else "a provider's model"
            )
        if self._provider and not self.agent and (stray := [name for name in AGENT_LIMITS if name in given]):
            return f"{stray[0]} is a limit for an agent, so set agent too"
        if self.agent and self.batch:
            return "an agent cannot run in batches"
        needs_prices = [*CACHE_PRICES, *(["max_cost"] if self._provider else [])]
        if self.input_price is None and (stray := [name for name in needs_prices if name in given]):
            return f"{stray[0]} needs input_price and output_price"
        if (self.input_price is None) != (self.output_price is None):
            return "give both input_price and output_price"
        if self.batch and self._provider != "anthropic":
            return "only anthropic models run in batches"
        if self.seed is not None and self._provider == "anthropic":
            return "anthropic takes no seed"
        if (self.top_p or 0) > 1:
            return "top_p must be from 0 to 1"
        if self._provider == "openai" and self.thinking is False and self.effort not in (None, "none"):
            return "openai turns thinking off by its effort, so set one of the two"
        if self.thinking is None or isinstance(self.thinking, bool):
            return None
        if self._provider != "anthropic":
            return "thinking must be true or false, since only anthropic takes a number of tokens"
        if not MIN_THINKING_TOKENS <= self.thinking < (self._limit or 0):
            return f"thinking must be at least {MIN_THINKING_TOKENS} tokens, and below max_tokens ({self._limit})"
        return None


@dataclass(frozen=True)
class StoredModel(Model):
    """A model as a run folder describes it. The folder may be a stranger's, so it cannot say which key to send."""

    key_was_in: str | None = None
    """The variable that an earlier command named. This is only ever shown."""


type ModelLike = Model | str | Function | Mapping[str, Any]


def provider_of(name: object) -> str | None:
    """Return the provider in a name such as "openai:M", or None if it has none."""
    if not isinstance(name, str):
        return None
    prefix, colon, _ = name.partition(":")
    return prefix if colon and prefix in PROVIDERS else None


def kind_of(model: object) -> str:
    """Return which of SETTINGS_OF a model is, given its name or its function."""
    prefix, _, rest = str(model).partition(":")
    if callable(model) or (prefix in ("python", "command") and rest.strip()):
        return "python" if callable(model) else prefix
    return "provider" if provider_of(model) else "baseline"


def takes_one_turn(about: Mapping[str, Any]) -> bool:
    """Return whether repair passes over a described model. A baseline reads no feedback, and an agent has had it."""
    name = about.get("model")
    return bool(about.get("agent")) or name in BASELINES or kind_of(name) == "command"


def is_baseline(model: Model) -> bool:
    return isinstance(model.model, str) and model.model in BASELINES


def as_model(given: ModelLike) -> Model:
    """Return a `Model` for a name, a function, or a mapping of its arguments such as a YAML file holds."""
    if not isinstance(given, Mapping):
        return given if isinstance(given, Model) else Model(given)
    known = ("model", "label", *SETTINGS)
    if unknown := [str(name) for name in given if name not in known]:
        raise InputError(f'a model has no setting "{unknown[0]}". {suggest(unknown[0], known)}')
    if "model" not in given:
        raise InputError(f'the settings ({", ".join(given)}) name no "model".')
    return Model(**given)


def request_body(model: Model, fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields with the model's `extra_body` laid over them, and without any that is None."""
    body = dict(fields)
    for name, extra in (model.extra_body or {}).items():
        body[name] = body[name] | extra if isinstance(body.get(name), dict) and isinstance(extra, dict) else extra
    return {name: value for name, value in body.items() if value is not None}


def is_rejected_by(name: str, setting: str, value: object) -> bool:
    """Return whether the model with a name such as "anthropic:M" is known to reject this value of a setting."""
    claude = claude_named(name)
    rejected = {
        "seed": True,
        "thinking": not claude.thinks and value is not False,
        "effort": not claude.takes_effort,
        "temperature": not claude.takes_sampling and value != 1,
        "top_p": not claude.takes_sampling,
    }
    return provider_of(name) == "anthropic" and rejected.get(setting, False)


def _settings_given(model: Model) -> dict[str, Any]:
    """Return the settings that differ from their defaults."""
    return {name: value for name in SETTINGS if (value := getattr(model, name)) is not getattr(Model, name)}


def describe(model: Model) -> dict[str, Any]:
    """Return what run.json records of a model. A function cannot be stored, so it is null.

    `address` is where the calls go, and `base_url` is there only if the model, not the environment, named it.
    `code` tells one version of a function from another.
    """
    about = {"model": model.model if isinstance(model.model, str) else None} | _settings_given(model)
    if isinstance(model, StoredModel) and model.key_was_in:
        about.setdefault("key_variable", model.key_was_in)
    if model._kind == "python" and not isinstance(model, StoredModel):
        function = model.model if callable(model.model) else import_function(model._name)
        if code := code_of(function):
            about["code"] = code
    if model._provider:
        about["address"], _ = split_address(model._provider, model.base_url)
        if model.base_url:
            about["base_url"] = about["address"]
    return about


def from_description(label: str, about: Mapping[str, Any]) -> StoredModel:
    """Return the model that `describe` recorded. Fields that a later release added are passed over."""
    settings = {name: about[name] for name in SETTINGS if name in about}
    key_was_in = settings.pop("key_variable", None)
    return StoredModel(about["model"], label, key_was_in=key_was_in, **settings)
