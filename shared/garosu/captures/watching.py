"""Follows folders and tables that are still being written to."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from garosu.captures.capture import Capture
from garosu.captures.folders import images_under
from garosu.captures.gather import GatherOptions, gather, is_table
from garosu.captures.images import open_picture
from garosu.errors import InputError

LOOK_EVERY_S = 0.5
SETTLE_S = 1.0
"""A file is taken once it has not changed for this long, and decodes."""
GIVE_UP_S = 60.0
"""One that still does not decode is then reported. It is tried again if it changes."""
_SMALL_SIDE = 64

_Stamp = tuple[tuple[int, int] | None, ...]


def _stamp(paths: Iterable[Path | str | bytes | None]) -> _Stamp:
    def one(path: Path | str) -> tuple[int, int] | None:
        try:
            status = Path(path).stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    return tuple(one(path) for path in paths if isinstance(path, Path | str))


def _decodes(capture: Capture) -> bool:
    try:
        for file in filter(None, (capture.image, capture.mask)):
            open_picture(file).gray(_SMALL_SIDE)
    except InputError:
        return False
    return True


class Watcher:
    def __init__(self, inputs: Sequence[Path], options: GatherOptions) -> None:
        for path in inputs:
            if not (path.is_dir() or is_table(path)):
                raise InputError(path, "--watch takes folders that exist, and tables")
        self._inputs, self._options = inputs, options
        self._listings: dict[Path, tuple[object, list[Capture]]] = {}
        self._since: dict[object, tuple[_Stamp, float]] = {}
        self._taken: dict[Capture, _Stamp] = {}
        self._undecodable: dict[Capture, _Stamp] = {}

    def batches(self, on_error: Callable[[InputError], None]) -> Iterator[list[Capture]]:
        """Without end: the captures that are new or have changed, once they are whole."""
        while True:
            if batch := self.look(on_error):
                yield batch
            time.sleep(LOOK_EVERY_S)

    def forget(self, captures: Iterable[Capture]) -> None:
        """They are offered again."""
        for capture in captures:
            self._taken.pop(capture, None)

    def look(self, on_error: Callable[[InputError], None]) -> list[Capture]:
        present = dict.fromkeys(capture for path in self._inputs for capture in self._listed(path, on_error))
        for known in (self._taken, self._undecodable):
            for gone in known.keys() - present.keys():
                del known[gone]
        self._since = {
            key: value for key, value in self._since.items() if key in present or key in self._inputs
        }
        return [capture for capture in present if self._take(capture)]

    def _take(self, capture: Capture) -> bool:
        stamp = _stamp((capture.image, capture.mask))
        if self._taken.get(capture) == stamp or (quiet_s := self._quiet_s(capture, stamp)) < SETTLE_S:
            return False
        if quiet_s < GIVE_UP_S and (self._undecodable.get(capture) == stamp or not _decodes(capture)):
            self._undecodable[capture] = stamp
            return False
        self._taken[capture] = stamp
        return True

    def _quiet_s(self, key: object, stamp: _Stamp) -> float:
        """By our own clock: a copy can carry any date."""
        if key not in self._since or self._since[key][0] != stamp:
            self._since[key] = stamp, time.monotonic()
        return time.monotonic() - self._since[key][1]

    def _listed(self, path: Path, on_error: Callable[[InputError], None]) -> list[Capture]:
        """Gathered again only when the table or the folder's images have changed."""
        old_state, captures = self._listings.get(path, (None, []))
        state: object
        try:
            if is_table(path):
                state = stamp = _stamp([path])
                # Its last row may be half written.
                is_due = stamp != (None,) and self._quiet_s(path, stamp) >= SETTLE_S
            else:
                images = list(images_under(path))
                state, is_due = (images, _stamp(images)), bool(images)
            if is_due and state != old_state:
                self._listings[path] = state, captures
                self._listings[path] = state, gather([path], self._options)
        except InputError as error:
            on_error(error)
        return self._listings.get(path, (None, []))[1]
