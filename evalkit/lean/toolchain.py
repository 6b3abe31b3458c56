"""Find Lean, and build with it the driver and the small library that evalkit brings. No reply is read here."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from evalkit.errors import InputError, ToolchainError
from evalkit.files import in_environment
from evalkit.task import digest
from evalkit.workers.building import build_once, contents_digest, execute
from evalkit.workers.sandbox import Sandbox

SERIES = "4.33"
FIXES = {
    "lean": f"install lean4={SERIES} from conda-forge, as docs/install.md shows and `make setup` does in a checkout"
}
PROBE = ""

# Each after those that it imports.
TESTING = ("EvalkitTruth", "EvalkitValues", "EvalkitSweep", "EvalkitTesting")
LIBRARY = ("EvalkitRenamed", "EvalkitHashed", "EvalkitHabits", "EvalkitStandIns", *TESTING)
DRIVER = (
    "Exchange",
    "Inductives",
    "Auditor",
    "Survey",
    "Comparator",
    "Origin",
    "Gate",
    "Inert",
    "Libraries",
    "Compile",
    "Evaluate",
    "Branches",
    "Hints",
    "Isolate",
    "Split",
    "Main",
)
LAKE_LIBRARIES = (".lake/build/lib/lean", ".lake/packages/*/.lake/build/lib/lean")


@dataclass(frozen=True)
class Setup:
    """All that a worker needs in order to start the driver."""

    prefix: Path
    library: Path
    driver: Path
    lake: tuple[Path, ...]
    lake_digest: str
    """Changes when a library of the project is built anew from other sources."""
    sandboxed: bool

    def sandbox(self, modules: Path) -> Sandbox:
        """Return a sandbox in which Lean can import the libraries, and the modules in this folder."""
        path = [self.prefix / "lib/lean", self.library, modules, *self.lake]
        environment = {"LEAN_PATH": os.pathsep.join(map(str, path)), "LEAN_NUM_THREADS": "1", "LEAN_BACKTRACE": "0"}
        return Sandbox(
            [self.prefix / "lib", self.driver, *path[1:]],
            environment,
            self.sandboxed,
            may_signal=False,
        )

    def has(self, module: str) -> bool:
        """Return whether this module is at hand for a task or a reply to import."""
        root = module.partition(".")[0]
        file = module.replace(".", "/") + ".olean"
        folders = [self.prefix / "lib/lean"] if root in ("Init", "Std", "Lean") else self.lake
        return len(module) < 200 and any((folder / file).is_file() for folder in folders)

    def libraries(self) -> list[str]:
        """Return the names of the libraries that may be imported."""
        roots = {
            path.stem for folder in self.lake for path in folder.iterdir() if path.is_dir() or path.suffix == ".olean"
        }
        return ["Init", "Std", "Lean", *sorted(roots)]


def setup(lake: str | None = None, sandboxed: bool = True) -> Setup:
    """Return the set-up for a Lake project or for none, after building the library and the driver if need be."""
    projects = _lake_libraries(lake) if lake else ()
    library = _build_once("library", LIBRARY)
    driver = _build_once("driver", DRIVER) / "driver"
    return Setup(prefix(), library, driver, projects, _lake_digest(projects), sandboxed)


def install() -> None:
    setup()


def installed() -> dict[str, str | None]:
    return {"lean": execute(program, "--short-version").strip() if (program := _find_lean()) else None}


def versions() -> dict[str, str]:
    return {"lean": version()}


@cache
def version() -> str:
    """Return Lean's version. Raise ToolchainError if there is none, or it is of another series."""
    found = installed()["lean"]
    if found is None or not found.startswith(f"{SERIES}."):
        here = f"this is {found}" if found else "there is none"
        raise ToolchainError(f"Lean {SERIES} is needed, and {here}: {FIXES['lean']}.")
    return found


@cache
def prefix() -> Path:
    """Return the folder in which Lean is installed, after checking its version."""
    version()
    return Path(execute(str(_find_lean()), "--print-prefix").strip())


def _lake_libraries(project: str) -> tuple[Path, ...]:
    folders = tuple(folder for pattern in LAKE_LIBRARIES for folder in sorted(Path(project).glob(pattern)))
    if not any(next(folder.rglob("*.olean"), None) for folder in folders):
        raise InputError(f"{project} holds no built Lake project. Run `lake build` in it, with Lean {version()}.")
    return folders


def _lake_digest(folders: Sequence[Path]) -> str:
    """Return a digest of the built libraries. Lake keeps a hash beside each file, which saves reading gigabytes."""
    files = (file for folder in folders for file in sorted(folder.rglob("*.olean")))
    return contents_digest(summary if (summary := file.with_suffix(".olean.hash")).exists() else file for file in files)


@cache
def _build_once(part: str, modules: Sequence[str]) -> Path:
    """Return the folder of the compiled library or driver. It is built once per Lean and version of its sources."""
    sources = [Path(__file__).parent / part / f"{name}.lean" for name in modules]
    c_sources = sorted(sources[0].parent.glob("*.c"))
    recipe = contents_digest([*sources, *c_sources, Path(__file__)])
    name = f"{part}-{version()}-{digest(str(prefix()), recipe, _allocator())[:16]}"
    return build_once(
        Path(sys.prefix, "opt/evalkit-lean", name), partial(_compile, sources, c_sources, is_program=part == "driver")
    )


def _compile(sources: list[Path], c_sources: list[Path], folder: Path, *, is_program: bool) -> None:
    tools = prefix() / "bin"
    c_files = [folder.parent / f"{source.stem}.c" for source in sources]
    settings = {"LEAN_PATH": str(folder), "PATH": f"{tools}{os.pathsep}{os.environ.get('PATH', '')}"}
    for source, c_file in zip(sources, c_files, strict=True):
        outputs = ["-o", str(folder / f"{source.stem}.olean"), "-c", str(c_file)]
        execute(tools / "lean", f"--root={source.parent}", source, *outputs, **settings)
    if is_program:
        # Nearly all of its time is spent in Lean's own library, so optimising it would only slow the set-up.
        linking: list[str | Path] = ["-O0", "-o", folder / "driver", *c_files, *c_sources, *_allocator()]
    else:
        testing = [file for file in c_files if file.stem in TESTING]
        linking = ["-O1", "-shared", "-DLEAN_EXPORTING", "-o", folder / f"{TESTING[-1]}.so", *testing]
    linking += ["-DNDEBUG", "-lleanshared", f"-Wl,-rpath,{prefix() / 'lib/lean'}"]
    execute(*_compiler(folder.parent), *linking, **settings)


def _allocator() -> list[str]:
    """Return the flags that link tcmalloc, if it is beside Lean. glibc's malloc takes a quarter of a proof's time."""
    is_there = (prefix() / "lib/libtcmalloc_minimal.so").exists()
    return [f"-L{prefix() / 'lib'}", "-Wl,--no-as-needed", "-ltcmalloc_minimal"] if is_there else []


def _compiler(scratch: Path) -> list[str | Path]:
    """Return the command that compiles C against Lean's shared library.

    conda-forge's `leanc` and gcc both split their own prefix at a space, so gcc is then given rules that escape it.
    """
    home = str(prefix())
    if " " not in home or not (specs := next(prefix().glob("lib/gcc/*/*/conda.specs"), None)):
        return [f"{home}/bin/leanc", "-leanshared"]
    (scratch / "specs").write_text(specs.read_text().replace(home, home.replace(" ", "\\ ")))
    linking = [f"-L{home}/lib/lean", f"-Wl,-rpath,{home}/lib", "-Wl,--allow-shlib-undefined", "-pthread"]
    return [
        f"{home}/bin/cc",
        f"-specs={scratch / 'specs'}",
        f"-I{home}/include",
        "-fPIC",
        "-ffp-contract=off",
        *linking,
    ]


def _find_lean() -> str | None:
    # conda refuses an environment directly inside another, which micromamba allows.
    places = ("opt/lean/bin/lean", "lean/bin/lean", "bin/lean")
    folders = os.pathsep.join(str(in_environment(path).parent) for path in places)
    return shutil.which("lean", path=folders) or _lean_on_path()


def _lean_on_path() -> str | None:
    """Return the user's own Lean only if it is of our series. Any other is for other work, and is no fault."""
    with suppress(ToolchainError):
        if (program := shutil.which("lean")) and execute(program, "--short-version").startswith(f"{SERIES}."):
            return program
    return None
