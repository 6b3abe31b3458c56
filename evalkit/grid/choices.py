"""Turn the settings of a run into a plan. What they leave out comes from the run being resumed."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from evalkit.errors import InputError, counted, require_list, require_names
from evalkit.files import PathLike
from evalkit.grading.grader import Grader
from evalkit.grid.plan import Plan
from evalkit.grid.prompts import FeedbackLike, PromptLike, Wording, find_feedback, find_prompt
from evalkit.grid.settings import Settings
from evalkit.models.endpoint import scrub
from evalkit.models.model import Model, ModelLike, as_model, from_description
from evalkit.notices import tell
from evalkit.store.contents import Contents
from evalkit.store.rows import Header, Parameters, models_by_label
from evalkit.store.spending import caller_of
from evalkit.suites import posed
from evalkit.suites.finding import find_suite
from evalkit.task import Task

WHOLE_SUITE = ["all"]


def make_plan(settings: Settings, contents: Contents) -> Plan:
    stored = parameters_to_resume(contents.folder, contents.header)
    grader = (settings.grader or Grader()).for_run(stored)
    models = choose_models(settings.models, stored)
    prover = choose_prover(settings.prover, stored, models)
    tasks, selection = choose_tasks(settings, contents, grader)
    replaced = tuple(require_names("replace", settings.replace)) if settings.replace else ()
    if settings.suite is None and (named := [name for name in replaced if name in tasks]):
        raise InputError(f'to replace the task "{named[0]}", name its suite too: the folder has only its old text.')
    if settings.prompts is None and (named := [name for name in replaced if name in stored.get("prompts", {})]):
        raise InputError(f'to replace the prompt "{named[0]}", give the prompts too: the folder has only its old text.')
    return Plan(
        tasks=tasks,
        models={label: _with_limit(model, contents) for label, model in models.items()},
        prover=prover and _with_limit(prover, contents),
        prompts=choose_prompts(settings.prompts, stored, next(iter(tasks.values())), replaced),
        feedback=choose_feedback(settings.feedback, stored),
        k=stored.get("k", 1) if settings.k is None else settings.k,
        turns=stored.get("turns", 1) if settings.turns is None else settings.turns,
        strict=stored.get("strict", False) if settings.strict is None else settings.strict,
        budget=stored.get("budget") if settings.budget is None else settings.budget,
        replace=replaced,
        selection=selection,
        suite_folders=_folders_of(settings.suite),
        concurrency=settings.concurrency,
        retries=settings.retries,
        grader=grader,
    )


def parameters_to_resume(folder: Path, header: Header | None) -> Parameters:
    """Return the parameters of the run in a folder, which are empty if it holds none."""
    if header and header["parameters"]["command"] != "run":
        raise InputError(f"{folder} holds rescored replies, which a run cannot add to. Choose another folder.")
    return header["parameters"] if header else {}


def choose_tasks(settings: Settings, contents: Contents, grader: Grader) -> tuple[dict[str, Task], Parameters]:
    """Return the tasks to pose, and what the folder is to remember of how they were chosen."""
    if isinstance(settings.suite, str | os.PathLike):
        return _tasks_of_suite(settings.suite, settings, contents, grader)
    return _posed_tasks(settings.suite, settings, contents), {}


def _folders_of(suite: object) -> list[Path]:
    """Return a suite's folder, or the one that its file is in. A built-in suite's is always kept from a command."""
    if not isinstance(suite, str | os.PathLike) or not (path := Path(suite)).exists():
        return []
    return [path if path.is_dir() else path.parent]


def _tasks_of_suite(
    suite: PathLike, settings: Settings, contents: Contents, grader: Grader
) -> tuple[dict[str, Task], Parameters]:
    """A run of some of a suite's tasks stays with those. One of the whole suite takes in any that it has gained."""
    problems = None if settings.problems is None else require_names("problems", settings.problems)
    language = settings.language or next((task.language for task in contents.tasks.values()), None)
    found = find_suite(suite, language, [] if problems in (None, WHOLE_SUITE) else problems or [])
    stored = contents.parameters if contents.parameters.get("suite") == found.name else {}
    selection = {name: getattr(settings, name) or stored.get(name, False) for name in ("comments", "defective")}
    if problems == WHOLE_SUITE and WHOLE_SUITE[0] not in found.tasks:
        problems = None
    elif problems is None and settings.subsets is None and stored and not stored.get("whole_suite"):
        problems = [name for name in found.tasks if name in contents.tasks]
        if others := len(found.tasks) - len(problems):
            tell(
                f"The run keeps to its {counted(len(problems), 'task')}. `--problems all` takes in the other {others}."
            )
    tasks = found.pose(
        found.choose(problems, settings.subsets, defective=selection["defective"]),
        grader,
        job=settings.job or stored.get("job", "proof"),
        strip=settings.strip or stored.get("strip"),
        comments=selection["comments"],
        progress=settings.progress,
    )
    selection["whole_suite"] = problems is None and settings.subsets is None
    return found.without_rejected(tasks), {name: True for name, value in selection.items() if value}


def _posed_tasks(suite: posed.PosedTasks | None, settings: Settings, contents: Contents) -> dict[str, Task]:
    problems, job, strip = settings.problems, settings.job, settings.strip
    if settings.subsets or settings.defective or (settings.language and suite is not None):
        raise InputError(
            "`language`, `subsets` and `defective` choose among a suite's files. Name the suite by its path."
        )
    if suite is not None:
        if settings.comments:
            raise InputError("the tasks are already posed, with or without comments. Pass `comments` to load_suite.")
        return posed.select(posed.by_name(suite, job=job, strip=strip), problems, "those that were given")
    folder, stored = contents.folder, contents.parameters
    if not contents.tasks:
        raise InputError(f"name a suite: {folder} holds no run to resume.")
    for name, given in (("job", job), ("strip", strip)):
        if given not in (None, stored[name]):
            raise InputError(f"{folder} holds a different run: {name} was {stored[name]!r} and is now {given!r}.")
    return posed.select(contents.tasks, problems, str(folder))


def choose_models(given: Iterable[ModelLike] | None, stored: Parameters) -> dict[str, Model]:
    try:
        named = stored_models(stored) if given is None else require_list("models", given)
    except InputError as error:
        raise InputError(scrub(str(error))) from None
    return _by_label("models", [as_model(model) for model in named])


def choose_prover(given: ModelLike | None, stored: Parameters, models: dict[str, Model]) -> Model | None:
    if given is None and "prover" not in stored:
        return None
    (prover,) = choose_models(None if given is None else [given], {"models": stored.get("prover")}).values()
    return _by_label("models", [*models.values(), prover])[prover.label]


def _with_limit(model: Model, contents: Contents) -> Model:
    """Give a model that needs a `max_tokens`, and was given none, the one that its replies had, or else the default."""
    if model.max_tokens == model._limit:
        return model
    before = models_by_label(contents.parameters).get(model.label, {})
    calls = [
        *contents.replies.values(),
        *(step for steps in contents.steps.values() for step in steps),
        *(call for batch in contents.open_batches for call in batch["calls"]),
    ]
    has_run = before.get("model") == model.model and any(caller_of(call) == model.label for call in calls)
    return replace(model, max_tokens=before.get("max_tokens", model._limit) if has_run else model._limit)


def stored_models(stored: Parameters) -> list[Model]:
    if not stored.get("models"):
        raise InputError("name at least one model.")
    _refuse_functions("model", {label: about["model"] for label, about in stored["models"].items()})
    return [from_description(label, about) for label, about in stored["models"].items()]


def choose_prompts(
    given: Iterable[PromptLike] | None, stored: Parameters, task: Task, replaced: tuple[str, ...]
) -> dict[str, Wording]:
    if given is not None or not stored:
        kept = {label: about for label, about in stored.get("prompts", {}).items() if label not in replaced}
        named = require_list("prompts", ["base"] if given is None else given)
        return _by_label("prompts", [_with_stored_wording(find_prompt(one, task), one, kept) for one in named])
    templates = {label: about["template"] for label, about in stored["prompts"].items()}
    _refuse_functions("prompt", templates)
    return {label: Wording(label, template) for label, template in templates.items()}


def _with_stored_wording(prompt: Wording, given: PromptLike, stored_prompts: Parameters) -> Wording:
    """A built-in prompt keeps the words with which the run began, so that all of its samples are asked alike."""
    begun = stored_prompts.get(prompt.label, {}).get("template")
    is_built_in = given == prompt.label and not Path(prompt.label).is_file()
    return Wording(prompt.label, begun) if begun and is_built_in else prompt


def choose_feedback(given: FeedbackLike | None, stored: Parameters) -> Wording:
    if given is not None or not stored:
        return find_feedback(given or "base")
    _refuse_functions("feedback", {"feedback": stored["feedback"]})
    return Wording("feedback", stored["feedback"])


def _refuse_functions(what: str, definitions: dict[str, object]) -> None:
    if functions := [label for label, definition in definitions.items() if definition is None]:
        raise InputError(
            f'the {what} "{functions[0]}" is a Python function, which a run folder cannot hold. Pass it again.'
        )


def _by_label[T: (Model, Wording)](what: str, items: list[T]) -> dict[str, T]:
    labelled: dict[str, T] = {}
    for item in items:
        first = labelled.setdefault(item.label, item)
        # One of the two may be a stored model, which is of another class.
        if vars(first) | vars(item) != vars(item) | vars(first):
            raise InputError(f'two {what} have the label "{item.label}". Give each a name of its own.')
    return labelled
