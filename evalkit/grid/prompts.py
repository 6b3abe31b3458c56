"""Turn a task into the messages that ask for a reply, and a verdict into the message that asks for a better one."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit import jobs
from evalkit.errors import InputError, suggest
from evalkit.fences import fenced
from evalkit.files import PathLike, read_text
from evalkit.grading.languages import language_named
from evalkit.models.reply import Messages
from evalkit.task import Task
from evalkit.verdict import Verdict

TEMPLATES = Path(__file__).with_name("templates")
MAX_DIAGNOSTICS = 20
# Each is templates/job.md with only these of its optional fields. A language may bring its own for a job.
JOB_PROMPTS = {
    "base": (),
    "oneshot": ("example1",),
    "fewshot": ("example1", "example2"),
    "informed": ("reference",),
    "informed_oneshot": ("reference", "example1"),
    "informed_fewshot": ("reference", "example1", "example2"),
}
PROOF_PROMPTS = {"disprove": ("disproof",)}
"""The job `proof` has these too."""

type PromptLike = PathLike | Callable[[Task], str | Messages]
type FeedbackLike = PathLike | Callable[[Verdict], str]


@dataclass(frozen=True)
class Wording:
    """A template, or a function in its place."""

    label: str
    template: str | None = None
    function: Callable[[Any], Any] | None = None


def find_prompt(prompt: PromptLike, task: Task) -> Wording:
    """Return the prompt that a user means. Which are built in depends on the task's language and job."""
    built_in = _own_prompts(task.language, task.job) or _shared_prompts(JOB_PROMPTS)
    return _find("prompt", prompt, built_in | _shared_prompts(PROOF_PROMPTS if task.job == "proof" else {}), "task")


def _own_prompts(language: str, folder: str) -> dict[str, str]:
    paths = (language_named(language).grading.PROMPTS / folder).glob("*.md")
    return {path.stem: read_text(path) for path in sorted(paths)}


def _shared_prompts(kept_fields: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    whole, optional = read_text(TEMPLATES / "job.md"), {*JOB_PROMPTS["informed_fewshot"], "disproof"}
    return {name: _without_fields(whole, optional - {*kept}) for name, kept in kept_fields.items()}


def _template_for(prompt: Wording, task: Task) -> str:
    """Return a prompt's template. One that a language has built in for proofs has another for a task with holes."""
    if task.holes and task.job == "proof" and prompt.label in _own_prompts(task.language, "proof"):
        return (_shared_prompts(JOB_PROMPTS) | _own_prompts(task.language, "holes"))[prompt.label]
    return str(prompt.template)


def find_feedback(feedback: FeedbackLike) -> Wording:
    return _find("feedback", feedback, {"base": read_text(TEMPLATES / "feedback.md")}, "diagnostics")


def _find(what: str, given: PathLike | Callable[[Any], Any], built_in: Mapping[str, str], required: str) -> Wording:
    if callable(given):
        return Wording(getattr(given, "__name__", type(given).__name__), function=given)
    if isinstance(given, str) and given in built_in:
        return Wording(given, built_in[given])
    path = Path(str(given))
    if not path.is_file():
        raise InputError(f'no {what} or template file "{given}". {suggest(str(given), built_in)}')
    template = read_text(path)
    if f"{{{required}}}" not in template:
        raise InputError(f"{path}: a {what} template must hold {{{required}}}.")
    # A user's base.md must not pass for ours in a table.
    return Wording(path.name if path.stem in built_in else path.stem, template)


def opening_messages(prompt: Wording, task: Task) -> Messages:
    """Return the messages that ask for a first reply."""
    if prompt.function:
        made = prompt.function(task)
        messages = [{"role": "user", "content": made}] if isinstance(made, str) else made
        if not (isinstance(messages, list) and messages and all(map(_is_message, messages))):
            raise InputError(f'the prompt "{prompt.label}" must return text, or a list of {{role, content}} messages.')
        return messages
    files = (f"The task includes `{path}`:\n\n{fenced(text, task.language)}" for path, text in task.libraries.items())
    template = _template_for(prompt, task)
    if task.libraries and "{libraries}" not in template:
        template = "{libraries}\n\n" + template
    fields = {"task": task.text.rstrip(), "description": task.description, "libraries": "\n\n".join(files)}
    return [{"role": "user", "content": _fill(template, fields | _job_fields(template, task))}]


def _job_fields(template: str, task: Task) -> dict[str, str]:
    """Return the values of those fields about the job that the template has."""
    part, language = jobs.part_of(task), language_named(task.language).grading
    shown = {"code": "contract that your code must meet", "spec": "code that your contract must describe"}.get(part)
    fields: dict[str, Callable[[], str]] = {
        "language": lambda: task.language,
        "instructions": lambda: language.instructions(task),
        "disproof": lambda: read_text(language.PROMPTS / "instructions" / "disproof.md").strip(),
        "reference": lambda: task.context and f"This is the {shown}:\n\n{fenced(task.context, task.language)}",
        "example1": lambda: language.example(task, 1),
        "example2": lambda: language.example(task, 2),
    }
    return {name: make() for name, make in fields.items() if f"{{{name}}}" in template}


def feedback_message(feedback: Wording, verdict: Verdict) -> dict[str, str]:
    """Return the message that asks for a better reply."""
    if feedback.function:
        text = feedback.function(verdict)
        if not isinstance(text, str):
            raise InputError(f'the feedback "{feedback.label}" must return text, not {type(text).__name__}.')
    else:
        diagnostics = "\n".join(map(str, verdict.diagnostics[:MAX_DIAGNOSTICS]))
        category = "BODY_CHANGED" if verdict.passed else verdict.category
        text = _fill(str(feedback.template), {"category": category, "diagnostics": diagnostics})
    return {"role": "user", "content": text}


def _is_message(message: object) -> bool:
    return isinstance(message, dict) and all(isinstance(message.get(key), str) for key in ("role", "content"))


def _without_fields(template: str, fields: Iterable[str]) -> str:
    for name in fields:
        template = template.replace(f"\n\n{{{name}}}\n\n", "\n\n")
    return template


def _fill(template: str, fields: Mapping[str, str]) -> str:
    """Put each field's value in its place. Other braces stay, and an empty field takes its paragraph with it."""
    template = _without_fields(template, (name for name, value in fields.items() if not value))
    return re.sub(rf"\{{({'|'.join(fields)})\}}", lambda field: fields[field[1]], template).strip()
