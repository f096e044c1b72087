"""Work on tiles with a thread pool, or with any executor. The kernels release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[int, int], None]  # called with the work done so far, and the total
# Does the parts of a job elsewhere, such as on a cluster, and yields their results in order.
Spread = Callable[[Sequence[Any]], Iterator[Any]]
TICK = 0.2  # seconds


def silent(done: int, total: int) -> None:
    """The progress callback that shows nothing."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    threads = threads or usable_cores()
    if isinstance(items, Sized) and len(items) <= 1:  # a pool takes longer to start than small jobs
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from through(pool, function, items, lambda: threads + 1)


def through(
    executor: Executor,
    function: Callable[[Item], Result],
    items: Iterable[Item],
    ahead: Callable[[], int],
    waiting: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """Like `Executor.map`, but only a few items ahead, so that memory stays bounded.

    `waiting` is called now and then, and may raise to give up.
    """
    pending: deque[Future[Result]] = deque()

    def first() -> Result:
        while not wait([pending[0]], TICK).done:
            waiting()
        return pending.popleft().result()

    try:
        for item in items:
            pending.append(executor.submit(function, item))
            while len(pending) > ahead():
                yield first()
        while pending:
            yield first()
    finally:
        for future in pending:
            future.cancel()
