"""Brings panoramas up to date with a site that has changed."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from garosu.errors import DatabaseError, GarosuError, InputError
from garosu.features.extractor import Extractor
from garosu.parallel import Progress, map_in_order, no_progress
from garosu.store.events import CaptureInfo, CapturePut
from garosu.store.extraction import extract, sees_the_same, stored_source
from garosu.store.folder import Folder
from garosu.store.index import Index
from garosu.store.ingest import in_batches
from garosu.store.rules import PutCapture
from garosu.store.surroundings import surroundings


@dataclass(frozen=True, slots=True)
class Unaffected:
    """A panorama sees no difference in this revision of the site."""

    capture_id: str
    revision: int
    site_revision: int


def refresh(
    folder: Folder,
    index: Index,
    extractor: Callable[[], Extractor],
    writing: Callable[[], AbstractContextManager[object]],
    on_progress: Progress = no_progress,
) -> list[CaptureInfo]:
    """Casts the stale panoramas' rays again, and extracts and returns those that see a difference.

    The marks are in the ledger, so the next write finishes what a crash left.
    """
    extracted: list[CaptureInfo] = []
    failures: dict[str, GarosuError] = {}

    def check(capture_id: str) -> CapturePut | Unaffected | None:
        with index.ledger.transaction():
            held, info = index.captures.held(capture_id), index.captures.info(capture_id)
        if not (held and info and info.record.pose):
            return None
        try:
            source = stored_source(folder, info.record)
        except (DatabaseError, InputError) as error:
            failures[capture_id] = error
            return None
        around = surroundings(index, info.record, held.revision)
        if sees_the_same(source, around, info.sight):
            return Unaffected(capture_id, held.revision, around.site_revision)
        return extract(source, held.revision, extractor(), around)

    while stale := [capture_id for capture_id in index.captures.stale() if capture_id not in failures]:
        done = 0
        on_progress(done, len(stale))
        for batch in in_batches(map_in_order(check, stale)):
            with writing():
                puts = [PutCapture(item, may_replace=True) for item in batch if isinstance(item, CapturePut)]
                extracted += [event.info for event in index.submit(puts) if isinstance(event, CapturePut)]
                for item in batch:
                    if isinstance(item, CapturePut):
                        index.captures.mark_fresh(item.id, item.revision, item.site_revision)
                    elif item:
                        index.captures.mark_fresh(item.capture_id, item.revision, item.site_revision)
            on_progress(done := done + len(batch), len(stale))
    for capture_id in set(failures).intersection(index.captures.stale()):
        raise DatabaseError(f"{failures[capture_id]}. Remove capture {capture_id}, and add it again")
    return extracted
