"""The text that `evalkit show` prints: the prompt, the reply and the verdict of one sample of each model."""

from collections.abc import Iterator, Sequence
from textwrap import indent

import pandas as pd

from evalkit.cli.verdict_text import verdict_lines
from evalkit.errors import InputError, counted, suggest
from evalkit.explorer.sample import SamplePages, Step, Turn
from evalkit.files import PathLike
from evalkit.store.rows import Key
from evalkit.store.runs import Run

SAMPLE = ["task", "model", "prompt", "sample"]


def show(folder: PathLike, task: str, models: Sequence[str], prompt: str | None, sample: int | None) -> str:
    run = Run(folder)
    rows = run.verdicts()
    if rows.empty:
        raise InputError(f"there are no verdicts in {run.folder} yet.")
    choices: list[Sequence[object]] = [[task], models, [prompt], [sample]]
    for column, wanted in zip(SAMPLE, choices, strict=True):
        rows = _having(rows, column, [str(value) for value in wanted if value is not None])
    samples = rows.sort_values(["prompt", "sample", "turn"]).drop_duplicates(SAMPLE)
    first, pages, lines = samples.drop_duplicates("model"), SamplePages(run), []
    for key in (Key(*row) for row in first[[*SAMPLE, "turn"]].itertuples(index=False)):
        lines.append(f"=== {key.task}, model {key.model}, prompt {key.prompt}, sample {key.sample}")
        turns = pages.turns(key)
        lines += [line for turn in turns for line in _turn_lines(turn, is_numbered=len(turns) > 1)]
    if others := len(samples) - len(first):
        lines.append(
            f"There {'is' if others == 1 else 'are'} {counted(others, 'more sample')}: use --prompt and --sample."
        )
    return "\n\n".join(lines)


def _having(rows: pd.DataFrame, column: str, wanted: list[str]) -> pd.DataFrame:
    known = rows[column].astype(str)
    for name in wanted:
        if name not in set(known):
            raise InputError(f'no {column} "{name}" has a verdict here. {suggest(name, known.unique())}')
    return rows[known.isin(wanted)] if wanted else rows


def _turn_lines(turn: Turn, *, is_numbered: bool) -> Iterator[str]:
    for stage, step in turn.steps.items():
        place = [f"turn {turn.number}"] * is_numbered + [f"stage {stage}"] * bool(stage)
        for heading, text in _parts(step):
            # Indented, so that nothing in a reply can pass for a heading.
            yield f"--- {', '.join([heading, *place])}\n{indent(text.strip(), '    ', lambda _: True)}"


def _parts(step: Step) -> Iterator[tuple[str, str]]:
    for message in step.messages:
        role = message["role"] if message["role"] != "user" else "Feedback" if step.is_repair else "Prompt"
        yield str(role).capitalize(), str(message["content"])
    yield from (("Step", f"{heading}:\n{text}") for heading, text in step.transcript)
    if step.reply:
        if reasoning := step.reply.get("reasoning"):
            yield "Reasoning", reasoning
        yield "Reply", step.reply["text"]
    if step.verdict:
        yield "Verdict", "\n".join(verdict_lines(step.verdict))
