"""How far each sample of a plan has come, by what a folder holds."""

from collections.abc import Iterator

from evalkit.grid.plan import Plan
from evalkit.store.contents import Contents
from evalkit.store.rows import Key, VerdictRow, ends_repair, key_of, sample_of
from evalkit.verdict import Category


class Progress:
    def __init__(self, plan: Plan, stored: Contents) -> None:
        self.plan, self.stored = plan, stored
        self.verdicts: dict[Key, VerdictRow] = {}
        """Those that stand. One that follows a verdict which is to be graded again may rest on it, and does not."""
        for key, row in sorted(stored.standing_verdicts(plan.grader.engine.wall).items()):
            if key.turn == 0 or key._replace(turn=key.turn - 1) in self.verdicts:
                self.verdicts[key] = row
        in_batches = {key_of(call) for batch in stored.open_batches for call in batch["calls"]}
        self.awaited = in_batches - stored.replies.keys()
        """The calls that were sent in a batch, and have no reply yet."""

    def samples(self) -> Iterator[Key]:
        """Yield the plan's samples. Those whose call failed before come last, lest they stop a model that works."""
        failed = {
            sample_of(key) for key, row in self.stored.verdicts.items() if row["category"] == Category.GENERATION_ERROR
        }
        yield from (sample for sample in self.plan.samples() if sample not in failed)
        yield from (sample for sample in (self.plan.samples() if failed else ()) if sample in failed)

    def turns_left(self, sample: Key) -> Iterator[Key]:
        """Yield the turns of a sample that are still to be graded, if none of them passes."""
        for turn in self.plan.turns_of(sample):
            if turn not in self.verdicts:
                yield turn
            elif ends_repair(self.verdicts[turn], strict=self.plan.strict):
                return

    def calls_left(self, sample: Key) -> Iterator[Key]:
        """Yield the calls still to make for a sample, if none of them passes."""
        calls = (call for turn in self.turns_left(sample) for call in self.plan.calls_of(turn))
        return (call for call in calls if call not in self.stored.replies and call not in self.awaited)

    def models_left(self) -> set[str]:
        """Return the labels of the models that have a call to make or a batch to collect."""
        calling = {batch["model"] for batch in self.stored.open_batches} & self.plan.models.keys()
        provers = self.plan.callers.keys() - self.plan.models.keys()
        for sample in self.plan.samples():
            if sample.model not in calling or not provers <= calling:
                calling |= {self.plan.caller(call).label for call in self.calls_left(sample)}
        return calling
