"""Overload is refused at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from garosu.errors import OverloadedError


class Admission:
    """Bounds the queries in flight, and with them memory and the wait of those that are let in."""

    def __init__(self, most: int) -> None:
        self._most, self._places = most, threading.Semaphore(most)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise OverloadedError(
                f"{self._most} queries are in flight already; try again in {OverloadedError.RETRY_AFTER_S} s"
            )
        try:
            yield
        finally:
            self._places.release()
