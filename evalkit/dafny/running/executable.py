"""Compile a method, or its contract, and run it in the sandbox. Nothing that runs there is told what is expected."""

import json
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from evalkit.dafny import host, outline, strip
from evalkit.dafny.gate import RESERVED
from evalkit.dafny.outline import Method
from evalkit.dafny.running import scales, values
from evalkit.dafny.running.showing import Notation
from evalkit.dafny.running.values import Json, State
from evalkit.dafny.syntax import FUNCTIONS, Node, Tree
from evalkit.dafny.workbench import Workbench
from evalkit.errors import ToolLostError
from evalkit.jobs.relations import Truth
from evalkit.workers.sandbox import Sandbox

HARNESS = Path(__file__).with_name("harness")
CPU_SECONDS = 60
LARGE_INPUT_STEPS = 60_000
MAX_SMALL, MAX_SMALL_SIZE = 42, 200
UNFINISHED = "Unfinished"
# What the compiler writes in place of a declaration that has no body.
LEFT_OUT = re.compile(r"^ */\* Compilation error: .*\*/$", re.MULTILINE)

# The harness replaces each of these. Between `then` and `now`, the heap is as it was on entry.
HOOKS = f"""
predicate {RESERVED}then() {{ true }}
function {RESERVED}now<T>(then': bool, value: T): T {{ value }}
predicate {RESERVED}fresh<T>(objects: T) {{ true }}
predicate {RESERVED}unchanged<T>(objects: T, field': string) {{ true }}
predicate {RESERVED}frame<T>(objects: T, field': string) {{ true }}
predicate {RESERVED}reach(branch: int) {{ true }}
predicate {RESERVED}mutant(number: int) {{ false }}
"""


class UnrunnableError(Exception):
    """Nothing can be learnt by running this program, on any machine. The argument says why."""


class Limit(NamedTuple):
    """The steps that a call on one input may take."""

    steps: int
    is_large: bool = False
    """Honest code may need more, so to run out of them is no fault."""


class Outcomes(NamedTuple):
    results: list[State | str]
    """For each input that was run, its outcome or the name of its fault."""
    spent: list[int]
    constants: list[int]
    """If it was watched: the numbers that it computed and compared with, whatever the input."""


class Executable(NamedTuple):
    """A program that Dafny compiled to Python."""

    sandboxed: bool
    program: dict[str, Any]
    """What the harness loads: the Python `files`, the `named` shapes, and the `samples` for quantifiers."""
    members: dict[str, Json]
    """By its name in Dafny, each member that can be called: its `owner`, `name`, `inputs` and `outputs`."""
    chooses: bool
    """A ghost function in it makes an arbitrary choice, so a value that it computes is one of several."""

    def notation(self, target: str) -> Notation:
        return Notation(self.members[target]["inputs"], self.members[target]["outputs"], self.program["named"])

    def ask(
        self, operation: str, calls: Iterable[Mapping[str, Any]], *, watch: bool = False
    ) -> tuple[list[Json], list[int]]:
        """Run the harness's `run` or `judge` on each of `calls` in one sandbox. Return answers, and any constants."""
        python = Path(sys.executable).resolve()
        environment = {"PYTHONHASHSEED": "0", "PYTHONPATH": str(HARNESS.parent)}
        # The rest of Python's environment may hold the built-in suites, and keys.
        standard = Path(sysconfig.get_path("stdlib", vars={"installed_base": sys.base_prefix}))
        readable = [python, standard, *standard.parent.glob("libpython3*"), HARNESS.parent]
        sandbox = Sandbox(readable, environment, self.sandboxed, hidden=[standard / "site-packages"])
        request = json.dumps([self.program, operation, list(calls), watch])
        finished = sandbox.run([python, "-BPS", "-m", HARNESS.name], request, cpu_seconds=CPU_SECONDS)
        if finished.out_of_time:
            raise UnrunnableError(f"the compiled program does not finish in {CPU_SECONDS} s of processor time")
        if finished.status:
            raise ToolLostError(f"the compiled program {finished.ending}")
        answers = json.loads(finished.output)
        if isinstance(answers, str):
            raise UnrunnableError(f"the compiled program did not run to its end: {answers}")
        return answers[0], answers[1]

    def run(self, target: str, cases: Sequence[tuple[State, Limit]], patience: int, *, watch: bool = False) -> Outcomes:
        """Run a method on each input, until there have been `patience` faults."""
        call = {"method": self.members[target], "cases": cases, "mutant": -1, "patience": patience}
        (answer,), constants = self.ask("run", [call], watch=watch)
        return Outcomes(answer["results"], answer["spent"], constants)


@lru_cache(maxsize=32)
def compile_program(bench: Workbench, text: str, *names: str) -> Executable:
    """Compile a text so that the members in `names` can be called. Raise a SourceError if it does not compile."""
    program = bench.program(text)
    files, rows, named, samples, chooses = program.translate(names)
    files = [(name, LEFT_OUT.sub("", code)) for name, code in files]
    named = dict(named)
    mentioned = values.find_literals(program.tree.words)
    samples = [[name, shape, values.sample(shape, named, mentioned), doubts] for name, shape, doubts in samples]
    members = {
        dafny_name: {"owner": owner, "name": name, "inputs": inputs, "outputs": outputs}
        for dafny_name, owner, name, inputs, outputs in rows
    }
    return Executable(bench.sandbox, {"files": files, "named": named, "samples": samples}, members, chooses)


def render_with_hooks(tree: Tree, reworded: Mapping[int, str], removed: Iterable[int] = ()) -> str:
    """Return the reworded program, with HOOKS declared at the top level and in each module."""
    modules = [node for node in outline.by_name(tree).values() if node.kind == "Module" and "refines" not in node.own]
    closings = {module.last: HOOKS + "}" for module in modules}
    return strip.render(tree, {*removed}, comments=False, reworded={**reworded, **closings}) + HOOKS


class Evaluation(NamedTuple):
    """What a contract says of one input and of each of its outcomes. None is for what could not be evaluated."""

    pre: Truth | None
    posts: list[Truth | None]
    is_slow: bool
    """Some of it ran out of steps."""


class Contract(NamedTuple):
    """The contract of one method, with a compiled predicate for each clause."""

    executable: Executable
    target: str
    clauses: dict[str, list[Json]]

    def judge(self, cases: Iterable[tuple[State, Sequence[State]]], steps: int) -> list[Evaluation]:
        """Return whether each input is allowed, and whether each of its outcomes is right."""
        return self.judge_and_watch(cases, steps, watch=False)[0]

    def judge_and_watch(
        self, cases: Iterable[tuple[State, Sequence[State]]], steps: int, *, watch: bool
    ) -> tuple[list[Evaluation], list[int]]:
        """Return what `judge` does and, if asked, the numbers that the contract computes and compares with."""
        limits = {False: Limit(steps), True: Limit(min(steps, LARGE_INPUT_STEPS), is_large=True)}
        if not (asked := [(before, limits[is_large_for_contracts(before)], outcomes) for before, outcomes in cases]):
            return [], []
        contract = self.clauses | {"chooses": self.executable.chooses}
        call = {"method": self.executable.members[self.target], "contract": contract, "cases": asked}
        (answers,), constants = self.executable.ask("judge", [call], watch=watch)
        return [
            Evaluation(pre and Truth(*pre), [one and Truth(*one) for one in posts], is_slow)
            for pre, posts, is_slow in answers
        ], constants


def is_large_for_contracts(before: State) -> bool:
    """Return whether an honest contract may run out of steps on an input, or need a witness that is not tried."""
    return scales.magnitude(before) > MAX_SMALL or scales.size(before) > MAX_SMALL_SIZE


@lru_cache(maxsize=32)
def compile_contract(bench: Workbench, text: str, target: str) -> Contract:
    """Compile each clause of a method's contract as a predicate. Raise UnrunnableError if that cannot be done."""
    tree = bench.tree(text)
    method = Method(tree, target)
    reworded = _reword_two_state(tree)
    formals = {"requires": method.inputs, "modifies": method.inputs, "ensures": method.inputs | method.outputs}
    generic = outline.in_angle_brackets(f"{name}(!new)" for name, *_ in method.type_parameters)
    conditions = {
        keyword: [_reworded_source(tree, clause.children[-1], reworded) for clause in method.node.clauses(keyword)]
        for keyword in ("requires", "ensures")
    }
    frames = [frame for frame in method.frames() if tree.tokens(frame) != ["{", "}"]]
    conditions["modifies"] = [_hook_call("frame", tree, frame, reworded) for frame in frames]
    names = {keyword: [f"{RESERVED}{keyword}{at}" for at in range(len(texts))] for keyword, texts in conditions.items()}
    predicates = "".join(
        f"\n{method.static}ghost predicate {name}{generic}({outline.format_formals(formals[keyword])})"
        f" {{ {condition} }}"
        for keyword in conditions
        for name, condition in zip(names[keyword], conditions[keyword], strict=True)
    )
    words = _only_in_functions(tree, reworded) | outline.text_after(tree, {method.node.last: predicates})
    scope = target.removesuffix(method.node.name)
    wanted = [target, *(scope + name for group in names.values() for name in group)]
    try:
        executable = compile_program(bench, render_with_hooks(tree, words), *wanted)
    except host.SourceError as error:
        why = "".join(f": {message}" for message, _ in error.messages[:1])
        raise UnrunnableError(f"the contract of `{target}` cannot be compiled{why}") from None
    _require_values(executable, target)
    members = {keyword: [executable.members[scope + name] for name in group] for keyword, group in names.items()}
    return Contract(executable, target, members)


def _require_values(executable: Executable, target: str) -> None:
    """Raise UnrunnableError unless the target is compiled and values can be made for all its formals."""
    if target not in executable.members:
        raise UnrunnableError(f"`{target}` is not compiled")
    for role, impossible in (("inputs", {None}), ("outputs", {None, "function"})):
        for name, shape in executable.members[target][role]:
            if not impossible.isdisjoint(values.kinds_in(shape, executable.program["named"])):
                raise UnrunnableError(f"no values can be made for `{name}` of `{target}`")


def _reword_two_state(tree: Tree) -> dict[int, str]:
    """Return a rewording of all that speaks of two states, such as `old` and `fresh`, in terms of the hooks."""
    words: dict[int, str] = {}
    for node in reversed(list(tree.root.walk())):
        if node.kind == "OldExpr" and "@" not in node.own:
            words |= {node.first: f"{RESERVED}now", node.first + 1: f"({RESERVED}then(), "}
        elif node.kind == "FreshExpr" and "@" not in node.own:
            words[node.first] = f"{RESERVED}fresh"
        elif node.kind == "UnchangedExpr" and "@" not in node.own:
            whole = " && ".join(_hook_call("unchanged", tree, frame, words) for frame in node.children)
            words |= dict.fromkeys(outline.token_set([node]), "") | {node.first: f"({whole})"}
        elif node.kind in FUNCTIONS and "twostate" in node.own:
            words |= {at: "" for at in range(node.first, node.name_at) if tree.words[at] == "ghost"}
            words[tree.words.index("twostate", node.first)] = "ghost"
            words |= {formal.first: "" for formal in node.parts("Ins") if "new" in formal.own}
    return words


def _only_in_functions(tree: Tree, reworded: Mapping[int, str]) -> dict[int, str]:
    """Return the part of a rewording that lies inside functions."""
    inside = outline.token_set(node for node in outline.by_name(tree).values() if node.kind in FUNCTIONS)
    return {token: word for token, word in reworded.items() if token in inside}


def _reworded_source(tree: Tree, node: Node, words: Mapping[int, str]) -> str:
    """Return a node's text under a rewording. Tokens that touch stay so: `>>` is two of them."""
    spaced = (" " if tree.starts[at] > tree.after(at - 1) else "" for at in range(node.first, node.last + 1))
    return "".join(space + words.get(at, tree.words[at]) for at, space in enumerate(spaced, node.first))


def _hook_call(hook: str, tree: Tree, frame: Node, words: Mapping[int, str]) -> str:
    """Return the call of a hook on the objects and the field of a frame expression."""
    field = frame.own[-1] if "`" in frame.own else ""
    objects = "this" if tree.words[frame.first] == "`" else _reworded_source(tree, frame.children[0], words)
    return f'{RESERVED}{hook}({objects}, "{field}")'
