"""The rows of a run folder, in format 2 (docs/run-format.md). Each is one line of JSON."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NotRequired, TypedDict

from evalkit.models.reply import Message, Messages
from evalkit.task import digest
from evalkit.verdict import NOTHING_TO_MEND

FORMAT = 2
KEY = ("task", "model", "prompt", "sample", "turn")

type Parameters = dict[str, Any]
"""What a run was asked to do, by the names of its settings. A rescored run has fewer of them."""


class Header(TypedDict):
    """run.json."""

    format: int
    evalkit: str
    """The release that began the run. A verdict that names none is that release's."""
    toolchain: dict[str, str]
    parameters: Parameters


class KeyFields(TypedDict):
    task: str
    model: str
    prompt: str
    sample: int
    turn: int
    stage: NotRequired[str]


class Call(KeyFields, total=False):
    """A request to a model. `History` spells out its messages."""

    opening: str
    """The id of the messages in openings.jsonl, if it starts a conversation."""
    follows: str
    """The hash of the reply before it, if it goes on with one."""
    added: Messages
    """What is said after that reply."""
    messages: Messages
    """In format 1, the whole conversation, in place of the three fields above."""
    prover: str
    """The label of the model that is asked, if it is not the sample's own."""
    batch: bool


class ReplyRow(Call):
    """A line of replies.jsonl. A reply that was recorded elsewhere has no messages, reasoning or tokens."""

    text: str
    stop_reason: str | None
    reasoning: NotRequired[str]
    input_tokens: NotRequired[int | None]
    output_tokens: NotRequired[int | None]
    answered_by: NotRequired[str | None]
    call: NotRequired[str]
    """The id under which calls.jsonl noted the call."""
    cached_input_tokens: NotRequired[int]
    cache_write_tokens: NotRequired[int]
    cost: NotRequired[float]
    steps: NotRequired[int]
    transcript: NotRequired[Messages]
    """For a provider's agent, only what follows the last line of steps.jsonl."""


class StepRow(Call):
    """A line of steps.jsonl: one call of a provider's agent. It has the tokens and the `call` of a reply too."""

    step: int
    message: Message
    """The model's. Its `native` is what the provider must be sent back, and `added` has the results before it."""
    stop_reason: str | None
    most_input_tokens: int


class VerdictRow(KeyFields):
    """A line of verdicts.jsonl. It has every field of `Verdict` too, and `from_record` reads those."""

    suite: str
    job: str
    strip: str
    task_hash: str
    category: str
    passed: bool
    body_changed: bool | None
    spec_changed: bool
    resource_count: int
    backstop: str | None
    program: str
    stop_reason: str | None
    input_tokens: int | None
    output_tokens: int | None
    reply_hashes: NotRequired[list[str]]
    """Those of the replies that its turn took. Format 1 lacks this and the next two."""
    evalkit: NotRequired[str]
    toolchain: NotRequired[dict[str, str]]
    outgrown: NotRequired[bool]
    """The conversation could not go on from here within the context window."""
    steps: NotRequired[int]
    axioms: NotRequired[list[str]]
    stages: NotRequired[dict[str, dict[str, Any]]]
    batch: NotRequired[bool]
    library_unstated: NotRequired[bool]
    """It may have failed for want of a library, and no prompt of evalkit's had said which are at hand."""
    wall: NotRequired[float]
    """The limit that it met, once the run's own has been raised."""


class BatchNews(TypedDict, total=False):
    """What a later line of batches.jsonl can say of a batch."""

    id: str
    """The provider's name for it."""
    arrived: bool
    """The provider seems to have it, though its id never came back."""
    closed: bool


class BatchRow(BatchNews):
    """All the lines of batches.jsonl that have one token."""

    token: str
    model: str
    time: float
    calls: list[Call]


class Key(NamedTuple):
    task: str
    model: str
    prompt: str
    sample: int
    turn: int = 0
    stage: str = ""
    """Of a reply that answers one stage of its job. A verdict is for the whole turn, and has none."""

    def fields(self) -> KeyFields:
        fields = KeyFields(task=self.task, model=self.model, prompt=self.prompt, sample=self.sample, turn=self.turn)
        if self.stage:
            fields["stage"] = self.stage
        return fields


def key_of(row: Mapping[str, Any]) -> Key:
    return Key(row["task"], row["model"], row["prompt"], row["sample"], row["turn"], row.get("stage", ""))


def turn_of(row: Mapping[str, Any]) -> Key:
    """Return the key of the verdict that a reply counts towards."""
    return Key(row["task"], row["model"], row["prompt"], row["sample"], row["turn"])


def sample_of(key: Key) -> Key:
    return Key(key.task, key.model, key.prompt, key.sample)


def hash_of(reply: ReplyRow) -> str:
    """Return what ties a verdict, or the next turn, to this very reply."""
    return digest(key_of(reply), reply["text"], reply.get("stop_reason"))[:16]


def is_strict(verdict: VerdictRow) -> bool:
    return bool(verdict["passed"] and not (verdict["body_changed"] or verdict.get("calls_spec")))


def ends_repair(verdict: VerdictRow, *, strict: bool) -> bool:
    """Return whether no turn follows this verdict, however many are allowed. `strict` is the run's setting."""
    solved = is_strict(verdict) if strict else verdict["passed"]
    return solved or verdict["category"] in NOTHING_TO_MEND or verdict.get("outgrown", False)


def models_by_label(parameters: Parameters) -> dict[str, dict[str, Any]]:
    """Return the description of every model that a run calls, its prover included."""
    return {**parameters.get("models", {}), **parameters.get("prover", {})}
