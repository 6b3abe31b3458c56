"""The folders show the design: a part imports only parts in rows above its own (docs/architecture.md)."""

import ast
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module

import pytest
from conftest import HALF, ROOT

from evalkit.grading import languages
from evalkit.grading.languages import LANGUAGES

PACKAGE = ROOT / "evalkit"
ROWS = [
    "errors fences notices display",
    "task verdict files",
    "jobs",
    "workers",
    "stats figures tables",
    " ".join(LANGUAGES),
    "grading",
    "suites",
    "search",
    "models",
    "store",
    "audit twins",
    "grid",
    "generation explorer",
    "checks",
    "notebook",
    "cli",
    "__main__",
]
ROW_OF = {part: number for number, row in enumerate(ROWS) for part in row.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(path):
    """Every module of evalkit's that a file imports, wherever the statement stands."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom) and node.module in MODULES:
            for alias in node.names:
                yield inner if (inner := f"{node.module}.{alias.name}") in MODULES else node.module


def part_of(module):
    # The package's own names come from every row, so only the command line may use them.
    return module.split(".")[1] if "." in module else "notebook"


def loaded_by(code):
    shown = f"{code}\nimport sys\nprint(*[name for name in sys.modules if name.startswith('evalkit.')])"
    return subprocess.run([sys.executable, "-c", shown], check=True, capture_output=True, text=True).stdout.split()


def test_a_part_imports_only_from_rows_above_its_own():
    assert {part_of(name) for name in MODULES} == ROW_OF.keys()
    wrong = [
        f"{name} imports {other}"
        for name, path in MODULES.items()
        for other in imports(path)
        if part_of(other) != part_of(name) and ROW_OF[part_of(other)] >= ROW_OF[part_of(name)]
    ]
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: set(imports(path)) - {name} for name, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_few_files_are_loose():
    assert len([path for path in PACKAGE.iterdir() if path.is_file()]) <= 14


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_language_brings_all_that_the_table_asks_for(name):
    language = LANGUAGES[name]
    parts = {"Layout": language.layout, "Toolchain": language.toolchain, "Grading": language.grading}
    for protocol, module in parts.items():
        asked = getattr(languages, protocol)
        names = {*asked.__annotations__, *(member for member in vars(asked) if not member.startswith("_"))}
        assert names - vars(module).keys() == set()
    assert callable(import_module(f"evalkit.search.{name}").search)
    assert callable(import_module(f"evalkit.audit.{name}").findings)


def test_only_the_table_and_a_languages_own_folders_compare_with_its_name():
    def names_a_language(node):
        return any(isinstance(part, ast.Constant) and part.value in list(LANGUAGES) for part in ast.walk(node))

    testing = {
        name
        for name, path in MODULES.items()
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Compare) and names_a_language(node) and LANGUAGES.keys().isdisjoint(name.split("."))
    }
    assert testing == set()


def test_reading_a_run_loads_no_verifier():
    run = str(ROOT / "tests/fixtures/format1")
    loaded = loaded_by(
        f"import evalkit\nfrom evalkit.notebook import cautions, load_runs\n"
        f"cautions(load_runs({run!r})), evalkit.Run({run!r}).replies(), evalkit.changed_verdicts({run!r}, {run!r})"
    )
    assert "evalkit.store.runs" in loaded
    assert [name for name in loaded if part_of(name) in (*LANGUAGES, "workers", "search")] == []


@pytest.mark.needs_sandbox
def test_lean_is_graded_on_a_machine_with_no_dafny(tmp_path):
    loaded = loaded_by(
        "import pathlib, evalkit.dafny.toolchain as tools\n"
        "tools.DAFNY = tools.Z3 = tools.DOTNET_ROOT = pathlib.Path('missing')\n"
        f"import evalkit\nrun = evalkit.run({str(HALF)!r}, ['oracle'], job='code', out={str(tmp_path)!r})\n"
        "assert run.verdicts()['passed'].tolist() == [True]"
    )
    assert "evalkit.dafny.language" not in loaded


def test_an_edit_to_any_file_of_the_package_changes_the_key_of_cached_verdicts(tmp_path, monkeypatch):
    from evalkit.workers import engine  # noqa: PLC0415

    copy = shutil.copytree(PACKAGE, tmp_path / "evalkit", ignore=shutil.ignore_patterns("__pycache__"))
    digests = [engine.code_digest.__wrapped__()]
    monkeypatch.setattr(engine, "PACKAGE", copy)
    assert engine.code_digest.__wrapped__() == digests[0]
    files = [path for path in copy.rglob("*") if path.is_file()]
    assert {"dafny/gate.py", "dafny/bridge/Traps.cs", "lean/driver/Gate.lean"} <= {
        path.relative_to(copy).as_posix() for path in files
    }
    for path in files:
        path.write_bytes(path.read_bytes() + b"\n")
        digests.append(engine.code_digest.__wrapped__())
    assert len(set(digests)) == len(files) + 1
