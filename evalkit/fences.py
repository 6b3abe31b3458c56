"""Split a reply into its code blocks, however carelessly they are fenced."""

import re
from typing import NamedTuple

# An opening fence may follow prose or a list marker on its line. Inline code has its closing fence there too.
OPENING = re.compile(r"(?P<fence>(?<!`)`{3,}|(?<!~)~{3,})[ \t]*[\w+#.{}=\"/:-]{0,40}(?: [\w.=\"/-]{1,80})?[ \t]*$")


class Block(NamedTuple):
    text: str
    line: int
    """The line of the reply on which it starts, from 1."""
    fenced: bool = True


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def answer(reply: str) -> Block:
    """What follows the reasoning. Some servers send only the closing tag; with only the opening one, nothing does."""
    reasoning, tag, rest = reply.rpartition("</think>")
    if not tag and rest.lstrip().startswith("<think>"):
        rest = ""
    return Block(rest, reasoning.count("\n") + 1, fenced=False)


def blocks(reply: str) -> list[Block]:
    """The fenced blocks of the answer, in order. One left open ends at the next opening fence or with the reply."""
    text, first_line, _ = answer(reply)
    found: list[Block] = []
    fence, start, lines = "", 0, list[str]()
    quoted = False
    for number, whole in enumerate(text.split("\n"), first_line):
        quoted = quoted if fence else whole.lstrip().startswith(">")
        line = whole.lstrip().removeprefix(">") if quoted else whole
        bare = line.strip()
        if fence and (bare.startswith(fence) or bare.endswith(fence)):
            before = "" if bare.startswith(fence) else line.rstrip().rstrip(fence[0])
            found.append(Block("\n".join([*lines, before]), start))
            reopens = not before and bare.lstrip(fence[0]).isalnum()
            fence, start, lines = fence if reopens else "", number + 1, []
        elif fence:
            lines.append(line)
        elif opening := OPENING.search(line[-200:]):
            if line.count(opening["fence"]) % 2:
                fence, start, lines = opening["fence"], number + 1, []
    return [*found, Block("\n".join(lines), start)] if fence else found
