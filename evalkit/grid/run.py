"""Run a grid. Whatever can be refused without a call is refused before anything is written."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from evalkit.errors import counted
from evalkit.grid.caller import Caller
from evalkit.grid.choices import make_plan
from evalkit.grid.progress import Progress
from evalkit.grid.sampler import Sampler
from evalkit.grid.settings import Settings, takes_fields_of
from evalkit.models.connect import connect
from evalkit.models.failures import RejectedError
from evalkit.notices import tell
from evalkit.store import resume
from evalkit.store.contents import Contents
from evalkit.store.interrupts import saying_what_is_stored
from evalkit.store.rows import sample_of
from evalkit.store.runs import Run
from evalkit.store.writer import writing


@takes_fields_of(Settings)
def run(settings: Settings) -> Run:
    """Ask models for replies to a suite's tasks, and grade them into a run folder.

    If `out` holds a run, this resumes or extends it, and what is left unset is taken from it. The defaults below are
    those of a new run.

    Args:
        suite: A built-in name, a folder or table of tasks, one task or a checkout; or what `load_suite` returned.
        models: Each is a name such as `oracle` or `anthropic:MODEL`, a `Model`, a mapping of a `Model`'s arguments,
            or a function from chat messages to a reply.
        out: The run folder.
        prompts: Each is a built-in name, a template file, or a function from a task to text or to messages. The
            default is `base`.
        problems: The names of the tasks to pose. The default is the run's, or all. `["all"]` widens a run to its
            whole suite.
        k: How many samples to take for each task, model and prompt. The default is 1.
        job: What the model writes: `proof`, which is the default, `code`, `spec`, or several, as in `code+proof`.
        strip: How much of a proof to remove. The default is the suite's own level.
        comments: Whether to keep the tasks' comments, which can give a proof away.
        language: `dafny` or `lean`, for a suite that has both.
        subsets: The parts of the suite to take: a benchmark's sources or splits, or sub-folders.
        defective: Whether to take in the tasks that their benchmark marks as defective.
        turns: The most turns that a sample may take, the first included. Repair ends at a pass. The default is 1.
        feedback: A template file, or a function from a verdict to text, for the message of a repair turn.
        strict: Whether repair goes on until the task's code is unchanged too.
        prover: A model that tries the relations of a written contract that are left open.
        budget: The most that the whole folder may cost, in the currency of the models' prices.
        replace: Tasks, prompts and models that have changed since they were run, by name. Their old replies move to
            `replaced/` in the folder, and they are asked again.
        concurrency: How many calls to models may be in flight at once.
        retries: How many further attempts a call gets if it fails in a way that may pass.
        grader: The grader, which sets the verifier's limits. Those that it was not given are the run's.
        progress: Whether to show a progress bar.
    """
    return fill_folder(settings)


def fill_folder(settings: Settings, *, tell_failure: Callable[[str], None] = tell) -> Run:
    """Do what `run` does. `tell_failure` is told of each model's first failed call, and of what is left unfinished."""
    stored = Contents(Path(settings.out))
    plan = make_plan(settings, stored)
    merged, progress = resume.check_and_merge(stored, plan.definition(), plan.replace), Progress(plan, stored)
    client_of = cache(lambda label: connect(plan.callers[label], plan.grader, [stored.folder, *plan.suite_folders]))
    for label in sorted(progress.models_left()):  # A model with nothing left to do needs no key.
        client_of(label)
        plan.grader.require_sandbox(plan.task.language, plan.task.job)
    with saying_what_is_stored(stored.folder), writing(stored) as writer:
        not_asked_again = {sample_of(key) for key in stored.replies_aside if not plan.has(key)}
        moved = resume.record(writer, merged)
        try:
            sampler = Sampler(progress, Caller(plan, client_of, writer, merged, tell_failure))
            stopped = sampler.fill(show=settings.progress)
        except RejectedError:
            resume.undo_unanswered(writer, merged, moved)
            raise
        resume.undo_unanswered(writer, merged, moved)
    if not_asked_again and not stopped:
        stopped = (
            f"This command leaves out {counted(len(not_asked_again), 'sample')} that it took out of the run. To finish "
            f"the whole grid: evalkit run --out {stored.folder}"
        )
    if stopped:
        tell_failure(stopped)
    done = Run(stored.folder)
    done.stopped = stopped
    return done
