"""What a run folder has cost, at most. Whatever has no known cost counts as its worst case.

calls.jsonl gets a line before a call is sent, and another if it turns out to be free. A call with neither that second
line nor a reply was lost to a kill, a deadline or a broken stream, and may have been billed.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

from evalkit.models.prices import CACHE_PRICES, PRICES, Description, most_cost
from evalkit.store.contents import Contents
from evalkit.store.reading import read_replies, read_rows, read_steps
from evalkit.store.rows import KEY, Call, key_of, models_by_label
from evalkit.store.writer import REPLACED, Writer

CALLS = "calls.jsonl"


def note_call(writer: Writer, call: Call, most_input: int, most_output: int | None) -> str:
    """Put a call on the disk before it is sent, and return its id."""
    name, prover = uuid4().hex[:16], {"prover": call["prover"]} if "prover" in call else {}
    bounds = {"most_input_tokens": most_input, "most_output_tokens": most_output}
    writer.append(CALLS, {"id": name, **key_of(call).fields(), **prover, **bounds}, durable=True)
    return name


def note_free(writer: Writer, name: str) -> None:
    writer.append(CALLS, {"id": name, "free": True})


def spent(stored: Contents, models: Mapping[str, Description]) -> float:
    """Return the most that the folder can have cost so far, at the prices of `models`, replaced replies included."""
    awaited = [call for batch in stored.open_batches for call in batch["calls"] if key_of(call) not in stored.replies]
    # Format 1 noted only the calls whose streams broke.
    unanswered = [*awaited, *read_rows(stored.folder / "broken.jsonl", KEY)]
    total = sum(
        most_cost(models.get(caller_of(call), {}), call, stored.history.most_tokens(call)) for call in unanswered
    )
    answered: set[Any] = set()
    for part in (stored, *map(Contents, _replaced_in(stored.folder))):
        priced = models if part is stored else _at_current_prices(models_by_label(part.parameters), models)
        stepwise = set()
        for step in read_steps(part.folder):
            total += most_cost(priced.get(caller_of(step), {}), step, step["most_input_tokens"])
            answered.add(step.get("call"))
            stepwise.add(key_of(step))
        for reply in (one for key, one in (part.replies | part.replies_aside).items() if key not in stepwise):
            total += most_cost(priced.get(caller_of(reply), {}), reply, part.history.most_tokens(reply))
            answered.add(reply.get("call"))
    return total + sum(_costs_of_lost_calls(stored.folder, answered, models))


def cost_of_lost_calls(folder: Path, models: Mapping[str, Description]) -> float:
    """Return the most that was paid for calls that brought no reply."""
    folders = [folder, *_replaced_in(folder)]
    answered: set[Any] = {row.get("call") for one in folders for row in chain(read_replies(one), read_steps(one))}
    return sum(_costs_of_lost_calls(folder, answered, models))


def caller_of(call: Call) -> str:
    """Return the label of the model that a call goes to."""
    return call.get("prover", call["model"])


def _replaced_in(folder: Path) -> Iterator[Path]:
    return (path.parent for path in folder.glob(f"{REPLACED}/[0-9]*/run.json"))


def _costs_of_lost_calls(folder: Path, answered: set[str | None], models: Mapping[str, Description]) -> Iterator[float]:
    latest = {row["id"]: row for row in read_rows(folder / CALLS, ["id"]) if row["id"] not in answered}
    for row in latest.values():
        if "most_input_tokens" in row:
            model = {**models.get(caller_of(row), {}), "max_tokens": row["most_output_tokens"]}
            yield most_cost(model, {}, row["most_input_tokens"])


def _at_current_prices(earlier: Mapping[str, Description], now: Mapping[str, Description]) -> dict[str, Description]:
    """A label that has come to mean another model keeps the prices that it had, if it had any."""
    priced = dict(earlier)
    for label in earlier.keys() & now.keys():
        if earlier[label]["model"] == now[label]["model"] or PRICES[0] not in earlier[label]:
            priced[label] = {
                **earlier[label],
                **{name: now[label][name] for name in (*PRICES, *CACHE_PRICES) if name in now[label]},
            }
    return priced
