"""What `evalkit serve` and `Grader(url=...)` agree on. docs/training.md describes it for other clients."""

from typing import Any

from evalkit.task import Task
from evalkit.verdict import Verdict, to_record

TOKEN_VARIABLE = "EVALKIT_TOKEN"
MAX_ITEMS = 1024
MAX_BYTES = 32 << 20
"""These two are for one request."""

type Item = dict[str, Any]
"""`task` and `reply`, and if wanted `truncated`, `partial` and `task_hash`."""

type Result = dict[str, Any]


def item_of(task: object, reply: object) -> Item:
    """What is not text is sent as null, for the server to refuse alone."""
    named: Item = {"task": task.name, "task_hash": task.hash} if isinstance(task, Task) else {"task": task}
    return {name: value if isinstance(value, str) else None for name, value in (named | {"reply": reply}).items()}


def result_of(verdict: Verdict, reward: float | None) -> Result:
    return {"reward": reward, "passed": verdict.passed, "strict": verdict.strict, **to_record(verdict)}
