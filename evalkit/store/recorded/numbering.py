"""Give a sample to each reply whose file gives none. Where turns cannot be told apart, the file is refused."""

from collections import Counter, defaultdict

from evalkit.errors import InputError
from evalkit.store.recorded.cells import UNNUMBERED, PlacedReply
from evalkit.store.rows import Key, key_of

ADVICE = 'Add a column "sample", with one number for all the turns of a conversation.'


def number_samples(replies: list[PlacedReply]) -> list[PlacedReply]:
    """Number the replies in place, and refuse two with one key.

    Return the repairs that were given to the reply before them, where the file may instead be in order of turns.
    """
    cells = defaultdict[Key, list[PlacedReply]](list)
    for reply in replies:
        cells[Key(reply.row["task"], reply.row["model"], reply.row["prompt"], 0)].append(reply)
    guesses = []
    for cell in cells.values():
        unnumbered = [reply for reply in cell if reply.row["sample"] == UNNUMBERED]
        turns = [reply.row["turn"] for reply in unnumbered]
        if len({*turns}) > 1 and len({*Counter(key_of(reply.row) for reply in unnumbered).values()}) > 1:
            if len(unnumbered) < len(cell):
                raise InputError(f"{unnumbered[0].place}: this has no sample, and others of its task have. {ADVICE}")
            _follow_the_file(cell, min(turns))
            if turns == sorted(turns) and cell[-1].row["sample"]:
                guesses.append(next(reply for reply in cell if reply.row["turn"] > turns[0]))
        _take_free_numbers(cell)
    return guesses


def _follow_the_file(cell: list[PlacedReply], first_turn: int) -> None:
    """Conversations differ in length, so each turn goes with the one that stands before it."""
    sample, turn, stages = -1, first_turn, set[str]()
    for place, row, _ in cell:
        is_next = sample >= 0 and (
            row["turn"] == turn + 1 or (row["turn"] == turn and row.get("stage", "") not in stages)
        )
        if not is_next and row["turn"] != first_turn:
            raise InputError(f"{place}: it is not clear which reply this turn {row['turn']} repairs. {ADVICE}")
        stages = (stages if is_next and row["turn"] == turn else set()) | {row.get("stage", "")}
        sample, turn = sample + (not is_next), row["turn"]
        row["sample"] = sample


def _take_free_numbers(cell: list[PlacedReply]) -> None:
    taken: dict[Key, str] = {}
    counts: Counter[Key] = Counter()
    for place, row, _ in sorted(cell, key=lambda reply: reply.row["sample"] == UNNUMBERED):
        if (unnumbered := key_of(row)).sample == UNNUMBERED:
            while unnumbered._replace(sample=counts[unnumbered]) in taken:
                counts[unnumbered] += 1
            row["sample"] = counts[unnumbered]
        if first := taken.get(key_of(row)):
            raise InputError(
                f"{place}: the same task, model, prompt and sample as {first}. Give each reply its own sample."
            )
        taken[key_of(row)] = place
