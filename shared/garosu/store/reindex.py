"""Extracts everything again into a second index, while the first goes on serving."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from garosu.errors import DatabaseError, InputError
from garosu.features.extractor import Extractor
from garosu.parallel import Progress, map_in_order, no_progress
from garosu.store.events import CaptureEvent, CaptureRemoved
from garosu.store.extraction import extract_among, stored_source
from garosu.store.folder import Folder
from garosu.store.index import Index
from garosu.store.ingest import in_batches
from garosu.store.refresh import refresh


def reindex(folder: Folder, extractor: Extractor, tables: bytes, on_progress: Progress) -> None:
    with _sole_reindexer(folder):
        old = folder.index()
        new = _open_successor(folder, old, extractor, tables)
        _catch_up(folder, old, new, extractor, on_progress)
        # Writers wait only for what they changed during this last pass.
        _catch_up(folder, old, new, extractor)
        with folder.lock:
            _catch_up(folder, old, new, extractor)
            new.ledger.advance("revision", old.ledger.counter("revision") - new.ledger.counter("revision"))
            new.ledger.close()
            old.ledger.close()
            folder.switch_to(new)


@contextmanager
def _sole_reindexer(folder: Folder) -> Iterator[None]:
    try:
        with FileLock(folder.path / ".reindexing", timeout=0):
            yield
    except Timeout as error:
        raise DatabaseError(f"{folder.path}: another reindex is running") from error


def _open_successor(folder: Folder, old: Index, extractor: Extractor, tables: bytes) -> Index:
    """Named for what it comes from and what it holds, so that an interrupted run finds it again."""
    generation = int(old.path.name.split("-")[1], 16) + 1
    path = folder.path / f"index-{generation:x}-{extractor.fingerprint}"
    folder.drop_indexes_but(old.path, path)
    try:
        new = Index(path)
        new.repair()
        return new
    except (DatabaseError, InputError):
        shutil.rmtree(path, ignore_errors=True)
        return Index.create(path, extractor.profile, tables)


def _catch_up(
    folder: Folder, old: Index, new: Index, extractor: Extractor, on_progress: Progress = no_progress
) -> None:
    buildings = _differing(old.site.revisions(), new.site.revisions())
    with new.changing():
        new.record([event for building_id in buildings if (event := old.site.event(building_id))])

    def redo(capture_id: str) -> CaptureEvent | None:
        held = old.captures.held(capture_id)
        assert held is not None
        if held.record is None:
            return CaptureRemoved(capture_id, held.revision)
        try:
            return extract_among(new, stored_source(folder, held.record), held.revision, extractor)
        except (DatabaseError, InputError) as error:
            if old.captures.held(capture_id) != held:
                return None  # its image went with it, and the next pass sees that
            raise DatabaseError(f"{error}. Remove capture {capture_id}, then reindex again") from error

    revisions = old.captures.revisions()
    missing = _differing(revisions, new.captures.revisions())
    done = len(revisions) - len(missing)
    on_progress(done, len(revisions))
    for batch in in_batches(map_in_order(redo, missing)):
        with new.changing():
            new.record([event for event in batch if event])
        on_progress(done := done + len(batch), len(revisions))
    refresh(folder, new, lambda: extractor, new.changing)


def _differing(old: dict[str, int], new: dict[str, int]) -> list[str]:
    return [id_ for id_, revision in old.items() if new.get(id_) != revision]
