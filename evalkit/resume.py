"""Decide whether a command continues the run in a folder. It may add to that run, and may change nothing in it."""

from collections.abc import Mapping
from pathlib import Path

from evalkit import store
from evalkit.dafny import toolchain
from evalkit.errors import InputError
from evalkit.store import Row, Writer
from evalkit.task import Task

# A larger value extends the run.
COUNTS = ("k", "turns")
# A new label extends the run. A label that has replies keeps its meaning.
LABELLED = {"models": "model", "prompts": "prompt"}
# The runtime under Dafny has no say in a verdict.
UNCOMPARED_TOOLS = ("dotnet",)


def merged(folder: Path, parameters: Row, tasks: Mapping[str, Task]) -> tuple[Row, dict[str, Task]]:
    """The parameters and tasks of the folder's run once this command has joined it."""
    header = store.stored_header(folder)
    rows = (
        []
        if header is None
        else [store.key_of(row) for row in (*store.read_replies(folder), *store.read_verdicts(folder))]
    )
    if header is None or not (rows or (folder / "batches.jsonl").exists()):
        return parameters, dict(tasks)
    stored, stored_tasks = header["parameters"], store.read_tasks(folder)
    answered = {store.key_of(row) for row in store.read_replies(folder)}
    differences = [
        _changed(name, stored.get(name), value)
        for name, value in parameters.items()
        if name not in COUNTS and name not in LABELLED and stored.get(name) != value
    ]
    differences += [
        f"{tool} was {header['toolchain'][tool]} and is now {version}"
        for tool, version in toolchain.versions().items()
        if tool not in UNCOMPARED_TOOLS and header["toolchain"].get(tool, version) != version
    ]
    for group, field in LABELLED.items():
        in_use = {getattr(key, field) for key in answered}
        for label, settings in parameters.get(group, {}).items():
            before = stored.get(group, {}).get(label, settings)
            if label in in_use or (folder / "batches.jsonl").exists():
                differences += [
                    _changed(f'{name} of {field} "{label}"', before.get(name), settings.get(name))
                    for name in sorted(settings.keys() | before.keys())
                    if before.get(name) != settings.get(name)
                ]
    if not differences:
        differences += [
            f'task "{name}" has changed'
            for name, task in tasks.items()
            if name in stored_tasks
            and (task.hash, task.description) != (stored_tasks[name].hash, stored_tasks[name].description)
        ]
    if differences:
        raise InputError(f"{folder} holds a different run: {'; '.join(differences[:5])}. Choose another folder.")
    extended = {name: max(stored[name], parameters[name]) for name in COUNTS if name in parameters}
    extended |= {group: stored[group] | parameters[group] for group in LABELLED if group in parameters}
    return stored | extended, stored_tasks | dict(tasks)


def join(writer: Writer, parameters: Row, tasks: Mapping[str, Task]) -> Row:
    parameters, all_tasks = merged(writer.folder, parameters, tasks)
    writer.write_header(parameters, toolchain.versions())
    writer.write_tasks(all_tasks.values())
    return parameters


def _changed(what: str, before: object, now: object) -> str:
    return f"{what} was {_brief(before)} and is now {_brief(now)}"


def _brief(value: object) -> str:
    text = "unset" if value is None else repr(value)
    return text if len(text) < 80 else f"{text[:30]}... ({len(text)} characters)"
