"""Puts the indexer together."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs
from nats.aio.msg import Msg
from prometheus_client import Gauge

from garosu.atomic import write_whole
from garosu.client import requests
from garosu.errors import DatabaseError, InputError, UnavailableError
from garosu.features.tables import tables_for
from garosu.profiles import profile_named
from garosu.store.codec import decode, encode
from garosu.store.jobs import Job
from garosu.store.questions import GetSummary, ListJobs, with_info
from garosu.store.replication.entry import Generations
from garosu.store.requests import Question, Result
from garosu_services.indexer.catalogue import Catalogue
from garosu_services.indexer.desk import Desk
from garosu_services.indexer.geo_feed import GeoFeed
from garosu_services.indexer.intake import Intake
from garosu_services.indexer.journal import Journal
from garosu_services.indexer.lease import RENEW_EVERY_S, Lease
from garosu_services.indexer.sweeper import Sweeper
from garosu_services.indexer.upkeep import Upkeep, new_generation
from garosu_services.runtime import tickets
from garosu_services.runtime.bus import Bus
from garosu_services.runtime.calls import current_call
from garosu_services.runtime.event_log import EventLog
from garosu_services.runtime.files import Parcel
from garosu_services.runtime.geo_set import GeoSet
from garosu_services.runtime.process import Process, fail, log
from garosu_services.runtime.rpc_server import routes, serve_rpcs
from garosu_services.runtime.stages import AwaitCommand
from garosu_services.runtime.streams import MissingStreamError, Stream

_LONG_POLL_S = 1.0
_SWEEP_EVERY_S = 0.1
_MEASURE_EVERY_S = 1.0
_REDIS_TIMEOUT_S = 2.0

_DEPTH = Gauge("garosu_queue_depth", "Jobs that are not finished")
_LIMIT = Gauge("garosu_queue_limit", "Adds that the queue holds before it pushes back")
_FAILED = Gauge("garosu_failed_jobs", "Failed jobs that can still be retried")
_STALE = Gauge("garosu_stale_panoramas", "Panoramas not yet checked against a changed site")
_STREAM_BYTES = Gauge("garosu_stream_bytes", "What each stream holds", ["stream"])


def start(process: Process) -> None:
    settings, folder, bus = process.settings, process.claim_folder("indexer"), Bus(process)
    event_log, queue = EventLog(bus), Stream(bus, "jobs")
    for stream, limit in (
        (event_log.stream, None),
        (event_log.files.stream, None),
        (queue, settings.queue_limit),
    ):
        process.until_done(partial(stream.declare, settings.stream_replicas, limit))
    for name, topics in tickets.CONSUMERS.items():
        process.until_done(partial(queue.declare_consumer, name, topics, settings.job_timeout_s))

    identity = _identity(folder)
    lease = Lease(bus, identity, settings.stream_replicas)
    journal = Journal(Catalogue(folder, event_log), event_log, identity)

    def take_over() -> None:
        # A standby keeps up, so that it has little to read when its turn comes.
        journal.replay()
        lease.acquire()

    process.until_done(take_over)
    process.on_stop.callback(lease.release)
    process.repeat(lease.renew, RENEW_EVERY_S)
    process.until_done(journal.replay)
    process.until_done(partial(_found, journal, settings.profile))
    Indexer(process, journal, queue).start()


def _identity(folder: Path) -> str:
    if not (path := folder / "identity").exists():
        write_whole(path, uuid.uuid4().hex.encode())
    return path.read_text()


def _found(journal: Journal, profile: str) -> None:
    with journal.deciding():
        if not journal.catalogue.indexes:
            first = new_generation(profile, tables_for(profile_named(profile)).read())
            journal.write(generations=Generations(first))


class Indexer:
    def __init__(self, process: Process, journal: Journal, queue: Stream) -> None:
        self._process, self._journal, self._catalogue = process, journal, journal.catalogue
        self._intake = Intake(journal, queue)
        self._upkeep = Upkeep(journal, self._intake)
        self._desk = Desk(journal, self._intake, self._upkeep, process.settings.orphan_age_s)

    def start(self) -> None:
        process, intake, upkeep = self._process, self._intake, self._upkeep
        process.repeat(GeoFeed(self._catalogue, GeoSet(process.settings, _REDIS_TIMEOUT_S)).step)
        end = process.until_done(intake.head.refresh).last_sequence
        process.repeat(intake.take_more)
        process.until_done(partial(intake.wait_for, end))
        intake.forget_what_others_finished()

        sweeper = Sweeper(self._journal, intake, process.settings)
        process.repeat(upkeep.step, pause_s=0.05)
        process.repeat(sweeper.sweep, _SWEEP_EVERY_S)
        process.repeat(sweeper.expire, sweeper.expiry_period_s)
        process.repeat(sweeper.delete_orphans, process.settings.orphan_age_s)
        process.repeat(self._measure, _MEASURE_EVERY_S)
        pool = ThreadPoolExecutor(8)
        intake.stream.bus.subscribe(tickets.INDEXER_SUBJECT, lambda asked: pool.submit(self._reply, asked))
        handlers = dict.fromkeys(requests.QUESTIONS, self._ask) | {
            AwaitCommand: self._await_command,
            requests.AwaitJobs: self._await_jobs,
            requests.RetryJobs: self._retry,
            requests.StartReindex: lambda request: upkeep.start_reindex(request.profile, request.tables),
            requests.GetBacklog: lambda request: upkeep.backlog(request.after_job),
        }
        serve_rpcs(
            process, routes({kind: partial(self._answer, handle) for kind, handle in handlers.items()})
        )
        process.set_ready(True)

    def _answer(self, handle: Any, request: object) -> object:
        result = handle(request)
        # The log, not the catalogue: an entry's job can be seen to be finished before the cursor has moved.
        current_call().sequence = self._journal.log.head.sequence
        return result

    def _ask(self, question: Question[Result]) -> Result:
        if isinstance(question, ListJobs | GetSummary):
            with suppress(UnavailableError):
                self._intake.wait_for(self._intake.head.sequence)
        while True:
            index = self._catalogue.index()
            try:
                return question.answer(self._catalogue, index)
            except DatabaseError:
                if index is self._catalogue.index():
                    raise

    def _await_command(self, request: AwaitCommand) -> bytes:
        self._intake.wait_for(request.job_id, current_call().remaining_s(60))
        if (done := self._catalogue.finished(request.job_id)) is None:
            raise DatabaseError(f"job {request.job_id} has been applied, but its result is no longer known")
        if done.error:
            raise InputError(*done.error)
        return done.response

    def _await_jobs(self, request: requests.AwaitJobs) -> list[Job]:
        last, wanted = max(request.ids, default=0), set(request.ids)
        try:
            self._intake.wait_for(last)
        except UnavailableError:
            if last > self._intake.head.refresh().last_sequence:
                raise InputError(f"job {last}", "has not been submitted") from None
            raise
        with self._journal.changed:
            self._journal.changed.wait_for(
                lambda: wanted.isdisjoint(opened.job.id for opened in self._intake.open.values()),
                _LONG_POLL_S,
            )
        return [self._job(job_id) for job_id in request.ids]

    def _retry(self, request: requests.RetryJobs) -> list[Job]:
        for job_id in request.ids:
            done = self._catalogue.finished(job_id)
            # A message that was no job at all has nothing to try again.
            if self._job(job_id).status == "failed" and done and done.ticket and done.ticket.capture_id:
                self._intake.enqueue(tickets.UPKEEP, structs.replace(done.ticket, retry_of=job_id))
        return [self._job(job_id) for job_id in request.ids]

    def _job(self, job_id: int) -> Job:
        if (job := self._catalogue.jobs.get(job_id)) is None:
            raise InputError(f"job {job_id}", "is no longer known; `garosu list` shows what is indexed")
        return with_info(job, self._catalogue.index())

    def _reply(self, message: Msg) -> None:
        """With no reply, the extractor asks again."""
        bus, files = self._intake.stream.bus, self._journal.log.files
        try:
            request: Any = decode(files.unpack(decode(message.data, Parcel)), tickets.ToIndexer)  # type: ignore[arg-type]
            bus.run(message.respond(encode(files.pack(encode(self._desk.answer(request))))))
        except UnavailableError as error:
            log.warning("an extractor was not answered", cause=str(error))
        except Exception:
            log.exception("an extractor was not answered")

    def _measure(self) -> None:
        intake, event_log = self._intake, self._journal.log
        _DEPTH.set(len(intake.open) + max(intake.head.sequence - intake.taken, 0))
        _LIMIT.set(self._process.settings.queue_limit)
        _FAILED.set(self._catalogue.jobs.count("failed"))
        with self._journal.changed:
            _STALE.set(self._catalogue.index().captures.stale_count())
        try:
            for stream in (event_log.stream, event_log.files.stream, intake.stream):
                _STREAM_BYTES.labels(stream.name).set(stream.state().size_bytes)
            with self._journal.deciding():
                event_log.check(self._catalogue)
        except MissingStreamError as error:
            fail(error)
