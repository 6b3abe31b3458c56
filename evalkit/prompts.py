"""Turn a task into the messages that ask for a reply, and a verdict into the message that asks for a better one."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.errors import InputError, suggest
from evalkit.files import PathLike, read_text
from evalkit.task import Task
from evalkit.verdict import Verdict

TEMPLATES = Path(__file__).parent / "templates"
MAX_DIAGNOSTICS = 20

type Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Wording:
    """A template, or a function in its place."""

    label: str
    template: str | None = None
    function: Callable[[Any], Any] | None = None


def find_prompt(prompt: PathLike | Callable[[Task], str | Messages], language: str) -> Wording:
    built_in = {path.stem: path for path in sorted(TEMPLATES.glob(f"{language}/*.md"))}
    return _find("prompt", prompt, built_in, "task")


def find_feedback(feedback: PathLike | Callable[[Verdict], str]) -> Wording:
    return _find("feedback", feedback, {"base": TEMPLATES / "feedback.md"}, "diagnostics")


def _find(what: str, given: PathLike | Callable[[Any], Any], built_in: Mapping[str, Path], required: str) -> Wording:
    if callable(given):
        return Wording(getattr(given, "__name__", type(given).__name__), function=given)
    path = built_in.get(str(given), Path(str(given)))
    if not path.is_file():
        raise InputError(f'no {what} or template file "{given}". {suggest(str(given), built_in)}')
    template = read_text(path)
    if f"{{{required}}}" not in template:
        raise InputError(f"{path}: a {what} template must hold {{{required}}}.")
    # A user's base.md must not pass for ours in a table.
    return Wording(path.name if path.stem in built_in and given not in built_in else path.stem, template)


def ask(prompt: Wording, task: Task) -> Messages:
    if prompt.function:
        made = prompt.function(task)
        messages = [{"role": "user", "content": made}] if isinstance(made, str) else made
        if not (isinstance(messages, list) and messages and all(map(_is_message, messages))):
            raise InputError(f'the prompt "{prompt.label}" must return text, or a list of {{role, content}} messages.')
        return messages
    files = (f"The task includes `{path}`:\n\n{fenced(text, task.language)}" for path, text in task.libraries.items())
    template = str(prompt.template)
    if task.libraries and "{libraries}" not in template:
        template = "{libraries}\n\n" + template
    fields = {"task": task.text.rstrip(), "description": task.description, "libraries": "\n\n".join(files)}
    return [{"role": "user", "content": _fill(template, fields)}]


def ask_again(feedback: Wording, messages: Messages, reply: str, verdict: Verdict) -> Messages:
    if feedback.function:
        text = feedback.function(verdict)
        if not isinstance(text, str):
            raise InputError(f'the feedback "{feedback.label}" must return text, not {type(text).__name__}.')
    else:
        diagnostics = "\n".join(map(str, verdict.diagnostics[:MAX_DIAGNOSTICS]))
        category = "BODY_CHANGED" if verdict.passed else verdict.category
        text = _fill(str(feedback.template), {"category": category, "diagnostics": diagnostics})
    # Providers refuse an empty turn.
    answer = reply if reply.strip() else "(no answer)"
    return [*messages, {"role": "assistant", "content": answer}, {"role": "user", "content": text}]


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def _is_message(message: object) -> bool:
    return isinstance(message, dict) and all(isinstance(message.get(key), str) for key in ("role", "content"))


def _fill(template: str, fields: Mapping[str, str]) -> str:
    """Other braces are left alone, and so are braces in the values. An empty field takes its paragraph with it."""
    for name in (name for name, value in fields.items() if not value):
        template = template.replace(f"\n\n{{{name}}}\n\n", "\n\n")
    return re.sub(rf"\{{({'|'.join(fields)})\}}", lambda field: fields[field[1]], template).strip()
