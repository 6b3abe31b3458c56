"""Map over many items on threads, holding only a window of them at a time.

After an error or an interrupt nothing more is started.
"""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from tqdm.auto import tqdm

from evalkit.errors import ToolchainError
from evalkit.workers import address_space

MAX_THREADS = 8192

type Width = int | Callable[[], int]
"""How many items to work on at once. A function is asked again for each item."""


def as_finished[T, R](function: Callable[[T], R], items: Iterable[T], threads: Width) -> Generator[tuple[T, R]]:
    """Yield each item with its result, as soon as that is ready. A slow one holds up no other."""
    finished: SimpleQueue[Future[tuple[T, R]]] = SimpleQueue()
    address_space.be_thrifty()
    executor = ThreadPoolExecutor(MAX_THREADS, "evalkit")
    running = 0
    try:
        for item in items:
            try:
                executor.submit(lambda item: (item, function(item)), item).add_done_callback(finished.put)
            except RuntimeError as error:
                raise ToolchainError(
                    f"{error}. Lower --workers or --concurrency, or raise `ulimit -v` or `-u`."
                ) from None
            running += 1
            while running >= (threads() if callable(threads) else threads) or not finished.empty():
                running -= 1
                yield finished.get().result()
        for _ in range(running):
            yield finished.get().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def in_order[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: Width, *, progress: bool = False
) -> list[R]:
    """Return the result for each item, in the order of the items. `progress` shows a bar that counts them as tasks."""
    listed = list(items)
    finished = as_finished(lambda at: function(listed[at]), range(len(listed)), threads)
    results = dict(iter(tqdm(finished, total=len(listed), unit="task")) if progress else finished)
    return [results[at] for at in range(len(listed))]
