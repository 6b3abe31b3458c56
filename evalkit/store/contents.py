"""All that a run folder holds, read once, for a command that may add to it."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count, takewhile
from pathlib import Path

from evalkit.store import reading
from evalkit.store.history import History
from evalkit.store.rows import Key, Parameters, ReplyRow, VerdictRow, hash_of, key_of, sample_of
from evalkit.verdict import UNDECIDED, Category

FILES = ("run.json", "tasks.jsonl", "replies.jsonl", "verdicts.jsonl", "openings.jsonl", "steps.jsonl", "batches.jsonl")


class Contents:
    """A folder as it was at one moment. One that holds no run has no `header`, and nothing else.

    What rests on a reply that has been removed or edited is set aside: its verdict, and in a run the turns after it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._stamps = folder, _stamps(folder)
        self.header = reading.header_to_resume(folder)
        self.tasks = reading.read_tasks(folder)
        self.history = History(reading.read_openings(folder))
        self.stored_openings = set(self.history.openings)
        self.replies = {key_of(row): self.history.add(row) for row in reading.read_replies(folder)}
        self.steps = reading.steps_by_call(reading.read_steps(folder))
        self.batches = reading.read_batches(folder)
        self.verdicts: dict[Key, VerdictRow] = {}
        """The latest for each key."""
        self.has_superseded_verdicts = False
        for row in reading.read_verdicts(folder):
            self.has_superseded_verdicts |= key_of(row) in self.verdicts
            self.verdicts[key_of(row)] = row
        self.open_batches = [batch for batch in self.batches if not batch.get("closed")]
        self.replies_aside: dict[Key, ReplyRow] = {}
        self.verdicts_aside: dict[Key, VerdictRow] = {}
        self.steps_aside: set[Key] = set()
        """These three are still in the folder's files, until a writer moves them out."""
        self.replaced_models: dict[str, set[Key]] = {}
        """The keys that were set aside only because their model has changed, by its label."""
        self._set_aside_what_lost_its_reply()

    @property
    def parameters(self) -> Parameters:
        return self.header["parameters"] if self.header else {}

    def is_current(self) -> bool:
        """Return whether no file has changed since it was read."""
        return _stamps(self.folder) == self._stamps

    def standing_verdicts(self, wall: float) -> dict[Key, VerdictRow]:
        """Return the verdicts that a resume with this `wall` keeps. It grades the others again."""
        stored_wall = self.parameters.get("wall", wall)

        def met_a_lower_wall(row: VerdictRow) -> bool:
            return row.get("backstop") == "wall" and row.get("wall", stored_wall) < wall

        return {
            key: row
            for key, row in self.verdicts.items()
            if row["category"] not in UNDECIDED and not met_a_lower_wall(row)
        }

    def set_aside(self, is_gone: Callable[[Key], bool]) -> set[Key]:
        """Take the replies and verdicts with these keys out of the run, and return their keys."""
        gone = set(filter(is_gone, (*self.replies, *self.verdicts, *self.steps)))
        self.replies_aside |= {key: self.replies.pop(key) for key in gone & self.replies.keys()}
        self.verdicts_aside |= {key: self.verdicts.pop(key) for key in gone & self.verdicts.keys()}
        self.steps_aside |= gone & self.steps.keys()
        self.steps = {key: steps for key, steps in self.steps.items() if key not in gone}
        return gone

    def _set_aside_what_lost_its_reply(self) -> None:
        turns = defaultdict[Key, list[Key]](list)
        for key in self.replies:
            turns[key._replace(stage="")].append(key)
        stale = {
            key: row for key, row in self.verdicts.items() if not self._has_its_replies(key, row, turns.get(key, []))
        }
        self.verdicts_aside |= {key: self.verdicts.pop(key) for key in stale}
        if self.parameters.get("command") != "run":
            return
        first_gaps: dict[Key, int] = {}
        for sample in {sample_of(key) for key in (*turns, *self.verdicts)}:
            keys = (sample._replace(turn=turn) for turn in count())
            first_gaps[sample] = next(key.turn for key in keys if key in stale or key not in turns)
        for key, reply in self.replies.items():
            if "follows" in reply and reply["follows"] not in self.history.replies:
                first_gaps[sample_of(key)] = min(first_gaps[sample_of(key)], key.turn - 1)
        self.set_aside(lambda key: key.turn > first_gaps.get(sample_of(key), 0))
        for key, row in stale.items():
            # Where a stage's reply is gone, those of the later stages answered a prompt that was built on it.
            if len(turns[key]) < len(hashes := row.get("reply_hashes", [])):
                earlier = set(takewhile(self.history.replies.__contains__, hashes))
                later = [one for one in turns[key] if one in self.replies and hash_of(self.replies[one]) not in earlier]
                self.replies_aside |= {one: self.replies.pop(one) for one in later}
                # The stage whose line is gone is made again from its steps, for nothing. Those after it start afresh.
                self.steps_aside |= {one for one in later if self.steps.pop(one, None)}

    def _has_its_replies(self, key: Key, verdict: VerdictRow, replies: list[Key]) -> bool:
        if "reply_hashes" in verdict:
            return all(name in self.history.replies for name in verdict["reply_hashes"])
        # Format 1 has no hashes. A stage whose program is new in this turn must have had a reply in it.
        before = self.verdicts.get(key._replace(turn=key.turn - 1))
        earlier = {name: stage.get("program") for name, stage in (before.get("stages", {}) if before else {}).items()}
        asked = {
            name
            for name, stage in verdict.get("stages", {}).items()
            if stage.get("program") not in ("", earlier.get(name))
        }
        answered = {reply.stage for reply in replies}
        return (
            "" in answered or bool(answered and asked <= answered) or verdict["category"] == Category.GENERATION_ERROR
        )


def _stamps(folder: Path) -> list[tuple[int, int, int] | None]:
    return [reading.stamp_of(folder / name) for name in FILES]
