"""Writing to the log."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import structs

from garosu.errors import DatabaseError, UnavailableError
from garosu.store.codec import decode, encode
from garosu.store.events import Event
from garosu.store.replication.entry import Entry, Generations
from garosu_services.indexer.catalogue import Catalogue
from garosu_services.indexer.notes import Note
from garosu_services.runtime.event_log import EventLog, Logged
from garosu_services.runtime.process import fail


class Journal:
    """An entry is stored only if it follows the one it was decided on. So two indexers do no harm."""

    def __init__(self, catalogue: Catalogue, log: EventLog, identity: str) -> None:
        self.catalogue, self.log, self._identity = catalogue, log, identity
        self.changed = threading.Condition()
        """The indexer's one lock, notified when a job is taken in or an entry is applied."""
        self._is_in_doubt = False

    def replay(self) -> None:
        self.log.check(self.catalogue)
        for _ in self.log.catch_up(self.catalogue):
            pass

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """Holds the lock, with the catalogue at the end of the log."""
        with self.changed:
            if self._is_in_doubt:
                self.log.check(self.catalogue)
            for logged in self.log.catch_up(self.catalogue):
                if decode(logged.entry.note, Note).writer != self._identity:
                    fail(DatabaseError("another indexer has written to the log"))
                self.changed.notify_all()
            self._is_in_doubt = False
            yield

    def write(
        self,
        events: Sequence[Event] = (),
        note: Note = Note(),  # noqa: B008 (it is frozen)
        generations: Generations | None = None,
        horizon: int = 0,
    ) -> None:
        """Within `deciding`. If it raises `UnavailableError`, the entry may be stored all the same."""
        entry = Entry.of(events, encode(structs.replace(note, writer=self._identity)), generations, horizon)
        after, parcel = self.catalogue.cursor.applied, self.log.pack(entry)
        try:
            logged = Logged(after + 1, entry, parcel.file)
            self.catalogue.apply(logged, events, lambda: self.log.append(entry, parcel, after))
        except UnavailableError:
            self._is_in_doubt = True
            raise
        self.changed.notify_all()
