"""The queue, read in order. Commands apply at once; other jobs are open until an extractor reports."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from prometheus_client import Counter
from structlog.contextvars import bound_contextvars

from garosu.captures.upload import Upload
from garosu.client.contracts import rpc_of
from garosu.client.requests import EDITS
from garosu.errors import GarosuError, InputError, UnavailableError
from garosu.store.codec import encode
from garosu.store.edits import RemoveCaptures
from garosu.store.events import Event
from garosu.store.jobs import Job
from garosu.store.labels import check_label
from garosu.store.refresh import Unaffected
from garosu.store.requests import Edit, Queued, Turn
from garosu_services.indexer.holds import Hold
from garosu_services.indexer.journal import Journal
from garosu_services.indexer.notes import Finished, Note
from garosu_services.runtime import tickets
from garosu_services.runtime.files import FileRef
from garosu_services.runtime.process import log
from garosu_services.runtime.streams import Head, Stored, Stream
from garosu_services.runtime.tickets import Removal, Ticket

_EDITS = {kind.__name__: kind for kind in EDITS}
_CHECK_EVERY_S = 0.5
_LAG_PAUSE_S = 0.005

_JOBS = Counter("garosu_jobs", "Jobs finished", ["kind", "status"])
for _status in ("indexed", "skipped", "failed"):
    _JOBS.labels("add", _status)


@dataclass(slots=True)
class OpenJob:
    job: Job
    message: int
    ticket: Ticket
    attempts: set[str] = field(default_factory=set)


class Intake:
    def __init__(self, journal: Journal, stream: Stream) -> None:
        self._journal, self._catalogue, self.stream = journal, journal.catalogue, stream
        self.head = Head(stream)
        self.taken = 0
        """The last message that has been read."""
        self.open: dict[int, OpenJob] = {}
        """By message."""
        self._catalogue.listeners.append(self._applied)

    def take_more(self) -> None:
        if not self.head.wait_past(self.taken, _CHECK_EVERY_S):
            self.head.refresh()
        elif stored := self.stream.first_from(self.taken + 1):
            with self._journal.deciding():
                self._take(stored)
                self.taken = stored.sequence
                self._journal.changed.notify_all()
        else:
            self.head.wait_past(self.head.sequence, _LAG_PAUSE_S)

    def wait_for(self, message: int, timeout_s: float = 2) -> None:
        with self._journal.changed:
            if not self._journal.changed.wait_for(lambda: self.taken >= message, timeout_s):
                raise UnavailableError("the indexer is behind the queue")

    def enqueue(self, topic: str, ticket: Ticket) -> None:
        """Not under the lock: it waits for the ticket to be taken in."""
        self.wait_for(self.stream.publish(topic, encode(ticket), uuid.uuid4().hex))

    def finish(
        self,
        opened: OpenJob,
        job: Job,
        events: Sequence[Event] = (),
        upload: FileRef | None = None,
        unaffected: tuple[str, Unaffected] | None = None,
    ) -> None:
        """Within `deciding`. `upload` is for the put to keep."""
        ticket = opened.ticket
        finished = Finished(
            replace(job, info=None), opened.message, ticket if job.status == "failed" else None
        )
        spent = [*ticket.files, *filter(None, [upload])]
        self._journal.write(
            events, Note(finished=finished, upload=upload, spent=spent, unaffected=unaffected)
        )

    def _take(self, stored: Stored) -> None:
        message, catalogue = stored.sequence, self._catalogue
        problem = None
        try:
            ticket = ticket_of(stored, stored.subject.removeprefix(self.stream.prefix))
        except InputError as error:
            ticket, problem = (
                Ticket("remove" if stored.subject.endswith(tickets.REMOVE) else "add", error.source),
                error,
            )
        job = Job(ticket.retry_of or message, ticket.kind, ticket.name, ticket.capture_id)
        done = catalogue.finished(job.id)
        if catalogue.holds.get("message", str(message)):
            return  # it is finished, and waits for the sweeper
        is_spent = done and (done.message >= message or done.job.status != "failed")
        if is_spent or any(opened.job.id == job.id for opened in self.open.values()):
            catalogue.holds.put("message", str(message), Hold(0))
            return
        opened = OpenJob(job, message, ticket)
        if problem:
            self.finish(opened, job.finished("failed", str(problem)))
        elif ticket.kind in ("command", "remove"):
            with bound_contextvars(request_id=ticket.request_id):
                self._apply_command(opened)
        else:
            catalogue.jobs.record(job, catalogue.jobs.payload(job.id))
            self.open[message] = opened

    def _apply_command(self, opened: OpenJob) -> None:
        ticket, job = opened.ticket, opened.job
        adds = [other.ticket for other in self.open.values() if other.ticket.kind == "add"]
        earlier = tuple(Queued(add.capture_id or "", add.sole_building, add.collection) for add in adds)
        try:
            edit = self._edit_of(ticket)
            events, result = edit.plan(
                Turn(self._catalogue.index(), self._catalogue.revision_of(job.id), earlier)
            )
            finished = Finished(
                job.finished(None), opened.message, response=rpc_of(type(edit)).response.encode(result)
            )
            extra = edit.revisions - 1
            self._journal.write(
                [] if edit.dry_run else events,
                Note(finished=finished, spent=ticket.files, extra_revisions=extra),
            )
        except UnavailableError:
            raise
        except Exception as error:
            # One bad command must not stop the queue.
            if not isinstance(error, GarosuError | ValueError):
                log.exception("a command failed", job=job.id)
            cause = (
                (error.source, error.cause) if isinstance(error, InputError) else (ticket.name, str(error))
            )
            refused = Finished(job.finished("skipped", ": ".join(cause)), opened.message, error=cause)
            self._journal.write([], Note(finished=refused, spent=ticket.files))

    def _edit_of(self, ticket: Ticket) -> Edit[Any]:
        if ticket.body is None:
            return RemoveCaptures((ticket.name,), only_ids=True)
        return rpc_of(_EDITS[ticket.name]).request.decode(self._journal.log.files.unpack(ticket.body))

    def _applied(self, sequence: int, events: Sequence[Event], note: Note) -> None:
        if done := note.finished:
            opened, job = self.open.pop(done.message, None), done.job
            _JOBS.labels(job.kind, job.status).inc()
            fields = {"request_id": opened.ticket.request_id} if opened else {}
            log.info(
                "job",
                job=job.id,
                kind=job.kind,
                status=job.status,
                reason=job.reason,
                sequence=sequence,
                **fields,
            )

    def forget_what_others_finished(self) -> None:
        """Jobs that were queued when this indexer last worked, and of whose end the log no longer tells."""
        with self._journal.changed:
            book, open_ids = self._catalogue.jobs, {opened.job.id for opened in self.open.values()}
            book.forget(job.id for job in book.newest("queued", None, -1) if job.id not in open_ids)

    def files_in_use(self) -> set[str]:
        return {file.name for opened in self.open.values() for file in opened.ticket.files}


def ticket_of(stored: Stored, topic: str) -> Ticket:
    request_id, source = f"job-{stored.sequence}", f"job {stored.sequence}"
    try:
        if topic == tickets.ADD:
            return Ticket.of_upload(msgspec.msgpack.decode(stored.data, type=Upload), request_id)
        if topic == tickets.REMOVE:
            capture_id = msgspec.msgpack.decode(stored.data, type=Removal).id
            check_label(source, "id", capture_id)
            return Ticket("remove", capture_id, request_id, capture_id)
        return msgspec.msgpack.decode(stored.data, type=Ticket)
    except (ValueError, RecursionError) as error:
        raise InputError(source, f"is not the msgpack map that {stored.subject} takes: {error}") from error
