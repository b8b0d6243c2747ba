"""Writes: each becomes a message of the queue, whose place there is its revision."""

import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec import structs

from garosu.captures.upload import Upload
from garosu.client.contracts import rpc_of
from garosu.client.requests import CorrectPose, ImportCapture
from garosu.client.retrying import retrying
from garosu.errors import DatabaseError, InputError, OverloadedError, UnavailableError
from garosu.store.codec import decode_event, encode
from garosu.store.events import CapturePut
from garosu.store.jobs import Job
from garosu.store.labels import check_label
from garosu.store.requests import Edit, Result
from garosu_services.runtime import tickets
from garosu_services.runtime.bus import Bus, FullError
from garosu_services.runtime.calls import Peer, current_call
from garosu_services.runtime.files import Files
from garosu_services.runtime.process import Process
from garosu_services.runtime.stages import AwaitCommand
from garosu_services.runtime.streams import Stream
from garosu_services.runtime.tickets import LARGEST_IN_TICKET, Ticket

_PAUSE_S = 0.05
_OUTAGE_S = 15
"""That a write sits out, for NATS or the indexer to come back."""
_FRESH_SHARE = 0.25
"""Of the age at which a file that no job names is swept. One that has waited longer is stored again."""


class Queueing:
    def __init__(self, process: Process, bus: Bus, indexer: Peer) -> None:
        self._process, self._indexer = process, indexer
        self._queue, self._files = Stream(bus, "jobs"), Files(bus)

    def submit(self, uploads: Iterable[Upload]) -> list[Job]:
        jobs = []
        for upload in uploads:
            try:
                ticket = Ticket.of_upload(upload)
            except InputError as error:
                jobs.append(Job(0, "add", error.source).finished("failed", str(error)))
            else:
                jobs.append(self._enqueue(tickets.STAGED, ticket, encode(upload)))
        return jobs

    def import_capture(self, request: ImportCapture) -> Job:
        try:
            put = decode_event(request.event)
        except DatabaseError as error:
            raise InputError("event", str(error)) from error
        if not isinstance(put, CapturePut) or request.revision < 1:
            raise InputError("event", "must be the put of a capture, with a revision above 0")
        record = put.info.record
        upload = Upload(
            request.image,
            record.name,
            record.id,
            record.building_id,
            request.mask,
            collection=record.collection,
        )
        ticket = structs.replace(Ticket.of_upload(upload), revision=request.revision)
        return self._enqueue(tickets.STAGED, ticket, encode(upload), request.event)

    def correct_pose(self, request: CorrectPose) -> Job:
        check_label("pose", "capture_id", request.capture_id)
        ticket = Ticket("pose", request.capture_id, capture_id=request.capture_id, pose=request.pose)
        return self._enqueue(tickets.UPKEEP, ticket)

    def edit(self, edit: Edit[Result]) -> Result:
        rpc = rpc_of(type(edit))
        job = self._enqueue(tickets.COMMAND, Ticket("command", rpc.name), body=rpc.request.encode(edit))
        try:
            return rpc.response.decode(
                self._through_an_outage(lambda: self._indexer.call(AwaitCommand(job.id)))
            )
        except UnavailableError as error:
            raise UnavailableError(
                f"{error}. The command is queued, and will take effect in its turn"
            ) from error

    def _enqueue(
        self, topic: str, ticket: Ticket, upload: bytes | None = None, body: bytes | None = None
    ) -> Job:
        """Waits for as long as the queue is full, and the caller with it."""

        def staged() -> Ticket:
            file = None if upload is None else self._files.put(upload)
            parcel = None if body is None else self._files.pack(body, LARGEST_IN_TICKET)
            return structs.replace(ticket, request_id=current_call().request_id, upload=file, body=parcel)

        while True:
            stale_at = time.monotonic() + _FRESH_SHARE * self._process.settings.orphan_age_s
            ticket = self._through_an_outage(staged)
            while time.monotonic() < stale_at:
                with suppress(FullError):
                    return Job(
                        self._publish(topic, encode(ticket)), ticket.kind, ticket.name, ticket.capture_id
                    )
                if not self._is_wanted():
                    break
                time.sleep(_PAUSE_S)
            for file in ticket.files:
                self._files.delete(file.name)
            if not self._is_wanted():
                raise OverloadedError("the queue is full; what is not in it yet must be sent again")

    def _publish(self, topic: str, content: bytes) -> int:
        # The id makes a second try harmless, if the first was stored after all.
        message_id = uuid.uuid4().hex
        return self._through_an_outage(lambda: self._queue.publish(topic, content, message_id))

    def _is_wanted(self) -> bool:
        call = current_call()
        return call.is_active() and call.remaining_s(1) > 0 and not self._process.stopping.is_set()

    def _through_an_outage(self, step: Callable[[], Result]) -> Result:
        def pause(error: UnavailableError) -> None:
            if isinstance(error, FullError) or not self._is_wanted():
                raise error
            time.sleep(_PAUSE_S)

        return retrying(step, pause, _OUTAGE_S)
