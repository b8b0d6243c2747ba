"""Keeps Redis's geo set level with the log, from a thread of its own: no write waits for Redis."""

import threading
from collections.abc import Sequence

from prometheus_client import Counter

from garosu.geo import Position
from garosu.store.events import CapturePut, CaptureRemoved, Event
from garosu_services.indexer.catalogue import APPLIED, Catalogue
from garosu_services.indexer.notes import Note
from garosu_services.runtime.geo_set import GeoSet

_CHECK_EVERY_S = 0.5
_REBUILDS = Counter("garosu_geo_rebuilds", "Times that the geo set was made afresh")


class GeoFeed:
    def __init__(self, catalogue: Catalogue, geo_set: GeoSet) -> None:
        self._catalogue, self._geo_set = catalogue, geo_set
        self._changed = threading.Condition()
        self._moved: dict[str, Position | None] = {}
        self._sequence = self._sent = catalogue.cursor.applied
        catalogue.listeners.append(self._applied)

    def step(self) -> None:
        """With nothing to send it still looks, and so finds out that Redis has lost the set."""
        with self._changed:
            self._changed.wait_for(lambda: self._sequence > self._sent, _CHECK_EVERY_S)
            moved, sequence, self._moved = self._moved, self._sequence, {}
        if sequence < self._sent:
            return  # the last rebuild has these already
        # If this fails, Redis is not at `_sent` next time, and is rebuilt.
        old, self._sent, log_id = self._sent, sequence, self._catalogue.cursor.log_id
        if not self._geo_set.advance(log_id, old, sequence, moved):
            index = self._catalogue.index()
            with index.ledger.transaction():
                sequence, rows = index.ledger.counter(APPLIED), index.captures.positions()
            self._geo_set.rebuild(log_id, sequence, {id_: Position(lat, lon) for id_, lat, lon in rows})
            self._sent = sequence
            _REBUILDS.inc()

    def _applied(self, sequence: int, events: Sequence[Event], note: Note) -> None:
        with self._changed:
            for event in events:
                if isinstance(event, CaptureRemoved):
                    self._moved[event.id] = None
                elif isinstance(event, CapturePut):
                    self._moved[event.id] = event.info.record.current_position
            self._sequence = sequence
            self._changed.notify()
