"""The indexer's copy of the log: an embedded database's own tables, less the codes and the images."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct, structs

from garosu.captures.upload import Upload
from garosu.errors import DatabaseError, UnavailableError
from garosu.profiles import profile_named
from garosu.search.stack import Stack
from garosu.store.codec import decode, decode_event, encode
from garosu.store.events import BuildingEvent, CapturePut, CaptureRecord, Event
from garosu.store.index import Index
from garosu.store.jobs import JOB_SCHEMA, JobBook
from garosu.store.ledger import Ledger
from garosu.store.replication.entry import Cursor, Generation, Generations
from garosu_services.indexer.holds import HOLDS_SCHEMA, Hold, Holds, capture_name
from garosu_services.indexer.notes import Finished, Note
from garosu_services.runtime.event_log import EventLog, Logged
from garosu_services.runtime.files import FileRef, MissingFileError

_SCHEMA = f"""{JOB_SCHEMA} {HOLDS_SCHEMA}
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS reservations (job INTEGER PRIMARY KEY, extra INTEGER NOT NULL);
"""
APPLIED = "applied"
"""An index's counter of the last entry that it has recorded."""


class _KeysOnly(Index):
    HELD = ()


class _State(Struct, frozen=True):
    cursor: Cursor = Cursor()
    folders: dict[str, str] = {}
    """Of each generation's index, by fingerprint: the current one first."""


class Catalogue:
    """Anyone may read. The journal's lock is held to write."""

    def __init__(self, folder: Path, log: EventLog) -> None:
        self._folder, self._log = folder / "catalogue", log
        self.listeners: list[Callable[[int, Sequence[Event], Note], None]] = []
        try:
            self._open()
            for index in self.indexes.values():
                index.stack()
        except DatabaseError:
            self.reset(Cursor())

    def _open(self) -> None:
        self._folder.mkdir(exist_ok=True)
        self.jobs = JobBook(Ledger.with_schema(self._folder / "book.sqlite", _SCHEMA))
        self.holds = Holds(self.jobs.ledger)
        stored = self.jobs.ledger.setting("state")
        self._state = decode(stored, _State) if stored else _State()
        self.indexes: dict[str, Index] = {
            f: _KeysOnly(self._folder / n) for f, n in self._state.folders.items()
        }

    @property
    def cursor(self) -> Cursor:
        return self._state.cursor

    def reset(self, cursor: Cursor) -> None:
        if self.listeners:
            raise DatabaseError("NATS no longer has the log that this indexer was writing")
        shutil.rmtree(self._folder)
        self._open()
        self._state = _State(cursor)

    def mark_synced(self) -> None:
        self._state = _State(structs.replace(self.cursor, synced=self.cursor.applied), self._state.folders)

    def index(self) -> Index:
        return next(iter(self.indexes.values()))

    def successor(self) -> Index | None:
        """What a reindex is building."""
        return next(iter([*self.indexes.values()][1:]), None)

    def stack(self, index: Index) -> Stack:
        return index.stack()

    def size_bytes(self) -> int:
        return self._log.stream.state().size_bytes + self._log.files.stream.state().size_bytes

    def upload_of(self, capture_id: str) -> FileRef | None:
        hold = self._hold_of(capture_id)
        return hold.file if hold else None

    def files_of(self, record: CaptureRecord) -> tuple[bytes, bytes | None]:
        if file := self.upload_of(record.id):
            try:
                upload = decode(self._log.files.get(file), Upload)
                if record.is_of(image := record.referenced_image() or upload.image, upload.mask):
                    return image, upload.mask
            except MissingFileError as error:
                if self.upload_of(record.id) == file:
                    raise DatabaseError(f"capture {record.id}: {error}") from error
        raise _changed(record.id)

    def encoded_put(self, index: Index, capture_id: str) -> bytes:
        hold, held = self._hold_of(capture_id), index.captures.held(capture_id)
        logged = self._log.at(hold.sequence) if hold else None
        if logged and held and decode_event(logged.entry.captures[0]).revision == held.revision:
            return logged.entry.captures[0]
        raise _changed(capture_id)

    def finished(self, job_id: int) -> Finished | None:
        payload = self.jobs.payload(job_id)
        return decode(payload, Finished) if payload else None

    def revision_of(self, job_id: int) -> int:
        """Its place in the queue, moved on by what earlier imports have set aside."""
        return job_id + (
            self.jobs.ledger.value("SELECT sum(extra) FROM reservations WHERE job < ?", job_id) or 0
        )

    def apply(
        self, logged: Logged, events: Sequence[Event] | None = None, publish: Callable[[], None] | None = None
    ) -> None:
        """A new entry is published just before the commit, so the log takes nothing that fails here."""
        sequence, entry, note = logged.sequence, logged.entry, decode(logged.entry.note, Note)
        events = entry.events() if events is None else events
        indexes = self._indexes_of(entry.generations, sequence) if entry.generations else self.indexes
        folders = {fingerprint: index.path.name for fingerprint, index in indexes.items()}
        state = _State(structs.replace(self.cursor, applied=sequence), folders)
        with ExitStack() as transactions:
            transactions.enter_context(self.jobs.ledger.transaction())
            self._hold(logged, events, note, indexes)
            last_removal = self.holds.release_removals(entry.horizon) if entry.horizon else 0
            for index in indexes.values():
                # An index commits before the book does, so after a crash it can be one entry ahead.
                if (index.ledger.counter(APPLIED) or 0) < sequence:
                    transactions.enter_context(index.changing())
                    _record(index, sequence, events, note)
                    if last_removal:
                        index.captures.forget_removals(self.revision_of(last_removal))
            self.jobs.ledger.run("REPLACE INTO settings VALUES ('state', ?)", encode(state))
            if publish:
                publish()
        self._state, self.indexes = state, indexes
        for path in self._folder.glob("index-*") if entry.generations else ():
            if path.name not in folders.values():
                shutil.rmtree(path)
        for listener in self.listeners:
            listener(sequence, events, note)

    def _hold(self, logged: Logged, events: Sequence[Event], note: Note, indexes: dict[str, Index]) -> None:
        holds, entry, done = self.holds, logged.entry, note.finished
        here = (
            Hold(logged.sequence, None, done.job.id, done.job.at.timestamp())
            if done
            else Hold(logged.sequence)
        )
        holds.loosen(logged.sequence, logged.file, note.spent)
        for event in events:
            if isinstance(event, BuildingEvent):
                holds.put("building", event.id, here)
            elif isinstance(event, CapturePut):
                if event.fingerprint in indexes:
                    holds.put(
                        "capture", capture_name(event.fingerprint, event.id), here._replace(file=note.upload)
                    )
                holds.put("removal", event.id)
            else:
                for fingerprint in indexes:
                    holds.put("capture", capture_name(fingerprint, event.id))
                holds.put("removal", event.id, here)
        for fingerprint in self.indexes.keys() - indexes.keys():
            holds.release_generation(fingerprint)
        if entry.horizon:
            holds.put("horizon", "", here)
        if entry.generations or note.extra_revisions:
            holds.put("history", str(logged.sequence), here)
        if done:
            self.jobs.record(done.job, encode(done))
            holds.put("message", str(done.message), here)
            # So that an indexer that takes over can say what became of it. A put lasts only while it is live.
            if not any(isinstance(event, CapturePut) for event in events):
                holds.put("awaited", str(done.job.id), here)
            files = [None, *done.ticket.files] if done.ticket else []
            holds.put("failure", str(done.job.id), *(here._replace(file=file) for file in files))
            if note.extra_revisions:
                self.jobs.ledger.run(
                    "REPLACE INTO reservations VALUES (?, ?)", done.job.id, note.extra_revisions
                )

    def _hold_of(self, capture_id: str) -> Hold | None:
        return self.holds.get("capture", capture_name(self.index().fingerprint, capture_id))

    def _indexes_of(self, generations: Generations, sequence: int) -> dict[str, Index]:
        wanted = filter(None, (generations.current, generations.next))
        return {
            g.fingerprint: self.indexes.get(g.fingerprint) or self._new_index(g, sequence) for g in wanted
        }

    def _new_index(self, generation: Generation, sequence: int) -> Index:
        path = self._folder / f"index-{sequence}-{generation.fingerprint}"
        shutil.rmtree(path, ignore_errors=True)
        new = _KeysOnly.create(
            path, profile_named(generation.profile), generation.tables, generation.fingerprint
        )
        if self.indexes:
            with new.changing():
                # Removals too: a job that one of them has overtaken may still be in the queue.
                new.record([*self.index().site.events(), *self.index().captures.removals()])
                new.ledger.set_counter("site_revision", self.index().ledger.counter("site_revision"))
        return new


def _record(index: Index, sequence: int, events: Sequence[Event], note: Note) -> None:
    index.record([e for e in events if not isinstance(e, CapturePut) or e.fingerprint == index.fingerprint])
    if any(isinstance(event, BuildingEvent) for event in events):
        # A count of changes would come out lower from a log that has been compacted.
        index.ledger.set_counter("site_revision", sequence)
    if note.unaffected and note.unaffected[0] == index.fingerprint:
        _, fresh = note.unaffected
        index.captures.mark_fresh(fresh.capture_id, fresh.revision, fresh.site_revision)
    index.ledger.set_counter(APPLIED, sequence)
    index.loose_files.clear()  # the holds see to those


def _changed(capture_id: str) -> UnavailableError:
    return UnavailableError(f"capture {capture_id} changed while it was read")
