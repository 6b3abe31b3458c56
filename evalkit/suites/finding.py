"""Find the suite that a user means by a name or a path."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType

from evalkit.errors import InputError, suggest
from evalkit.files import BUNDLED, PathLike, read_text
from evalkit.grading.languages import DEFAULT_LANGUAGE, LANGUAGES, language_named
from evalkit.notices import tell
from evalkit.suites import algoveri, dafnybench, minif2f, table, vericoding, verina
from evalkit.suites.listing import ListedTask, listed_task, task_at, tasks_in
from evalkit.suites.manifest import MANIFEST, Manifest, read_manifest
from evalkit.suites.suite import Suite
from evalkit.task import natural

BENCHMARKS = {
    "dafnybench": dafnybench,
    "verina": verina,
    "vericoding": vericoding,
    "algoveri": algoveri,
    "minif2f": minif2f,
}
"""docs/architecture.md says what a loader has."""
COUNT_EVERY_TASK = ("dafnybench", "verina")
"""The published rates of these are over all of their tasks, so one that this toolchain rejects is kept."""
MAX_DEPTH = 4
"""How far above a task its suite's folder is looked for."""


def built_in() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(BUNDLED.glob(f"solutions/*/{MANIFEST}"))}


def find_suite(suite: PathLike, language: str | None = None, names: Collection[str] = ()) -> Suite:
    """Return the suite at a path, or else the built-in one of that name.

    Where a benchmark has several languages and none is given, it is the first that has all of the `names`.
    """
    if language is not None:
        language_named(language)
    path = _path_of(suite)
    if path.is_file() and path.suffix.lower() in table.SUFFIXES:
        listed = _in_one_language(path, list(table.tasks(path, language)), language)
        return Suite(path.stem, path.parent, Manifest(), _by_name(path, listed))
    single = task_at(path) or (
        listed_task(path.stem, path, language_named(language or DEFAULT_LANGUAGE.name)) if path.is_file() else None
    )
    for name, loader in BENCHMARKS.items():
        if folder := _folder_in_checkout(path, loader):
            found = _open_benchmark(name, folder, path, single, language, names)
            return found if found.tasks or not single else replace(found, tasks={single.name: single})
    if single:
        return _open_single(single)
    return _open(path, language)


def _path_of(suite: PathLike) -> Path:
    path = Path(suite)
    if suite in built_in():
        if not (path.is_dir() and (task_at(path) or tasks_in(path))):
            return built_in()[str(suite)]
        if path.resolve() != built_in()[str(suite)].resolve():
            tell(f"The suite {suite} is the folder {path.resolve()}, and not the built-in one.")
    if not path.exists():
        near = get_close_matches(path.name, [one.name for one in path.parent.glob("*")], n=1)
        beside = [str(path.with_name(name)) for name in near]
        raise InputError(f'no suite, folder or file "{suite}". {suggest(str(suite), [*built_in(), *beside])}')
    return path


def _folder_in_checkout(path: Path, loader: ModuleType) -> Path | None:
    """Return a benchmark's folder of tasks. `path` may be its checkout, that folder, or between or below them."""
    parts = Path(loader.FOLDER).parts
    below = (path.joinpath(*parts[depth:]) for depth in range(len(parts) + 1))
    folders = (one for one in (*below, *path.resolve().parents[:MAX_DEPTH]) if (one / loader.SIGN).exists())
    return next((one for one in folders if one.is_dir() and one.resolve().parts[-len(parts) :] == parts), None)


def _open_benchmark(
    name: str, folder: Path, path: Path, single: ListedTask | None, language: str | None, names: Collection[str]
) -> Suite:
    loader, place = BENCHMARKS[name], (single.file if single else path).resolve()
    listed: list[ListedTask] = list(loader.tasks(folder))
    own = read_manifest(folder)
    manifest = loader.MANIFEST.model_copy(update={field: getattr(own, field) for field in own.model_fields_set})
    if not folder.resolve().is_relative_to(place):
        listed = [task for task in listed if task.file.resolve().is_relative_to(place)]
    present = [one for one in LANGUAGES.values() if any(task.language is one for task in listed)]
    if language is None and len(present) > 1:
        able = [one for one in present if {*names} <= {task.name for task in listed if task.language is one}] or present
        language = able[0].name
        if len(able) > 1:
            tell(f"These are the {able[0].title} tasks of {name}. For the others, use --language {able[1].name}.")
    tasks = _by_name(path, _in_one_language(path, listed, language)) if listed or not single else {}
    return Suite(name, folder, manifest, tasks, _read_libraries(folder, manifest), name in COUNT_EVERY_TASK)


def _open_single(task: ListedTask) -> Suite:
    """Return a suite of one task, with the settings and the name that the nearest suite.toml above it gives it."""
    own = task.language.layout.suite_folder(task.file)
    folder = next((one for one in (own, *own.resolve().parents[:MAX_DEPTH]) if (one / MANIFEST).exists()), None)
    if folder is None:
        return Suite(own.resolve().name, own, Manifest(), {task.name: task})
    whole = _read_folder(folder)
    task = next((one for one in tasks_in(folder) if one.file.resolve() == task.file.resolve()), task)
    return replace(whole, tasks={task.name: task})


def _read_folder(folder: Path) -> Suite:
    manifest = read_manifest(folder)
    return Suite(manifest.name or folder.resolve().name, folder, manifest, {}, _read_libraries(folder, manifest))


def _open(folder: Path, language: str | None) -> Suite:
    suite = _read_folder(folder)
    listed = [task for task in tasks_in(folder) if task.file.resolve() not in suite.library_paths]
    suite = replace(suite, tasks=_by_name(folder, _in_one_language(folder, listed, language)))
    if unknown := sorted(suite.manifest.tasks.keys() - {task.name for task in listed}):
        raise InputError(f"{folder / MANIFEST}: {suite.no_such_task(unknown[0])}")
    return suite


def _read_libraries(folder: Path, manifest: Manifest) -> dict[str, str]:
    libraries: dict[str, str] = {}
    for pattern in manifest.libraries:
        paths = [] if not pattern or Path(pattern).is_absolute() else sorted(folder.glob(pattern))
        if not paths:
            raise InputError(f'{folder / MANIFEST}: the library "{pattern}" matches no file, relative to the suite.')
        libraries |= {path.relative_to(folder).as_posix(): read_text(path) for path in paths}
    return libraries


def _in_one_language(path: Path, listed: list[ListedTask], language: str | None) -> list[ListedTask]:
    chosen = [task for task in listed if language in (None, task.language.name)]
    if len(titles := sorted({task.language.title for task in chosen})) > 1:
        raise InputError(f"{path} holds both {' and '.join(titles)} tasks. Choose one with --language.")
    if not chosen and path.is_file():
        raise InputError(f"{path} holds no task{f' in {language}' if language else ''}.")
    if not chosen:
        forms = ", and no ".join(one.task_form for one in LANGUAGES.values() if language in (None, one.name))
        raise InputError(f"{path} holds no task: no {forms}.")
    return chosen


def _by_name(path: Path, listed: Iterable[ListedTask]) -> dict[str, ListedTask]:
    tasks: dict[str, ListedTask] = {}
    for task in sorted(listed, key=lambda task: natural(task.name)):
        if (first := tasks.setdefault(task.name, task)) is not task:
            raise InputError(f'{path}: {first.file} and {task.file} would both be the task "{task.name}". Rename one.')
    return tasks
