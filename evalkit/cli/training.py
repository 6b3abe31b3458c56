"""The commands for training: `serve` and `export`."""

from argparse import Namespace

from evalkit import jobs
from evalkit.errors import InputError, counted
from evalkit.grading.grader import Grader
from evalkit.grid.training import prompt_rows, verified_rows, write_json_lines
from evalkit.suites import load_suite
from evalkit.task import Task

CHOOSING = ("problems", "job", "strip", "comments", "language", "subsets", "defective")


def serve(options: Namespace, grader: Grader) -> None:
    from evalkit.grading import server  # noqa: PLC0415

    token, tasks = server.token_for(options.host), _tasks(options, grader)
    for task in list(tasks.values())[:1]:
        grader.require_sandbox(task.language, task.job)
    has_prompts = not any(jobs.is_combined(task.job) for task in tasks.values())
    listing = prompt_rows(tasks.values(), options.prompt) if has_prompts else [{"task": name} for name in tasks]

    def announce(url: str) -> None:
        print(f"Serving {counted(len(tasks), 'task')} at {url}", flush=True)

    server.serve(server.Service(grader, tasks, listing, token), options.host, options.port, announce)


def export(options: Namespace, grader: Grader) -> None:
    if bool(options.folders) == bool(options.suite):
        raise InputError("give run folders for their verified replies, or --suite for its prompts, and not both.")
    rows = (
        verified_rows(options.folders)
        if options.folders
        else prompt_rows(_tasks(options, grader).values(), options.prompt)
    )
    print(f"{options.out} has {counted(write_json_lines(rows, options.out), 'row')}.")


def _tasks(options: Namespace, grader: Grader) -> dict[str, Task]:
    given = {name: value for name in CHOOSING if (value := getattr(options, name)) is not None}
    return load_suite(options.suite, grader=grader, **given) if options.suite else {}
