"""One job, from its message to its report. The indexer decides; this only reads, cuts and describes."""

import time
import uuid
from dataclasses import replace
from functools import partial
from typing import Any

from nats.aio.msg import Msg
from prometheus_client import Histogram
from structlog.contextvars import bound_contextvars

from garosu.captures.upload import Upload
from garosu.client.channel import WrongStackError
from garosu.errors import GarosuError, InputError
from garosu.store.archive import imported
from garosu.store.codec import decode, decode_event, encode, encode_event
from garosu.store.events import CapturePut
from garosu.store.extraction import Source, extract, read_source, sees_the_same
from garosu.store.refresh import Unaffected
from garosu_services.extractor.generations import Extractors
from garosu_services.runtime.bus import TIMEOUT_S, Bus
from garosu_services.runtime.files import Files, Parcel
from garosu_services.runtime.metrics import SECONDS
from garosu_services.runtime.process import Process, log
from garosu_services.runtime.tickets import (
    INDEXER_SUBJECT,
    Begin,
    Brief,
    Finish,
    Read,
    Task,
    ToExtractor,
    ToIndexer,
    Verdict,
)

_SECONDS = Histogram("garosu_extraction_seconds", "Time to extract a capture", ["kind"], buckets=SECONDS)


class Worker:
    def __init__(self, process: Process, bus: Bus, extractors: Extractors) -> None:
        self._patiently, self._bus, self._files, self._extractors = (
            process.until_done,
            bus,
            Files(bus),
            extractors,
        )

    def work_on(self, message: Msg) -> Verdict:
        number = message.metadata.sequence.stream
        task = self._ask(Begin(number, uuid.uuid4().hex))
        if isinstance(task, Verdict):
            return task
        with bound_contextvars(request_id=task.ticket.request_id, job=number):
            try:
                report = self._extract(number, task, message.data)
            except WrongStackError:
                return Verdict("later")
            except Exception as error:
                if not isinstance(error, GarosuError):
                    log.exception("extraction failed")
                reason = str(error) if isinstance(error, InputError) else f"{task.ticket.name}: {error}"
                report = Finish(number, task.upload, failure=reason)
            return report if isinstance(report, Verdict) else self._ask(report)

    def _extract(self, number: int, task: Task, inline: bytes) -> Finish | Verdict:
        file, body = task.upload, task.ticket.body
        upload = decode(self._patiently(partial(self._files.get, file)) if file else inline, Upload)
        archived = decode_event(self._patiently(lambda: self._files.unpack(body))) if body else None
        record = archived.info.record if isinstance(archived, CapturePut) else task.record
        if record is None:
            source = read_source(upload.capture())
        elif record.is_of(image := upload.image or record.referenced_image() or b"", upload.mask):
            source = Source.of_files(record, image, upload.mask, task.ticket.name)
        else:
            raise InputError(task.ticket.name, "its image does not match its digest")
        if isinstance(archived, CapturePut) and (put := imported(archived, task.revision, task.fingerprint)):
            return Finish(number, file, encode_event(put))

        may_replace = record is not None or upload.id is not None
        brief = self._ask(Read(number, source.record, may_replace))
        if not isinstance(brief, Brief):
            return brief
        source, around = replace(source, record=brief.record), brief.around
        if task.sight is not None and sees_the_same(source, around, task.sight):
            return Finish(
                number, file, unaffected=Unaffected(source.record.id, task.revision, around.site_revision)
            )
        extractor = self._patiently(lambda: self._extractors.of(task.fingerprint))
        if task.record is None and (upload.reference or not file):
            kept = encode(Upload(b"", mask=upload.mask)) if upload.reference else inline
            file = self._patiently(lambda: self._files.put(kept))
        start = time.perf_counter()
        put = extract(source, task.revision, extractor, around)
        _SECONDS.labels("panorama" if source.record.pose else "photo").observe(
            seconds := time.perf_counter() - start
        )
        log.info("extracted", capture=put.id, descriptors=len(put.descriptors), ms=round(1e3 * seconds))
        return Finish(number, file, encode_event(put), may_replace)

    def _ask(self, request: ToIndexer) -> Any:
        def once() -> Any:
            content = encode(self._files.pack(encode(request)))
            reply = self._bus.run(self._bus.client.request(INDEXER_SUBJECT, content, TIMEOUT_S))
            return decode(self._files.unpack(decode(reply.data, Parcel)), ToExtractor)  # type: ignore[arg-type]

        return self._patiently(once)
