"""A database that a running system holds. Its writes are queued, so this is mostly a matter of waiting."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from garosu.captures.capture import Capture, Pose
from garosu.captures.files import check_length, open_file
from garosu.captures.formats import MAX_IMAGE_BYTES, read_image_file
from garosu.captures.images import Picture
from garosu.captures.upload import Upload
from garosu.client import requests
from garosu.client.contracts import MAX_MESSAGE_BYTES
from garosu.client.retrying import retrying
from garosu.errors import DatabaseError, InputError, OverloadedError, UnavailableError
from garosu.parallel import Progress, no_progress
from garosu.profiles import Profile
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.store.archive import Archive
from garosu.store.codec import encode_event
from garosu.store.events import CaptureInfo
from garosu.store.jobs import Job, Outcome, failed_among
from garosu.store.labels import check_labels
from garosu.store.questions import MOST_JOBS, FindCapture, ListJobs
from garosu.store.requests import Request, Result

_BATCH = 32
_AWAITED_AT_ONCE = 256
_HEAD_BYTES = 256
_POLL_S = 0.1
_PATIENCE_S = 60
"""For an indexer to come back, while what was queued is waited for."""
_MAX_UPLOAD_BYTES = MAX_MESSAGE_BYTES - 1_000_000


class Gateway(Protocol):
    """A gateway itself, or a channel to one."""

    def call(self, request: Request[Result]) -> Result: ...

    def submit(self, uploads: Iterable[Upload]) -> list[Job]: ...

    def close(self) -> None: ...


class Served:
    def __init__(self, location: str, gateway: Gateway) -> None:
        self.location = location
        self._gateway = gateway

    def close(self) -> None:
        self._gateway.close()

    def recognize(self, photo: Picture, options: QueryOptions) -> Answer:
        try:
            return self._gateway.call(requests.Recognize(photo.data, options))
        except InputError as error:
            # The server is not told what the photo is called.
            raise InputError(photo.name if error.source == "image" else error.source, error.cause) from None

    def ask(self, question: Request[Result]) -> Result:
        return self._gateway.call(question)

    def edit(self, edit: Request[Result]) -> Result:
        return self._gateway.call(edit)

    def edit_site(self, edit: Request[Result], on_progress: Progress) -> tuple[Result, list[CaptureInfo]]:
        if getattr(edit, "dry_run", False):
            return self.edit(edit), []
        last_job = self.ask(requests.GetBacklog()).last_job
        return self.edit(edit), self._settle(last_job, on_progress)

    def add(self, captures: Sequence[Capture], on_progress: Progress, wait: bool) -> list[Job]:
        jobs: list[Job] = []
        waiting = _Waiting(self, jobs, len(captures), on_progress)
        for start in range(0, len(captures), _BATCH):
            jobs += self._submit(captures[start : start + _BATCH])
            if wait:
                waiting.until_at_most(_AWAITED_AT_ONCE)
        if wait:
            waiting.until_at_most(0)
        return [
            replace(
                job, name=capture.label, capture_id=capture.id if job.status == "failed" else job.capture_id
            )
            for job, capture in zip(jobs, captures, strict=True)
        ]

    def _submit(self, captures: Sequence[Capture]) -> list[Job]:
        refused: dict[int, Job] = {}

        def uploads() -> Iterator[Upload]:
            for number, capture in enumerate(captures):
                try:
                    yield _upload(capture)
                except InputError as error:
                    refused[number] = Job(0, "add", capture.label, capture.id).finished("failed", str(error))

        queued = iter(self._gateway.submit(uploads()))
        return [refused.get(number) or next(queued) for number in range(len(captures))]

    def add_archive(self, archive: Archive, on_progress: Progress) -> list[Outcome]:
        shift, jobs = self.edit(archive.merge()), list[Job]()
        waiting = _Waiting(self, jobs, archive.manifest.captures, on_progress)
        for number in range(archive.manifest.captures):
            put, source = archive.capture(number)
            files = source.picture.data, source.mask.data if source.mask else None
            jobs.append(self.ask(requests.ImportCapture(encode_event(put), put.revision + shift, *files)))
            if len(jobs) % _BATCH == 0:
                waiting.until_at_most(_AWAITED_AT_ONCE)
        waiting.until_at_most(0)
        self._settle(None, on_progress)
        return [job.outcome for job in jobs]

    def retry(self, job_ids: Iterable[int], on_progress: Progress) -> list[Job]:
        failed = failed_among(self.ask(ListJobs("failed", limit=MOST_JOBS)), job_ids)
        jobs: list[Job] = []
        waiting = _Waiting(self, jobs, len(failed), on_progress)
        for start in range(0, len(failed), _BATCH):
            jobs += self.ask(requests.RetryJobs([job.id for job in failed[start : start + _BATCH]]))
            waiting.until_at_most(0)
        return jobs

    def correct_pose(self, id_or_name: str, pose: Pose) -> str:
        record = self.ask(FindCapture(id_or_name)).record
        record.panorama_pose(id_or_name)
        jobs = [self.ask(requests.CorrectPose(record.id, pose))]
        _Waiting(self, jobs, 1, no_progress).until_at_most(0)
        if jobs[0].status == "failed":
            raise DatabaseError(jobs[0].reason)
        return record.id

    def reindex(self, profile: Profile, tables: bytes, on_progress: Progress) -> None:
        self.ask(requests.StartReindex(profile.name, tables))
        for backlog in self._backlogs(None):
            if backlog.to_reindex is None:
                return
            on_progress(backlog.captures - backlog.to_reindex, backlog.captures)

    def exporting(self, archive: Path) -> AbstractContextManager[object]:
        return nullcontext()

    def patiently(self, request: Request[Result]) -> Result:
        try:
            return retrying(
                lambda: self.ask(request), lambda _: time.sleep(OverloadedError.RETRY_AFTER_S), _PATIENCE_S
            )
        except UnavailableError as error:
            raise UnavailableError(f"{error}. What was queued is safe, and will be done") from error

    def _settle(self, after_job: int | None, on_progress: Progress) -> list[CaptureInfo]:
        most = 0
        for backlog in self._backlogs(after_job):
            if not backlog.stale_panoramas:
                break
            most = max(most, backlog.stale_panoramas)
            on_progress(most - backlog.stale_panoramas, most)
        return backlog.extracted

    def _backlogs(self, after_job: int | None) -> Iterator[requests.Backlog]:
        while True:
            yield (backlog := self.patiently(requests.GetBacklog(after_job)))
            if backlog.failure:
                raise DatabaseError(backlog.failure)
            time.sleep(_POLL_S)


class _Waiting:
    """Brings a growing list of jobs up to date, in place."""

    def __init__(self, backend: Served, jobs: list[Job], total: int, on_progress: Progress) -> None:
        self._backend, self._jobs = backend, jobs
        self._report: Callable[[], None] = lambda: on_progress(len(jobs) - len(self._queued), total)
        self._queued: list[int] = []
        self._seen = 0
        on_progress(0, total)

    def until_at_most(self, most: int) -> None:
        jobs = self._jobs
        self._queued += [n for n in range(self._seen, len(jobs)) if jobs[n].status == "queued"]
        self._seen = len(jobs)
        while len(self._queued) > most:
            places = self._queued[: min(len(self._queued) - most, _AWAITED_AT_ONCE)]
            found = self._backend.patiently(requests.AwaitJobs([jobs[place].id for place in places]))
            for place, job in zip(places, found, strict=True):
                jobs[place] = job
            self._queued = [place for place in self._queued if jobs[place].status == "queued"]
            self._report()
        self._report()


def _upload(capture: Capture) -> Upload:
    check_labels(capture)
    image, mask = _content(capture.image), None if capture.mask is None else _content(capture.mask)
    check_length(capture.label, len(image) + len(mask or b""), _MAX_UPLOAD_BYTES)
    return Upload.of(capture, image, mask)


def _content(file: Path | str | bytes) -> bytes:
    if isinstance(file, bytes):
        return file
    try:
        return read_image_file(Path(file))
    except InputError:
        # The start of what is no image is enough for it to become a failed job, with the same reason.
        with open_file(Path(file), MAX_IMAGE_BYTES) as stream:
            return stream.read(_HEAD_BYTES)
