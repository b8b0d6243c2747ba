"""What would overload a server is refused at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from garosu.captures.images import Picture, open_picture
from garosu.errors import InputError, OverloadedError

MAX_PHOTO_PIXELS = 64_000_000


def open_visitors_photo(content: bytes, name: str | None = None) -> Picture:
    """A small file can hold a vast image, and only a JPEG can be decoded at a fraction of its size."""
    photo = open_picture(content, name)
    width, height = photo.size
    if width * height > MAX_PHOTO_PIXELS and photo.format not in ("JPEG", "MPO"):
        cause = (
            f"the image has {width} x {height} pixels; unless it is a JPEG, the limit is {MAX_PHOTO_PIXELS:,}"
        )
        raise InputError(photo.name, cause)
    return photo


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
