"""The settings of a run, declared once. `run`, `dry_run` and the command line all take them from here."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, fields
from functools import wraps

from evalkit.errors import InputError, suggest
from evalkit.files import PathLike
from evalkit.grading.grader import Grader
from evalkit.grid.prompts import FeedbackLike, PromptLike
from evalkit.models.model import ModelLike
from evalkit.models.retries import RETRIES
from evalkit.suites.posed import PosedTasks


@dataclass(frozen=True)
class Settings:
    """The arguments of `run`, which documents each. What is None is taken from the run that is being resumed."""

    suite: PathLike | PosedTasks | None = None
    models: Iterable[ModelLike] | None = None
    _: KW_ONLY
    out: PathLike
    prompts: Iterable[PromptLike] | None = None
    problems: Iterable[str] | None = None
    k: int | None = None
    job: str | None = None
    strip: str | None = None
    comments: bool = False
    language: str | None = None
    subsets: Iterable[str] | None = None
    defective: bool = False
    turns: int | None = None
    feedback: FeedbackLike | None = None
    strict: bool | None = None
    prover: ModelLike | None = None
    budget: float | None = None
    replace: Iterable[str] | None = None
    concurrency: int = 8
    retries: int = RETRIES
    grader: Grader | None = None
    progress: bool = True


NAMES = tuple(field.name for field in fields(Settings))


def require_known(names: Iterable[str]) -> None:
    if unknown := [name for name in names if name not in NAMES]:
        raise InputError(f'a run has no setting "{unknown[0]}". {suggest(unknown[0], NAMES)}')


def takes_fields_of[**P, S, R](kind: Callable[P, S]) -> Callable[[Callable[[S], R]], Callable[P, R]]:
    """Let a function of one dataclass be called with that class's fields, which `help` and type checkers then show."""

    def decorate(function: Callable[[S], R]) -> Callable[P, R]:
        @wraps(function)
        def with_fields(*arguments: P.args, **keywords: P.kwargs) -> R:
            require_known(keywords)
            return function(kind(*arguments, **keywords))

        returned = inspect.signature(function).return_annotation
        vars(with_fields)["__signature__"] = inspect.signature(kind).replace(return_annotation=returned)
        return with_fields

    return decorate
