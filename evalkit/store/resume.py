"""Decide whether a command continues the run in a folder.

It may add to that run, raise its `wall`, and replace a task, prompt or model with all of its samples.
"""

import math
import shlex
from collections.abc import Collection, Iterator, Mapping
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from evalkit.errors import InputError, counted, some_of, suggest
from evalkit.models.prices import CACHE_PRICES, PRICES, require_bounded
from evalkit.models.settings import ASKING
from evalkit.notices import tell
from evalkit.store.contents import Contents
from evalkit.store.reading import read_batches, read_replies, read_steps
from evalkit.store.rows import Header, Key, Parameters, key_of, models_by_label
from evalkit.store.writer import Writer
from evalkit.task import Task

# These say what every verdict of a run means.
FIXED = ("command", "suite", "job", "strip", "rlimit", "lake", "strict", "feedback")
# A larger value extends the run.
COUNTS = ("k", "turns")
# A new label extends the run. A label that has replies keeps its meaning, unless it is replaced.
LABELLED = {"models": "model", "prompts": "prompt"}
# What gives a label its meaning.
MEANING = ("model", *ASKING, "template")


class Definition(NamedTuple):
    """What a run is: all that run.json and tasks.jsonl say of it."""

    parameters: Parameters
    tasks: dict[str, Task]
    tools: dict[str, str]
    """The versions that have a say in a verdict. A resume must have the same."""
    all_tools: dict[str, str]
    """These are only recorded."""


class Change(NamedTuple):
    """A task, model or prompt that has replies, and that the command means otherwise."""

    field: str
    name: str
    how: str
    is_higher_limit: bool = False


def check_and_merge(stored: Contents, command: Definition, replace: Collection[str] = ()) -> Definition:
    """Return the folder's run as it is once the command has joined it. Raise InputError if the command cannot.

    Of the tasks, models and prompts named in `replace`, those that have changed have their rows set aside in `stored`.
    So has a model whose `max_tokens` is raised: a second draw for only its cut-off samples would bias its rate.
    """
    parameters, tasks = command.parameters, command.tasks
    known = [*tasks, *(label for group in LABELLED for label in parameters.get(group, {}))]
    if unknown := [name for name in replace if name not in known]:
        raise InputError(f'no task, model or prompt "{unknown[0]}" to replace. {suggest(unknown[0], known)}')
    if stored.header:
        awaited = {key_of(call) for batch in stored.open_batches for call in batch["calls"]}
        paid = {*stored.replies, *stored.steps, *awaited}
        if recorded := paid | stored.verdicts.keys():
            if differences := list(_differences(stored.header, command)):
                listing = "; ".join(differences[:5])
                advice = _advice_on_suite(stored, command) or "Choose another folder."
                raise InputError(f"{stored.folder} holds a different run: {listing}. {advice}")
            changes = [
                *_changed_labels(stored.parameters, parameters, paid),
                *_changed_tasks(stored.tasks, tasks, paid, replace),
            ]
            _set_aside(stored, changes, replace, awaited)
            parameters, tasks = _extended(stored.parameters, parameters, recorded), stored.tasks | tasks
        parameters = _with_prices(stored.parameters, parameters)
    if "budget" in parameters:
        require_bounded(models_by_label(parameters), to_call=models_by_label(command.parameters))
    return command._replace(parameters=parameters, tasks=tasks)


def record(writer: Writer, merged: Definition) -> dict[str, Path]:
    """Write what `check_and_merge` returned, and tell the user of a change that does not stop a resume.

    Return where the rows of each replaced model have gone.
    """
    stored = writer.stored
    for label, before in stored.parameters.get("models", {}).items():
        about = merged.parameters.get("models", {}).get(label, {})
        was, now = before.get("address"), about.get("address")
        if was and now and was != now:
            tell(f'The model "{label}" was at {was} and is now at {now}.')
        if _is_edited(before, about) and any(key.model == label for key in stored.replies):
            tell(f'The function "{label}" has been edited, and keeps its earlier samples. A new label gets new ones.')
    begun = stored.header.get("evalkit") if stored.header else None
    if others := {str(row.get("evalkit", begun)) for row in stored.verdicts.values()} - {version("evalkit")}:
        tell(
            f"{stored.folder} holds verdicts of evalkit {' and '.join(sorted(others))}, and this is "
            f"{version('evalkit')}. They are kept. To have all graded alike, rescore the folder into a new one."
        )
    others_aside = {*stored.replies_aside, *stored.verdicts_aside, *stored.steps_aside}.difference(
        *stored.replaced_models.values()
    )
    if others_aside:
        tell(f"What was replaced, or rested on a reply that is gone, is now in {writer.move_aside(others_aside)}.")
    moved = {label: writer.move_aside(keys) for label, keys in stored.replaced_models.items()}
    for label, folder in moved.items():
        tell(f"The earlier samples of {label} are now in {folder}.")
    stored.replies_aside, stored.verdicts_aside, stored.steps_aside = {}, {}, set()
    if (wall := stored.parameters.get("wall", math.inf)) < merged.parameters["wall"]:
        writer.record_wall(wall)
    writer.write_header(merged.parameters, merged.tools, merged.all_tools)
    writer.write_tasks(merged.tasks.values())
    return moved


def undo_unanswered(writer: Writer, merged: Definition, moved: Mapping[str, Path]) -> None:
    """Give a replaced model its earlier settings and samples back, if it has not one reply under its new ones."""
    awaited = [batch for batch in read_batches(writer.folder) if not batch.get("closed")] if moved else []
    asked = {batch["model"] for batch in awaited} | {
        row["model"] for row in (chain(read_replies(writer.folder), read_steps(writer.folder)) if moved else ())
    }
    for label in moved.keys() - asked:
        merged.parameters["models"][label] = writer.stored.parameters["models"][label]
        writer.drop_if_never_answered(label)
        writer.write_header(merged.parameters, merged.tools, merged.all_tools)
        writer.take_back(moved[label])
        tell(f"{label} got no reply under its new settings, so it keeps its earlier ones, and their samples.")


def _is_same_task(one: Task, other: Task) -> bool:
    """Return whether a model is shown the same, and graded alike."""
    return (one.hash, one.description) == (other.hash, other.description)


def _differences(header: Header, command: Definition) -> Iterator[str]:
    """Yield each way in which the command would change the meaning of all that the folder holds."""
    stored, parameters = header["parameters"], command.parameters
    for name in FIXED:
        if name in parameters and stored.get(name) != parameters[name]:
            yield _changed(name, stored.get(name), parameters[name])
    if parameters["wall"] < stored.get("wall", 0):
        yield f"{_changed('wall', stored['wall'], parameters['wall'])}, and it may only be raised"
    for tool, found in command.tools.items():
        if header["toolchain"].get(tool, found) != found:
            yield f"{tool} was {header['toolchain'][tool]} and is now {found}"
    for label, now in parameters.get("prover", {}).items():
        if label not in stored.get("prover", {}):
            yield _changed("prover", next(iter(stored.get("prover", {})), None), label)
        else:
            yield from _changed_settings(f'prover "{label}"', stored["prover"][label], now).values()


def _advice_on_suite(stored: Contents, command: Definition) -> str:
    """A suite is named after its folder, so one that was only moved looks like another."""
    name, hashes = stored.parameters.get("suite"), {task.hash for task in stored.tasks.values()}
    if name != command.parameters["suite"] and any(task.hash in hashes for task in command.tasks.values()):
        return f'If the suite was only renamed, put name = "{name}" in its suite.toml. If not, choose another folder.'
    return ""


def _changed_labels(stored: Parameters, parameters: Parameters, paid: set[Key]) -> Iterator[Change]:
    for group, field in LABELLED.items():
        for label in sorted(parameters.get(group, {}).keys() & {getattr(key, field) for key in paid}):
            now = parameters[group][label]
            before = stored.get(group, {}).get(label, now)
            if changed := _changed_settings(f'{field} "{label}"', before, now):
                is_higher = [*changed] == ["max_tokens"] and now.get("max_tokens", 0) > before.get(
                    "max_tokens", math.inf
                )
                # A function's limit only says what it may cost.
                yield Change(field, label, "; ".join(changed.values()), is_higher and now["model"] is not None)


def _changed_settings(whose: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, str]:
    differing = [name for name in MEANING if before.get(name) != now.get(name)]
    changed = {name: _changed(f"{name} of {whose}", before.get(name), now.get(name)) for name in differing}
    # A function that is passed, and not named, may be a new one on each call: its label is what names it.
    if now.get("model") and "model" not in changed and _is_edited(before, now):
        changed["code"] = f"the function of {whose} has been edited"
    return changed


def _is_edited(before: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    return "code" in before and "code" in now and before["code"] != now["code"]


def _changed_tasks(
    stored: Mapping[str, Task], tasks: Mapping[str, Task], paid: set[Key], replace: Collection[str]
) -> Iterator[Change]:
    """A change to the reference alone matters only to `oracle`, so it counts only if the user names the task."""
    answered = {key.task for key in paid} & stored.keys()
    for name, task in tasks.items():
        if name in answered and (
            not _is_same_task(task, stored[name]) or (name in replace and task.source != stored[name].source)
        ):
            yield Change("task", name, f'task "{name}" has changed')


def _set_aside(stored: Contents, changes: list[Change], replace: Collection[str], awaited: set[Key]) -> None:
    if refused := [change for change in changes if change.name not in replace and not change.is_higher_limit]:
        listing = "; ".join(change.how for change in refused[:5])
        names = shlex.join(change.name for change in refused)
        way_out = f"Give it as it was, or add --replace {names} (`replace` in Python) to ask again for that alone."
        advice = way_out if stored.parameters["command"] == "run" else "Choose another folder."
        raise InputError(f"{stored.folder} holds a different run: {listing}. {advice}")
    replaced = {(change.field, change.name) for change in changes}

    def is_replaced(key: Key) -> bool:
        return not replaced.isdisjoint([("task", key.task), ("model", key.model), ("prompt", key.prompt)])

    if waiting := sum(map(is_replaced, awaited)):
        raise InputError(
            f"{stored.folder} awaits {counted(waiting, 'request')} of what is to be replaced, in a batch that is paid "
            f"for. Collect it first: evalkit run --out {stored.folder}"
        )
    for change in changes:
        tell(f"All samples of the {change.field} {change.name} are to be asked again: {change.how}.")
    if unchanged := [name for name in replace if name not in {change.name for change in changes}]:
        tell(f"These are as the folder has them, so their replies stay: {some_of(unchanged)}.")
    stored.set_aside(lambda key: not replaced.isdisjoint([("task", key.task), ("prompt", key.prompt)]))
    for label in (change.name for change in changes if change.field == "model"):
        stored.replaced_models[label] = stored.set_aside(lambda key: key.model == label)  # noqa: B023


def _extended(stored: Parameters, parameters: Parameters, recorded: set[Key]) -> Parameters:
    """Return the parameters of both. A label with no rows, such as a misspelt model, is forgotten if it is left out."""
    extended = stored | parameters
    extended |= {name: max(stored[name], parameters[name]) for name in COUNTS if name in parameters}
    for group, field in LABELLED.items():
        if group in parameters:
            in_use = {getattr(key, field) for key in recorded}
            extended[group] = {label: about for label, about in stored[group].items() if label in in_use}
            extended[group] |= parameters[group]
    return extended


def _with_prices(stored: Parameters, parameters: Parameters) -> Parameters:
    """A model keeps its prices until a command gives others."""
    earlier = models_by_label(stored)

    def priced(label: str, now: dict[str, Any]) -> dict[str, Any]:
        before = earlier[label] if label in earlier and earlier[label]["model"] == now["model"] else {}
        return now | {name: before[name] for name in (*PRICES, *CACHE_PRICES) if name in before and name not in now}

    roles = [role for role in ("models", "prover") if role in parameters]
    return parameters | {role: {label: priced(label, now) for label, now in parameters[role].items()} for role in roles}


def _changed(what: str, before: object, now: object) -> str:
    return f"{what} was {_brief(before)} and is now {_brief(now)}"


def _brief(value: object) -> str:
    text = "unset" if value is None else repr(value)
    return text if len(text) < 80 else f"{text[:30]}... ({len(text)} characters)"
