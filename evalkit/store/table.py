"""The verdicts of a run folder as one tidy table."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evalkit import jobs
from evalkit.errors import InputError
from evalkit.models.model import takes_one_turn
from evalkit.models.prices import cost, total_of
from evalkit.store import reading
from evalkit.store.resume import MEANING
from evalkit.store.rows import Header, Key, Parameters, VerdictRow, ends_repair, is_strict, key_of, sample_of, turn_of
from evalkit.task import Task, digest, natural
from evalkit.verdict import RELATIONS, Category, is_truncated

COLUMNS = {
    **dict.fromkeys(("run", "suite", "job", "strip", "task", "task_hash", "tier", "family", "model", "prompt"), "str"),
    **dict.fromkeys(("sample", "turn"), "int64"),
    "category": "str",
    **dict.fromkeys(("passed", "strict"), "bool"),
    "body_changed": "boolean",
    **dict.fromkeys(("spec_changed", "task_assumes"), "bool"),
    "resource_count": "int64",
    **dict.fromkeys(("backstop", "stop_reason"), "str"),
    **dict.fromkeys(("input_tokens", "output_tokens"), "Int64"),
    "cost": "Float64",
    "steps": "int64",
    "turns": "Int64",
    **dict.fromkeys(("cut_off", "unfinished"), "bool"),
    "evalkit": "str",
}
OCCASIONAL: dict[str, str | bool] = {
    "subset": "",
    "task_has_holes": False,
    "axioms": "",
    "missing_library": "",
    "library_unstated": False,
    "outgrown": False,
    "is_agent": False,
}
"""The columns that a table has only if some row has another value than these."""


def verdict_table(folder: Path, header: Header, tasks: dict[str, Task]) -> pd.DataFrame:
    """Return one row for each sample and turn."""
    parameters = header["parameters"]
    about = {name: _about_task(task) | {"run": str(folder)} for name, task in tasks.items()}
    proving = _costs_of_prover(folder, parameters)
    columns = COLUMNS | _job_columns(parameters["job"])
    if any(model.get("seed") is not None for model in parameters.get("models", {}).values()):
        columns["seed"] = "Int64"
    names = [*columns, *OCCASIONAL]
    rows: dict[Key, list[Any]] = {}
    for row in reading.read_verdicts(folder):
        if row["task"] not in about:
            raise InputError(f'{folder / "tasks.jsonl"} lacks the task "{row["task"]}", which has verdicts.')
        whole = {**OCCASIONAL, "evalkit": header.get("evalkit"), **row, **about[row["task"]]}
        whole |= _worked_out(row, parameters, proving.get(key_of(row), []))
        rows[key_of(row)] = [_as_cell(whole.get(name)) for name in names]
    rank = {name: at for at, name in enumerate(sorted(about, key=natural))}
    order = sorted(rows, key=lambda key: (rank[key.task], key))
    table = pd.DataFrame([rows[key] for key in order], columns=names).astype(columns)
    last_turns = {sample_of(key): key for key in order}
    table["unfinished"] &= pd.Series([last_turns[sample_of(key)] == key for key in order], dtype=bool)
    # A sample that got no reply has no steps to show that its model is an agent.
    agents = [label for label, model in parameters.get("models", {}).items() if model.get("agent")]
    table["is_agent"] = table["model"].isin([*agents, *table.loc[table["is_agent"].astype(bool), "model"].unique()])
    return table.drop(columns=[name for name, empty in OCCASIONAL.items() if table[name].eq(empty).all()])


def with_variants(table: pd.DataFrame, parameters: Mapping[str, Parameters]) -> pd.DataFrame:
    """Add the column `variant` if runs mean different things by the same labels. `parameters` has each run's own."""
    labels = table[["run", "model", "prompt"]].drop_duplicates()
    labels["variant"] = [_variant(parameters.get(run, {}), model, prompt) for run, model, prompt in labels.to_numpy()]
    is_needed = (labels.groupby(["model", "prompt"])["variant"].nunique() > 1).any()
    return table.merge(labels, how="left") if is_needed else table


def _variant(parameters: Parameters, model: str, prompt: str) -> str:
    """Return a hash of what a first reply is drawn from and graded by. Another seed only draws again."""
    about = parameters.get("models", {}).get(model, {})
    settings = [about.get(name) for name in MEANING if name != "seed"]
    code = about.get("code") if about.get("model") else None
    return digest(settings, code, parameters.get("prompts", {}).get(prompt), parameters.get("rlimit"))[:8]


def _as_cell(value: object) -> object:
    """A column of text cannot hold the lone surrogates that a server or a file name may."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def _about_task(task: Task) -> dict[str, Any]:
    labels = {"tier": task.tier, "family": task.family, "subset": task.subset}
    return labels | {"task_assumes": bool(task.assumptions), "task_has_holes": bool(task.holes)}


def _worked_out(row: VerdictRow, parameters: Parameters, proving: list[float | None]) -> dict[str, Any]:
    """Return the columns that a line of verdicts.jsonl does not hold as they are. `proving` is what its prover cost."""
    model = parameters.get("models", {}).get(row["model"], {})
    turns = 1 if takes_one_turn(model) else parameters.get("turns")
    return {
        "strict": is_strict(row),
        "vacuous": "vacuous" in row,
        "axioms": ", ".join(map(str, row.get("axioms", ()))),
        "cost": total_of([cost(model, row), *proving]),
        "steps": row.get("steps", 0 if row["category"] == Category.GENERATION_ERROR and "is_agent" not in row else 1),
        "turns": turns,
        "seed": None if model.get("seed") is None else model["seed"] + row["sample"],
        "cut_off": is_truncated(row.get("stop_reason")),
        "unfinished": row["turn"] + 1 < (turns or 0) and not ends_repair(row, strict=parameters.get("strict", False)),
    } | {f"{part}_category": stage["category"] for part, stage in row.get("stages", {}).items()}


def _costs_of_prover(folder: Path, parameters: Parameters) -> dict[Key, list[float | None]]:
    """Return the cost of each reply of the run's prover, by the turn that it served."""
    costs = defaultdict[Key, list[float | None]](list)
    for reply in reading.read_replies(folder) if "prover" in parameters else ():
        if "prover" in reply:
            costs[turn_of(reply)].append(cost(parameters["prover"].get(reply["prover"], {}), reply))
    return costs


def _job_columns(job: str) -> dict[str, str]:
    parts = jobs.parts(job)
    columns = dict.fromkeys(RELATIONS if "spec" in parts else (), "str")
    columns |= {f"{part}_category": "str" for part in parts if jobs.is_combined(job)}
    columns |= {"calls_spec": "bool"} if job != "proof" else {}
    columns |= {"passes_own_tests": "boolean"} if "code" in parts else {}
    return columns | ({"vacuous": "bool"} if "proof" in parts else {})
