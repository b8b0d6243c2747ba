"""Answers the extractors: whether to begin a job, what stands around its capture, and what came of it."""

from dataclasses import replace

from msgspec import structs

from garosu.errors import InputError, UnavailableError
from garosu.store.codec import decode_event
from garosu.store.events import CapturePut
from garosu.store.ingest import SUPERSEDED, judge, not_added
from garosu.store.jobs import Status
from garosu.store.rules import PutCapture, wanted, with_correction
from garosu.store.surroundings import surroundings
from garosu_services.indexer.intake import Intake, OpenJob
from garosu_services.indexer.journal import Journal
from garosu_services.indexer.upkeep import Upkeep
from garosu_services.runtime.process import log
from garosu_services.runtime.tickets import Begin, Brief, Finish, Read, Task, ToExtractor, ToIndexer, Verdict

_MOST_ATTEMPTS = 5
_DONE, _LATER = Verdict("done"), Verdict("later")


class Desk:
    """Every request can be repeated, and any may be the first that a restarted indexer hears of its job."""

    def __init__(self, journal: Journal, intake: Intake, upkeep: Upkeep, orphan_age_s: float) -> None:
        self._orphan_age_s = orphan_age_s
        self._journal, self._catalogue, self._intake, self._upkeep = (
            journal,
            journal.catalogue,
            intake,
            upkeep,
        )

    def answer(self, request: ToIndexer) -> ToExtractor:
        self._intake.wait_for(request.message)
        with self._journal.deciding():
            if (opened := self._intake.open.get(request.message)) is None:
                return _DONE
            try:
                match request:
                    case Begin():
                        return self._begin(opened, request.attempt)
                    case Read():
                        return self._brief(opened, request)
                    case Finish():
                        return self._finish(opened, request)
            except UnavailableError:
                raise
            except Exception as error:
                log.exception("a job failed", job=opened.job.id)
                return self._fail(opened, f"{opened.job.name}: {error}")

    def _revision(self, opened: OpenJob) -> int:
        own = self._catalogue.revision_of(opened.job.id)
        if opened.ticket.kind == "refresh":
            held = self._catalogue.index().captures.held(opened.ticket.capture_id or "")
            return held.revision if held else 0
        return min(opened.ticket.revision or own, own)

    def _begin(self, opened: OpenJob, attempt: str) -> ToExtractor:
        ticket, catalogue, revision = opened.ticket, self._catalogue, self._revision(opened)
        capture_id, is_refresh = ticket.capture_id or "", ticket.kind == "refresh"
        index = catalogue.indexes.get(ticket.fingerprint or "") if is_refresh else catalogue.index()
        held = catalogue.index().captures.held(capture_id)
        if not is_refresh and self._must_wait(opened):
            return _LATER
        record = held.record if held and ticket.kind != "add" else None
        is_overtaken = (held and held.revision > revision) or (
            ticket.retry_of and catalogue.jobs.is_overtaken(opened.job)
        )
        if index is None or is_overtaken or not (record or ticket.kind == "add"):
            return self._close(opened, "skipped", f"{ticket.name}: {SUPERSEDED}")
        opened.attempts.add(attempt)
        if len(opened.attempts) > _MOST_ATTEMPTS:
            return self._fail(opened, f"{ticket.name}: extractors stopped {_MOST_ATTEMPTS} times while on it")
        if record is None:
            return Task(ticket, index.fingerprint, revision, ticket.upload, None)
        sight = None
        if not is_refresh:
            try:
                record.panorama_pose(ticket.name)
            except InputError as error:
                return self._fail(opened, str(error))
            record = replace(record, correction=ticket.pose)
        elif (cut := index.captures.held(capture_id)) and cut.revision == revision:
            if not index.captures.is_stale(capture_id):
                return self._close(opened, "unchanged")
            sight = info.sight if (info := index.captures.info(capture_id)) else None
        return Task(ticket, index.fingerprint, revision, catalogue.upload_of(capture_id), record, sight)

    def _must_wait(self, opened: OpenJob) -> bool:
        """What an add or a pose does depends on what the one before it left, so those of an id take turns."""
        return self._upkeep.holds_adds or any(
            other.job.id < opened.job.id
            and other.job.capture_id == opened.job.capture_id
            and other.job.kind != "refresh"
            for other in self._intake.open.values()
        )

    def _brief(self, opened: OpenJob, read: Read) -> ToExtractor:
        index, record = self._catalogue.index(), read.record
        if opened.ticket.kind == "add" and opened.ticket.revision is None:
            held = index.captures.held(record.id)
            record = with_correction(held, record)
            if not wanted(held, record, read.may_replace):
                self._intake.finish(
                    opened, opened.job.with_outcome(not_added(index, record, opened.job.name))
                )
                return _DONE
        return Brief(record, surroundings(index, record, self._revision(opened)))

    def _finish(self, opened: OpenJob, finish: Finish) -> ToExtractor:
        ticket, job, catalogue = opened.ticket, opened.job, self._catalogue
        index = (
            catalogue.indexes.get(ticket.fingerprint or "") if ticket.kind == "refresh" else catalogue.index()
        )
        # Its files may have gone with it, which is no failure.
        if index is None or (
            ticket.kind != "add" and finish.upload != catalogue.upload_of(job.capture_id or "")
        ):
            return self._close(opened, "skipped", f"{job.name}: {SUPERSEDED}")
        if finish.failure:
            return self._fail(opened, finish.failure)
        if finish.unaffected:
            self._intake.finish(
                opened, job.finished("unchanged"), unaffected=(index.fingerprint, finish.unaffected)
            )
            return _DONE
        put = decode_event(finish.put)
        if put.revision != self._revision(opened):
            return self._close(opened, "skipped", f"{job.name}: {SUPERSEDED}")
        # After a long outage, a file that the extractor stored may have been swept as an orphan.
        own_file = finish.upload if ticket.kind == "add" and finish.upload != ticket.upload else None
        is_doubtful = own_file and own_file.age_s > self._orphan_age_s / 2
        if is_doubtful or (isinstance(put, CapturePut) and put.fingerprint != index.fingerprint):
            opened.attempts.clear()
            return _LATER
        if not (isinstance(put, CapturePut) and put.id == job.capture_id and put.is_for(index.profile)):
            return self._fail(opened, f"{job.name}: its descriptors are not of this database's profile")
        command = PutCapture(put, finish.may_replace)
        if ticket.kind == "refresh":
            is_taken = bool(index.decide(command))
            job = job.finished("replaced" if is_taken else "unchanged")
        else:
            is_taken, outcome = judge(index, command, job.name, renew=ticket.revision is not None)
            job = job.with_outcome(outcome)
        self._intake.finish(opened, job, [put] * is_taken, finish.upload)
        return _DONE

    def _close(self, opened: OpenJob, change: Status, reason: str | None = None) -> Verdict:
        self._intake.finish(opened, opened.job.finished(change, reason))
        return _DONE

    def _fail(self, opened: OpenJob, reason: str) -> Verdict:
        ticket = opened.ticket
        if (
            ticket.kind == "add"
            and ticket.upload is None
            and (stored := self._intake.stream.at(opened.message))
        ):
            # A producer's message is about to leave the queue, and a retry will need it.
            opened.ticket = structs.replace(ticket, upload=self._journal.log.files.put(stored.data))
        return self._close(opened, "failed", reason)
