"""Writes a database, wherever it is, as an archive."""

import zipfile
from pathlib import Path

import msgspec

from garosu.atomic import replacing
from garosu.backend import Backend
from garosu.errors import DatabaseError, InputError
from garosu.parallel import Progress
from garosu.store.archive import MANIFEST, TABLES, Manifest
from garosu.store.capture_table import NO_SUCH_CAPTURE
from garosu.store.codec import FORMAT_VERSION
from garosu.store.questions import DownloadCapture, DownloadSite, GetMethod, ListCaptures


def export_archive(backend: Backend, path: Path, on_progress: Progress) -> None:
    if path.exists() and not _is_export(path):
        raise InputError(path, "exists and is not an earlier export; choose another name")
    with backend.exporting(path), replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        method = backend.ask(GetMethod())
        captures, capture_revision = _write_captures(backend, archive, on_progress)
        # After the captures, so that a building removed meanwhile hides those of it that were written.
        buildings, site_revision = _write_buildings(backend, archive)
        if backend.ask(GetMethod()).fingerprint != method.fingerprint:
            raise DatabaseError(f"{backend.location}: the database was reindexed meanwhile; run this again")
        revision = max(capture_revision, site_revision)
        manifest = Manifest(FORMAT_VERSION, method.profile, revision, buildings, captures)
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
        archive.writestr(TABLES, method.tables)


def _write_captures(backend: Backend, archive: zipfile.ZipFile, on_progress: Progress) -> tuple[int, int]:
    """How many, and their highest revision."""
    infos, written, count, revision = backend.ask(ListCaptures()), set(), 0, 0
    for done, info in enumerate(infos, 1):
        try:
            stored = backend.ask(DownloadCapture(info.record.id, with_event=True))
        except InputError as error:
            if NO_SUCH_CAPTURE not in error.cause:
                raise
            continue  # a running system has removed it since it was listed
        if stored.record.id == info.record.id:
            archive.writestr(f"captures/{count}", stored.event)
            count, revision = count + 1, max(revision, stored.revision)
            for digest, content in ((stored.record.image, stored.image), (stored.record.mask, stored.mask)):
                if content and digest not in written:
                    archive.writestr(f"images/{digest}", content)
                    written.add(digest)
        on_progress(done, len(infos))
    return count, revision


def _write_buildings(backend: Backend, archive: zipfile.ZipFile) -> tuple[int, int]:
    count, revision, after_id = 0, 0, ""
    while (page := backend.ask(DownloadSite(after_id))).building_events:
        for event in page.building_events:
            archive.writestr(f"buildings/{count}", event)
            count += 1
        revision, after_id = max(revision, page.last_revision), page.last_id
    return count, revision


def _is_export(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False
