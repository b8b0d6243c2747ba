"""The log on NATS, and following it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from garosu.errors import UnavailableError
from garosu.store.codec import decode, encode
from garosu.store.replication.entry import Cursor, Entry, Generations
from garosu_services.runtime.bus import Bus
from garosu_services.runtime.files import FileRef, Files, MissingFileError, Parcel
from garosu_services.runtime.process import log
from garosu_services.runtime.streams import Head, Stored, Stream

_ENTRIES, _GENERATIONS = "entry", "generations"
_LAG_PAUSE_S = 0.002
_LONGEST_LAG_S = 2.0


@dataclass(frozen=True, slots=True)
class Logged:
    sequence: int
    entry: Entry
    file: FileRef | None
    """That holds the entry, if it is too large for a message."""


class Copy(Protocol):
    """State that is derived from the log."""

    @property
    def cursor(self) -> Cursor: ...

    def reset(self, cursor: Cursor) -> None: ...

    def apply(self, logged: Logged) -> None: ...

    def mark_synced(self) -> None: ...


class EventLog:
    def __init__(self, bus: Bus) -> None:
        self.stream, self.files = Stream(bus, "log"), Files(bus)
        self.head = Head(self.stream)

    def pack(self, entry: Entry) -> Parcel:
        return self.files.pack(encode(entry))

    def append(self, entry: Entry, parcel: Parcel, after: int) -> None:
        topic = _GENERATIONS if entry.generations else _ENTRIES
        self.head.has_seen(self.stream.publish(topic, encode(parcel), after=after))

    def at(self, sequence: int) -> Logged | None:
        stored = self.stream.at(sequence)
        return self._open(stored) if stored else None

    def generations(self) -> tuple[int, Generations]:
        """The latest, and its sequence."""
        stored = self.stream.last(_GENERATIONS)
        if not (stored and (logged := self._open(stored)) and logged.entry.generations):
            raise UnavailableError("the log is empty until the indexer starts")
        return logged.sequence, logged.entry.generations

    def check(self, copy: Copy) -> None:
        """Empties a copy of another log, or of a later state of this one than NATS has."""
        is_first, state = not self.head.id, self.head.refresh()
        if is_first and state.id == copy.cursor.log_id:
            self.head.has_seen(copy.cursor.applied)
        if state.id != copy.cursor.log_id or self.head.sequence < copy.cursor.applied:
            copy.reset(Cursor(state.id, born=state.last_sequence))

    def catch_up(self, copy: Copy) -> Iterator[Logged]:
        """Applies each entry up to the head, and then yields it."""
        stalled_at = None
        while copy.cursor.applied < self.head.sequence:
            if (stored := self.stream.first_from(copy.cursor.applied + 1)) is None:
                # The last entry is never deleted, so this is a server of a cluster that lacks it as yet.
                stalled_at = stalled_at or time.monotonic()
                if time.monotonic() - stalled_at > _LONGEST_LAG_S:
                    raise UnavailableError("NATS does not serve the end of the log")
                time.sleep(_LAG_PAUSE_S)
            elif logged := self._open(stored):
                stalled_at = None
                if copy.cursor.may_have_missed_a_removal(logged.sequence, logged.entry):
                    log.warning("away for longer than removals are kept; starting afresh")
                    copy.reset(Cursor(self.head.id, born=max(self.head.sequence, logged.sequence)))
                else:
                    copy.apply(logged)
                yield logged
        copy.mark_synced()

    def _open(self, stored: Stored) -> Logged | None:
        """None if it was deleted while it was read."""
        parcel = decode(stored.data, Parcel)
        try:
            return Logged(stored.sequence, Entry.decode(self.files.unpack(parcel)), parcel.file)
        except MissingFileError:
            if self.stream.at(stored.sequence):
                raise
            return None
