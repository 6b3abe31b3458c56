"""A provider's model with the verifier as a tool. Its reply is its final program.

The loop ends at a pass, when the model calls no tool, or at a limit. Steps that are already stored are gone through
again without a call, so a resume goes on where the last run stopped.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

from evalkit import fences
from evalkit.models.failures import GenerationError, TooLongError
from evalkit.models.feedback import Verifier
from evalkit.models.model import Model
from evalkit.models.prices import TOKENS, Description, cost, total_of
from evalkit.models.reply import Message, Messages, Reply
from evalkit.verdict import UNDECIDED, Category, Verdict, is_truncated

TOOL = {
    "name": "verify",
    "description": (
        "Check a program with the real verifier, and get its verdict and diagnostics. Use it until the program passes, "
        "which ends the task. After the first call, you may send only the declarations that you change or add: the "
        "others are kept from your last program, except helpers that nothing uses."
    ),
    "parameters": {
        "type": "object",
        "properties": {"program": {"type": "string", "description": "The source text, with no code fence."}},
        "required": ["program"],
    },
}
TOOL_TOKENS = 2000
"""The most that the tool, and what a provider says around it, adds to a prompt."""
NOT_A_PROGRAM = (Category.PARSE_ERROR, Category.EMPTY_OR_NO_CODE)

type Step = Mapping[str, Any]
"""A line of steps.jsonl: the results `added` before it, the model's `message`, and its tokens."""

type TakeStep = Callable[[int, Messages, Messages], Step]
"""Given its number, the whole conversation and the last results in it, makes a call and stores the step."""


class Tool:
    """Answers one agent's calls, and keeps its program."""

    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self.program: str | None = None
        self.is_done = False
        self._base = verifier.task.text
        """The last program that parsed, into which changes go."""

    def answer(self, call: Mapping[str, str]) -> Message:
        result = {"role": "tool", "tool_call_id": call["id"]}
        if call["name"] != TOOL["name"]:
            return result | {
                "content": f'There is no tool "{call["name"]}". The only one is "verify".',
                "is_error": True,
            }
        if (sent := _program_in(call["arguments"])) is None:
            mistake = 'The arguments must be a JSON object with the text in "program". If they were cut off, send less.'
            return result | {"content": mistake, "is_error": True}
        if self.is_done:
            return result | {"content": "This was not checked, since an earlier call has ended the task."}
        verdict = self.submit(sent)
        report = self.verifier.report(verdict, with_lines=self.program == sent)
        is_lost = verdict.category in NOT_A_PROGRAM
        return result | {
            "content": report + ("\nNothing of this call was kept, so send all of it again." if is_lost else "")
        }

    def submit(self, sent: str) -> Verdict:
        program = self.verifier.revise(self._base, sent)
        verdict = self.verifier.check(program)
        if verdict.category in UNDECIDED:
            raise GenerationError(f"the verifier failed while the agent was at work: {verdict.diagnostics[0].message}")
        self.program, self.is_done = program, self.verifier.is_final(verdict)
        if verdict.category not in NOT_A_PROGRAM:
            self._base = program
        return verdict

    def final_text(self, last_words: str) -> str:
        """Return the reply: the model's last words if they pass, or else its program with their code as a change."""
        if self.program is None:
            return last_words
        program = self.program
        if last_words and self.verifier.is_final(self.verifier.grade(last_words)):
            return last_words
        for block in reversed(fences.blocks(last_words) or [fences.answer(last_words)]):
            if block.text.strip() and self.submit(block.text).category not in NOT_A_PROGRAM:
                program = self._base
                break
        return fences.fenced(program, self.verifier.task.language)


def run_agent(
    opening: Messages,
    verifier: Verifier,
    stored: Sequence[Step],
    take_step: TakeStep,
    limit_met: Callable[[], str | None],
) -> Reply:
    """Return an agent's reply, with the tokens of all its steps.

    Args:
        opening: The messages that ask for it.
        verifier: What its tool does.
        stored: The steps that it has taken already.
        take_step: Takes one more.
        limit_met: Returns the name of a limit that the sample has reached, or None.
    """
    tool, messages, steps = Tool(verifier), list(opening), list(stored)
    results: Messages = []
    last_words, stop_reason = "", None
    for number in count():
        if number == len(steps):
            if stop_reason := limit_met():
                break
            try:
                steps.append(take_step(number, [*messages, *results], results))
            except TooLongError:
                if number == 0:
                    raise
                stop_reason = "context_window"
                break
        step = steps[number]
        messages += [*step["added"], step["message"]]
        results = [tool.answer(call) for call in step["message"].get("tool_calls", ())]
        if tool.is_done or not results:
            last_words, stop_reason = ("", "end_turn") if results else (step["message"]["content"], step["stop_reason"])
            break
    if steps and not tool.is_done and is_truncated(steps[-1]["stop_reason"]):
        stop_reason = steps[-1]["stop_reason"]
    totals: dict[str, Any] = {name: total_of(step.get(name, 0) for step in steps) for name in TOKENS}
    answered_by = steps[-1].get("answered_by") if steps else None
    return Reply(
        tool.final_text(last_words),
        stop_reason,
        **totals,
        answered_by=answered_by,
        steps=len(steps),
        transcript=results,
    )


def limit_met(model: Model, prices: Description, steps: Sequence[Step]) -> str | None:
    """Return the name of a limit that a sample with these steps has reached, or None."""
    used = {
        "max_steps": len(steps),
        "max_total_tokens": sum((step["input_tokens"] or 0) + (step["output_tokens"] or 0) for step in steps),
        "max_cost": sum(cost(prices, step) or 0 for step in steps),
    }
    limits = {"max_steps": model._max_steps, "max_total_tokens": model.max_total_tokens, "max_cost": model.max_cost}
    return next((name for name, limit in limits.items() if limit is not None and used[name] >= limit), None)


def _program_in(arguments: str) -> str | None:
    try:
        program = json.loads(arguments)["program"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    if not isinstance(program, str):
        return None
    blocks = fences.blocks(program) if program.lstrip().startswith("```") else []
    return blocks[-1].text if blocks else program
