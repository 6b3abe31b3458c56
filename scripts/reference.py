"""Write docs/reference.md from the signatures and docstrings of the names that docs/api.md lists."""

import inspect
import re
from collections.abc import Iterator
from enum import EnumType
from importlib import import_module

from scripts.execute import ROOT

PAGE = ROOT / "docs/reference.md"
OPENING = """# Python reference

The arguments of each [public name](api.md). `make notebooks` writes this page from the docstrings.
"""
SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):$")


def reference() -> str:
    rows = re.findall(r"^\| `(evalkit[\w.]*)` \|(.*?)\|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    things: dict[int, tuple[str, object]] = {}
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            thing = getattr(import_module(module), name)
            things.setdefault(id(thing), (f"{module}.{name}", thing))
    return "\n".join([OPENING, *(entry for name, thing in things.values() for entry in _entries(name, thing))])


def _entries(name: str, thing: object) -> Iterator[str]:
    """Yield the entry of a function, or those of a class and of its methods that explain their arguments."""
    if not callable(thing) or isinstance(thing, EnumType) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return
    yield f"### `{name}({_arguments(thing)})`\n\n{_as_markdown(inspect.getdoc(thing) or '')}\n"
    if inspect.isclass(thing):
        for method, function in sorted(vars(thing).items()):
            if inspect.isfunction(function) and not method.startswith("_") and "Args:" in (function.__doc__ or ""):
                yield from _entries(f"{thing.__name__}.{method}", function)


def _arguments(thing: object) -> str:
    assert callable(thing)
    signature = inspect.signature(thing)
    plain = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return str(signature.replace(parameters=plain, return_annotation=signature.empty))[1:-1].replace("<factory>", "...")


def _as_markdown(docstring: str) -> str:
    """Make a list of each section of named items, and a paragraph of any other."""
    lines: list[str] = []
    section = ""
    for line in docstring.split("\n"):
        if heading := SECTION.match(line):
            section = heading[1]
            lines += [] if section in ("Args", "Attributes") else [f"{section}:", ""]
        elif section and (item := re.match(r"    (\*{0,2}\w+(?:, \w+)*): (.*)", line)):
            lines.append(f"- `{item[1]}`: {item[2]}")
        elif section and line.startswith(" " * 8):
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line.strip() if section else line)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
