"""The commands and their flags."""

from argparse import ArgumentParser, BooleanOptionalAction
from importlib.metadata import version
from typing import NoReturn

from evalkit.dafny.strip import LEVELS
from evalkit.grading.languages import LANGUAGES
from evalkit.models.endpoint import scrub

MODELS = (
    "oracle, none, search, anthropic:M, openai:M, deepseek:M, vllm:M@URL, openai:M@URL, command:CMD, "
    "python:MODULE:FUNCTION, "
    """or JSON such as '{"model": "openai:M", "label": "cold", "temperature": 0}'"""
)


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {scrub(message)}. See `{self.prog} --help`.\n")


def parser() -> Parser:
    top = Parser(
        prog="evalkit",
        description="Measure whether language models can write code, contracts and proofs that a verifier accepts.",
    )
    top.add_argument("--version", action="version", version=f"evalkit {version('evalkit')}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        added.set_defaults(refuse=added.error)
        added.add_argument("--no-sandbox", action="store_true", help="run models' text with all your rights")
        return added

    run = command(
        "run",
        "ask models for replies to a suite's tasks, and grade; exit 1 if samples are left; run it again to resume",
    )
    _add_posing_flags(run, suite=True, comments=True)
    run.add_argument("--models", nargs="+", metavar="M", help=MODELS)
    run.add_argument(
        "--prompts", nargs="+", metavar="P", help="base (default), fewshot, other built-in names, or files"
    )
    run.add_argument(
        "--problems", nargs="+", metavar="T", help="the tasks to pose, or all (default: the run's, or all)"
    )
    _add_subset_flags(run)
    run.add_argument("--k", type=int, metavar="N", help="samples for each task, model and prompt (default: 1)")
    run.add_argument("--turns", type=int, metavar="N", help="the most turns of repair, the first included (default: 1)")
    run.add_argument("--feedback", metavar="FILE", help="a template for the message of a repair turn")
    run.add_argument("--strict", action="store_true", default=None, help="repair until the code is unchanged too")
    run.add_argument("--prover", metavar="M", help="a model that tries a contract's relations that are left open")
    run.add_argument("--replace", nargs="+", metavar="NAME", help="changed tasks, prompts or models to ask again")
    _add_model_flags(run)
    _add_grading_flags(run, out=True)

    study = command("study", "run a study file's grids and analyses through papermill; run it again to resume")
    study.add_argument("file", metavar="FILE")
    study.add_argument("--dry-run", action="store_true", help="show the calls still to make and their worst-case cost")
    study.add_argument("--key-free", action="store_true", help="run the file's variant that needs no key")
    study.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="parameters for every grid, in YAML")
    study.add_argument("--replace", nargs="+", default=[], metavar="NAME", help="changed tasks, prompts or models")
    study.add_argument("--pay-again", action="store_true", help="draw afresh what is stored under a name now unlisted")
    study.add_argument("--out", metavar="DIR", help="default: the file's")

    rescore = command("rescore", "grade replies that already exist")
    rescore.add_argument("replies", metavar="REPLIES", help="a run, a file of replies, or a folder of programs")
    _add_posing_flags(rescore, suite=True)
    rescore.add_argument("--defective", action="store_true", help="take in the programs for tasks marked so")
    _add_grading_flags(rescore, out=True)

    report = command("report", "print pass rates with their intervals, and counts by category")
    report.add_argument("folders", nargs="+", metavar="DIR")
    report.add_argument("--by", nargs="+", default=["model", "prompt"], metavar="COLUMN", help="default: model prompt")
    report.add_argument(
        "--skip", nargs="+", default=[], metavar="TASK", help="tasks to leave out: names, or free, unsolvable or false"
    )
    report.add_argument("--floor", action="store_true", help="label each task by the weakest solver that passes it")
    report.add_argument("--references", action="store_true", help="verify the references of the unsolved tasks")
    report.add_argument(
        "--html", metavar="FILE", help="also write one page, with figures and samples, that needs no install"
    )

    show = command("show", "print a sample's prompt, reply and diagnostics")
    show.add_argument("folder", metavar="RUN")
    show.add_argument("task", metavar="TASK")
    show.add_argument("--model", nargs="+", default=[], metavar="M", help="labels (default: one sample of each)")
    show.add_argument("--prompt", metavar="P", help="default: the first")
    show.add_argument("--sample", type=int, metavar="N", help="default: the first")

    check = command("check", "grade one reply; exit 0 for a pass and 1 for a fail")
    forms = ", ".join(f"a {language.task_form}" for language in LANGUAGES.values())
    check.add_argument("task", metavar="TASK", help=f"{forms}, or with --suite a task's name")
    check.add_argument("reply", metavar="REPLY", help="a file that holds the reply")
    check.add_argument("--strict", action="store_true", help="fail a reply that changes the code")
    _add_posing_flags(check, suite=True)
    _add_grading_flags(check)

    serve = command("serve", "serve verdicts and rewards over HTTP")
    _add_task_flags(serve)
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs EVALKIT_TOKEN (default: 127.0.0.1)")
    serve.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes a free one")
    _add_grading_flags(serve)

    export = command("export", "write a suite's prompts, or runs' distinct verified replies, as chats in JSON Lines")
    export.add_argument("folders", nargs="*", metavar="DIR", help="run folders, in place of --suite")
    _add_task_flags(export)
    export.add_argument("--out", required=True, metavar="FILE", help="a new file")
    _add_grading_flags(export)

    strip = command("strip", "print a file as it would be posed")
    strip.add_argument("file", metavar="FILE")
    _add_posing_flags(strip, comments=True)

    generate = command("generate", "write a suite of fresh tasks, each with a verified reference")
    generate.add_argument("--family", required=True, metavar="F", help="fold, basis, modular, adjoint or rewrite")
    generate.add_argument("--level", type=int, required=True, metavar="K", help="from 1 to 32, or to 16 for fold")
    generate.add_argument("--n", type=int, required=True, metavar="N", help="how many tasks")
    generate.add_argument("--seed", type=int, metavar="S", help="default: 0")
    generate.add_argument("--out", required=True, metavar="DIR", help="the new suite's folder")
    _add_workers_flag(generate)

    twins = command("twins", "write a suite of the same tasks in other words, to measure contamination")
    twins.add_argument("--suite", required=True, metavar="S")
    twins.add_argument("--problems", nargs="+", metavar="T", help="default: all")
    twins.add_argument("--seed", type=int, metavar="S", help="default: 0")
    twins.add_argument("--out", required=True, metavar="DIR", help="the new suite's folder")
    _add_workers_flag(twins)

    promote = command("promote", "make a run's strict passes the references of tasks that have none")
    promote.add_argument("folder", metavar="DIR", help="the run folder")
    promote.add_argument("--suite", required=True, metavar="S", help="the suite's folder")
    _add_grading_flags(promote)

    audit = command("audit", "find what is wrong with a suite's tasks; exit 1 for a finding that it does not expect")
    audit.add_argument("--suite", required=True, metavar="S")
    audit.add_argument("--problems", nargs="+", metavar="T", help="default: all")
    _add_language_flag(audit)
    _add_subset_flags(audit)
    _add_grading_flags(audit)

    init = command("init", "lay out a study: notebooks, a parameter file and an example task")
    init.add_argument("folder", metavar="DIR")

    command("calibrate", "check that a probe for each category gets that category")
    selftest = command("selftest", "check that references pass, and that stripped tasks and controls fail")
    _add_posing_flags(selftest, suite=True)
    _add_grading_flags(selftest)
    command("guardtest", "check that known cheats fail and honest replies pass")
    command("setup", "install Dafny into this environment, and build what evalkit adds to each language")
    command("doctor", "compare the tools here with versions.lock")
    return top


def _add_posing_flags(command: ArgumentParser, *, suite: bool = False, comments: bool = False) -> None:
    if suite:
        command.add_argument(
            "--suite", metavar="S", help="a built-in name, a folder or table of tasks, or a benchmark's checkout"
        )
        _add_language_flag(command)
    command.add_argument(
        "--job", metavar="J", help="what the model writes: proof (default), code, spec, or several, as in code+proof"
    )
    command.add_argument("--strip", metavar="LEVEL", help=f"{', '.join(LEVELS)} (default: the suite's, or hints)")
    if comments:
        command.add_argument("--comments", action="store_true", help="keep the comments, which can give proofs away")


def _add_task_flags(command: ArgumentParser) -> None:
    _add_posing_flags(command, suite=True, comments=True)
    command.add_argument("--problems", nargs="+", metavar="T", help="default: all")
    _add_subset_flags(command)
    command.add_argument("--prompt", default="base", metavar="P", help="a built-in name or a file (default: base)")


def _add_language_flag(command: ArgumentParser) -> None:
    command.add_argument("--language", choices=list(LANGUAGES), help="for a suite that has both")


def _add_subset_flags(command: ArgumentParser) -> None:
    command.add_argument("--subsets", nargs="+", metavar="NAME", help="a benchmark's sources or splits, or sub-folders")
    command.add_argument("--defective", action="store_true", help="take in the tasks that a benchmark marks so")


def _add_model_flags(command: ArgumentParser) -> None:
    add = command.add_argument_group(
        "settings for every provider's model; one that is not given is not sent"
    ).add_argument
    add("--thinking", action=BooleanOptionalAction, help="turn reasoning on or off")
    add("--effort", metavar="LEVEL", help="such as low, medium or high")
    add("--max-tokens", type=int, metavar="N", help="the limit of a reply, with its reasoning (anthropic: 64000)")
    add("--temperature", type=float, metavar="T")
    add("--top-p", type=float, metavar="P")
    add("--seed", type=int, metavar="S", help="sample n is sent S + n")
    add("--system", metavar="TEXT", help="a system prompt")
    add("--extra-body", metavar="JSON", help="more fields for the body of each request")
    add("--stream", action=BooleanOptionalAction, help="get each reply as a stream (default), or whole")
    add("--deadline", type=float, metavar="SECONDS", help="for one attempt at a call (default: 3600)")
    add("--key-variable", metavar="NAME", help="the environment variable with the key for a model's own address")
    add("--batch", action=BooleanOptionalAction, help="use Anthropic's Message Batches, at half price")
    add("--prices", type=float, nargs=2, metavar=("IN", "OUT"), help="for a million input and output tokens")
    add("--cached-input-price", type=float, metavar="P", help="for a million input tokens read from the cache")
    add = command.add_argument_group("agents").add_argument
    add("--agent", action="store_true", default=None, help="give each provider's model the verifier as a tool")
    add("--max-steps", type=int, metavar="N", help="the calls to the model for one sample (default: 20)")
    add("--max-total-tokens", type=int, metavar="N", help="no step starts once a sample has used this many")
    add("--max-cost", type=float, metavar="AMOUNT", help="no step starts once a sample has cost this much")
    add("--time-limit", type=float, metavar="SECONDS", help="for a command, on one task (default: 1800)")
    add("--readable", nargs="+", metavar="PATH", help="what else a command may read")
    add("--writable", nargs="+", metavar="PATH", help="where else a command may write")
    add = command.add_argument_group("calls").add_argument
    add("--dry-run", action="store_true", help="show the calls still to make, a prompt and the worst-case cost")
    add("--budget", type=float, metavar="AMOUNT", help="the most that the folder may cost")
    add("--concurrency", type=int, metavar="N", help="calls to models at once (default: 8)")
    add("--retries", type=int, metavar="N", help="further attempts at a call that fails (default: 5)")


def _add_workers_flag(command: ArgumentParser) -> None:
    command.add_argument("--workers", type=int, metavar="N", help="verifier processes (default: one for each core)")


def _add_grading_flags(command: ArgumentParser, *, out: bool = False) -> None:
    command.add_argument("--rlimit", type=int, metavar="N", help="Z3's resource limit for a batch (default: 10000000)")
    command.add_argument("--wall", type=float, metavar="SECONDS", help="processor time for each step (default: 120)")
    _add_workers_flag(command)
    command.add_argument("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")
    command.add_argument("--lake", metavar="DIR", help="a built Lake project whose libraries Lean may import")
    if out:
        command.add_argument("--out", required=True, metavar="DIR", help="the run folder")
