"""Decide whose failure it is when grading ends without an answer. No other module does (docs/failures.md).

A runaway is the reply's. It is measured in processor time and memory, which a fault of the machine does not use up.

A crash, a kill, a stall and a full disk look alike, and a reply can imitate each. So none is taken at its word. A fresh
process, with no cache, is given the task alone and then the reply:

    the reply gets a verdict                    that verdict stands
    it fails again, and the task alone did not  the reply's failure: reward 0
    both fail                                   the machine's or the task's: VERIFIER_ERROR
"""

from collections.abc import Callable

from evalkit.jobs.stages import NoAnswerError
from evalkit.verdict import Category, Verdict, new_failure, with_failure
from evalkit.workers import address_space, sandbox
from evalkit.workers.engine import Engine, StartError
from evalkit.workers.pool import RunawayError, WorkerLostError


def run_or_blame[T](engine: Engine, work: Callable[[Engine], T], alone: Callable[[Engine], object], advice: str) -> T:
    """Return the result of `work` on a reply, or raise a NoAnswerError whose verdict says whose failure it is.

    `alone` does the same work with nothing that a model wrote. `advice` tells a model what is known to cause a crash.
    """
    try:
        try:
            return work(engine)
        except RunawayError:
            raise
        except WorkerLostError:
            return _try_afresh(engine, work, alone, advice)
    except RunawayError as runaway:
        raise _blame_reply(runaway, str(runaway)) from None
    except StartError as error:
        raise _verifier_error(str(error)) from None


def _try_afresh[T](engine: Engine, work: Callable[[Engine], T], alone: Callable[[Engine], object], advice: str) -> T:
    """Try the task alone and then the reply, in a new worker, and return the result or raise NoAnswerError.

    The task goes first. Otherwise an outage that ended just after the reply's last try would be blamed on it.
    """
    with engine.with_fresh_worker() as fresh:
        fault = _fault_on_task_alone(alone, fresh)
        try:
            return work(fresh)
        except RunawayError:
            raise
        except WorkerLostError as lost:
            # The task alone may fit on a disk that has no room for a longer text.
            if sandbox.disk_is_full():
                raise _verifier_error(f"the disk that holds temporary files is full, and {lost}") from None
            if address_space.is_tight():
                raise _verifier_error(f"{str(lost).rstrip('.')}.{address_space.advice()}") from None
            if fault:
                raise _verifier_error(f"even on the task alone, {fault}") from None
            told = f"{str(lost).rstrip('.')}. That happens with this answer each time, and not with the task alone."
            raise _blame_reply(lost, told if lost.backstop else f"{told} {advice}") from None


def _fault_on_task_alone(alone: Callable[[Engine], object], engine: Engine) -> WorkerLostError | None:
    """Return the error with which the task alone loses its worker, or None.

    A runaway is no fault: a task may well run away for want of its proof, and a reply could then claim that fault by
    adding nothing.
    """
    try:
        alone(engine)
    except RunawayError:
        return None
    except WorkerLostError as lost:
        return lost
    return None


def _blame_reply(lost: WorkerLostError, message: str) -> NoAnswerError:
    category = Category.TIMEOUT if lost.backstop else Category.OTHER_VERIFICATION_FAIL
    return NoAnswerError(
        with_failure(lost.so_far or Verdict(category=category), category, message, backstop=lost.backstop)
    )


def _verifier_error(message: str) -> NoAnswerError:
    return NoAnswerError(new_failure(Category.VERIFIER_ERROR, message))
