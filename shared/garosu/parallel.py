"""Long work on all cores. Threads suffice, since every heavy step releases the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Progress = Callable[[int, int], None]
"""Told how many items are done, and of how many."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def no_progress(done: int, total: int) -> None:
    pass


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`. It runs only a little ahead of its reader, so memory stays flat."""
    workers = cores()
    pending: deque[Future[_Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        # The cores are taken: BLAS threads would only fight over them.
        with threadpool_limits(1, "blas"):
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
