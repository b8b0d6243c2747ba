"""A database in a folder, which any number of threads and processes can share."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture
from garosu.captures.query_picture import QueryPicture
from garosu.captures.upload import Upload
from garosu.errors import GarosuError, InputError
from garosu.features.extractor import Extractor
from garosu.features.local import WORKING_SIDE
from garosu.parallel import Progress, map_in_order, no_progress
from garosu.profiles import Profile
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.search.recognizer import Recognizer
from garosu.store.archive import Archive, imported
from garosu.store.codec import decode, encode
from garosu.store.events import CaptureInfo
from garosu.store.extraction import check_extractor, extract_among, stored_source
from garosu.store.folder import Folder
from garosu.store.index import Index
from garosu.store.ingest import SUPERSEDED, Extracted, add_captures, commit, in_batches
from garosu.store.jobs import HISTORY, Job, Outcome, failed_among
from garosu.store.refresh import refresh
from garosu.store.reindex import reindex
from garosu.store.requests import Edit, Question, Result, Turn
from garosu.store.rules import PutCapture


@dataclass(frozen=True, slots=True)
class _Retry:
    """A failed capture, with its files' paths in place of their bytes."""

    upload: Upload
    image: str
    mask: str | None


class Embedded:
    def __init__(self, folder: Folder, model: Path | str | None) -> None:
        self.location = str(folder.path)
        self._folder = folder
        self._model = model
        self._loaded: Extractor | None = None
        self._loading = threading.Lock()
        folder.index()

    def close(self) -> None:
        self._folder.close()

    def recognize(self, photo: Picture, options: QueryOptions) -> Answer:
        def on(index: Index) -> Answer:
            extractor, stack = self._extractor(index), self._folder.stack(index)
            return Recognizer(index.profile, extractor, stack, stack, index.site.attributes).recognize(
                QueryPicture.of(photo, WORKING_SIDE), options
            )

        return self._folder.on_current_index(on)

    def ask(self, question: Question[Result]) -> Result:
        return self._folder.on_current_index(partial(question.answer, self._folder))

    def edit(self, edit: Edit[Result], expected: Index | None = None) -> Result:
        with self._folder.writing(expected) as index:
            revision = index.ledger.counter("revision") + 1
            events, result = edit.plan(Turn(index, revision))
            if not edit.dry_run:
                index.next_revision(edit.revisions)
                index.record(events)
        return result

    def edit_site(self, edit: Edit[Result], on_progress: Progress) -> tuple[Result, list[CaptureInfo]]:
        return self.edit(edit), [] if edit.dry_run else self._refresh(on_progress)

    def add(self, captures: Sequence[Capture], on_progress: Progress, wait: bool) -> list[Job]:
        """There is no queue, so it always waits."""
        with self._folder.writing() as index:
            first_revision = index.next_revision(len(captures))
        return self._add(dict(enumerate(captures, first_revision)), on_progress)

    def retry(self, job_ids: Iterable[int], on_progress: Progress) -> list[Job]:
        book, captures, ended = self._folder.jobs, {}, []
        for job in failed_among(book.newest("failed", None, -1), job_ids):
            if book.is_overtaken(job):
                book.record(skipped := job.finished("skipped", f"{job.name}: {SUPERSEDED}"))
                ended.append(skipped)
            elif payload := book.payload(job.id):
                kept = decode(payload, _Retry)
                captures[job.id] = replace(kept.upload.capture(), image=kept.image, mask=kept.mask)
            else:
                ended.append(job.finished("failed", f"{job.name}: its bytes were not kept; add it again"))
        return sorted(self._add(captures, on_progress) + ended, key=lambda job: job.id)

    def _add(self, by_revision: dict[int, Capture], on_progress: Progress) -> list[Job]:
        folder, book = self._folder, self._folder.jobs
        outcomes = folder.on_current_index(
            lambda index: add_captures(folder, index, self._extractor(index), by_revision, on_progress)
        )
        jobs = [
            Job(id_, "add", o.image).with_outcome(o) for id_, o in zip(by_revision, outcomes, strict=True)
        ]
        with book.ledger.transaction():
            for job in jobs:
                book.record(job, _to_retry(by_revision[job.id]) if job.status == "failed" else None)
            book.forget_before(datetime.now(UTC) - HISTORY)
        self._refresh(no_progress)
        return jobs

    def add_archive(self, archive: Archive, on_progress: Progress) -> list[Outcome]:
        outcomes = self._folder.on_current_index(partial(self._add_archive, archive, on_progress))
        self._refresh(on_progress)
        return outcomes

    def _add_archive(self, archive: Archive, on_progress: Progress, index: Index) -> list[Outcome]:
        if archive.fingerprints - {index.fingerprint}:
            self._extractor(index)  # if it cannot be had, nothing has been written
        shift = self.edit(archive.merge(), index)

        def prepare(number: int) -> Extracted:
            put, source = archive.capture(number)
            revision = put.revision + shift
            put = imported(put, revision, index.fingerprint) or extract_among(
                index, source, revision, self._extractor(index)
            )
            return Extracted(source, PutCapture(put, may_replace=True))

        outcomes: list[Outcome] = []
        for batch in in_batches(map_in_order(prepare, range(archive.manifest.captures))):
            # Renewed, or the removals just shifted would hide the photos that came after them.
            outcomes += commit(self._folder, index, batch, renew=True)
            on_progress(len(outcomes), archive.manifest.captures)
        return outcomes

    def correct_pose(self, id_or_name: str, pose: Pose) -> str:
        def on(index: Index) -> str:
            with self._folder.writing(index):
                record, revision = index.captures.find(id_or_name).record, index.next_revision()
            record.panorama_pose(id_or_name)
            source = stored_source(self._folder, replace(record, correction=pose))
            put = extract_among(index, source, revision, self._extractor(index))
            commit(self._folder, index, [Extracted(source, PutCapture(put, may_replace=True))])
            return record.id

        capture_id = self._folder.on_current_index(on)
        self._refresh(no_progress)
        return capture_id

    def reindex(self, profile: Profile, tables: bytes, on_progress: Progress) -> None:
        reindex(self._folder, Extractor(profile, tables, self._model), tables, on_progress)

    def exporting(self, archive: Path) -> AbstractContextManager[object]:
        if self._folder.path.resolve() in archive.resolve().parents:
            raise InputError(archive, "is inside the database; export to another folder")
        return self._folder.lock

    def _refresh(self, on_progress: Progress) -> list[CaptureInfo]:
        folder = self._folder
        return folder.on_current_index(
            lambda index: refresh(
                folder, index, partial(self._extractor, index), partial(folder.writing, index), on_progress
            )
        )

    def _extractor(self, index: Index) -> Extractor:
        with self._loading:
            if self._loaded is None or self._loaded.fingerprint != index.fingerprint:
                tables = index.tables
                check_extractor(self.location, index.profile, tables, index.fingerprint)
                self._loaded = Extractor(index.profile, tables, self._model)
            return self._loaded


def _to_retry(capture: Capture) -> bytes | None:
    if isinstance(capture.image, bytes) or isinstance(capture.mask, bytes):
        return None
    image = str(Path(capture.image).absolute())
    mask = str(Path(capture.mask).absolute()) if capture.mask else None
    try:
        payload = encode(_Retry(Upload.of(capture, b"", None), image, mask))
        decode(payload, _Retry)
    except (GarosuError, ValueError, NotImplementedError):
        return None  # its own fields are what is wrong, so trying again could not help
    return payload
