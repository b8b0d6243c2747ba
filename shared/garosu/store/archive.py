"""A whole database as one ZIP file: its tables, its events and its images."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from garosu.atomic import replacing
from garosu.captures.files import reading
from garosu.captures.formats import MAX_IMAGE_BYTES
from garosu.captures.images import open_picture
from garosu.errors import DatabaseError, InputError
from garosu.features.extractor import Extractor
from garosu.features.tables import tables_for
from garosu.parallel import Progress, map_in_order
from garosu.profiles import profile_named
from garosu.store.codec import FORMAT_VERSION, check_format, decode_event, encode_event
from garosu.store.events import BuildingEvent, BuildingRemoved, CapturePut, Event, standing
from garosu.store.extraction import Source, extract
from garosu.store.folder import Folder, digest_of
from garosu.store.index import Index
from garosu.store.ingest import Extracted, Outcome, commit, in_batches
from garosu.store.rules import PutCapture, merged
from garosu.store.selection import Selection

_MANIFEST, _TABLES = "garosu.json", "tables.npz"


@dataclass(frozen=True, slots=True)
class _Manifest:
    format: int
    profile: str
    revision: int
    buildings: int
    captures: int


def export_archive(folder: Folder, path: Path, on_progress: Progress) -> None:
    """Writers wait meanwhile, since a removal would take an image away; queries go on."""
    if folder.path.resolve() in path.resolve().parents:
        raise InputError(path, "is inside the database; export to another folder")
    if path.exists() and not _is_export(path):
        raise InputError(path, "exists and is not an earlier export; choose another name")
    with folder.lock, replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        index = folder.index()
        records = [info.record for info in index.captures.infos(Selection())]
        buildings = 0
        for buildings, event in enumerate(index.site.events(), 1):
            archive.writestr(f"buildings/{buildings - 1}", encode_event(event))
        written = set()
        for number, record in enumerate(records):
            archive.writestr(f"captures/{number}", index.captures.encoded_put(record.id) or b"")
            for digest in (record.image, record.mask):
                if digest and digest not in written:
                    archive.writestr(f"images/{digest}", folder.read_file(digest))
                    written.add(digest)
            on_progress(number + 1, len(records))
        revision = index.ledger.counter("revision")
        manifest = _Manifest(FORMAT_VERSION, index.profile.name, revision, buildings, len(records))
        archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
        archive.writestr(_TABLES, index.tables)


def _is_export(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False


class Archive:
    """Checked from end to end when it is opened, so that an import never stops halfway on bad data."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reporting():
            self._zip = zipfile.ZipFile(path)
            content = self._read(_MANIFEST)
            check_format(msgspec.json.decode(content)["format"])
            self.manifest = msgspec.json.decode(content, type=_Manifest)
            if not 0 <= self.manifest.revision < 2**48:
                raise ValueError("its revision is out of range")
            self.profile = profile_named(self.manifest.profile)
            self.tables = self._read(_TABLES)
            tables_for(self.profile).from_bytes(self.tables, path)
            self.buildings()
            self.fingerprints = {self.capture(n)[0].fingerprint for n in range(self.manifest.captures)}

    def close(self) -> None:
        self._zip.close()

    def buildings(self) -> list[BuildingEvent]:
        events = [self._event(f"buildings/{number}") for number in range(self.manifest.buildings)]
        buildings = [event for event in events if isinstance(event, BuildingEvent)]
        if len(buildings) != len(events):
            raise ValueError("a building is not one")
        return buildings

    def capture(self, number: int) -> tuple[CapturePut, Source]:
        put = self._event(f"captures/{number}")
        if not isinstance(put, CapturePut):
            raise ValueError("a capture is not one")
        if not put.is_for(self.profile):
            raise ValueError("a capture's descriptors are not of the archive's profile")
        record = put.info.record
        mask = open_picture(self._image(record.mask), f"the mask of {record.id}") if record.mask else None
        return put, Source(record, open_picture(self._image(record.image), record.name), mask)

    def _event(self, name: str) -> Event:
        event = decode_event(self._read(name))
        if not 0 < event.revision <= self.manifest.revision:
            raise ValueError("a revision is out of range")
        return event

    def _image(self, digest: str) -> bytes:
        if digest_of(content := self._read(f"images/{digest}")) != digest:
            raise ValueError("an image does not match its digest")
        return content

    def _read(self, name: str) -> bytes:
        if self._zip.getinfo(name).file_size > MAX_IMAGE_BYTES:
            raise ValueError(f"{name} is larger than {MAX_IMAGE_BYTES:,} bytes")
        return self._zip.read(name)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            with reading(self._path):
                yield
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
            DatabaseError,
        ) as error:
            raise InputError(self._path, f"is not a whole archive from `garosu export`: {error}") from error


def import_archive(
    folder: Folder, index: Index, archive: Archive, extractor: Callable[[], Extractor], on_progress: Progress
) -> list[Outcome]:
    """Where ids coincide the archive wins. Descriptors of another fingerprint are extracted again."""
    if archive.fingerprints - {index.fingerprint}:
        extractor()  # if it cannot be had, nothing has been written
    with folder.writing(index):
        # Shifted past all that is here, the archive's revisions keep their order among themselves.
        shift = index.next_revision(archive.manifest.revision) - 1
        index.record(
            [merged(index.site.event(event.id), _shifted(event, shift)) for event in archive.buildings()]
        )

    def prepare(number: int) -> Extracted:
        put, source = archive.capture(number)
        if put.fingerprint == index.fingerprint:
            # No site of ours: its panoramas are checked against the buildings that are here.
            put = replace(put, revision=put.revision + shift, site_revision=-1)
        else:
            put = extract(source, put.revision + shift, extractor(), index)
        return Extracted(source, PutCapture(put, may_replace=True))

    outcomes: list[Outcome] = []
    for batch in in_batches(map_in_order(prepare, range(archive.manifest.captures))):
        # Renewed, or the removals just shifted would hide the photos that came after them.
        outcomes += commit(folder, index, batch, renew=True)
        on_progress(len(outcomes), archive.manifest.captures)
    return outcomes


def _shifted(event: BuildingEvent, shift: int) -> BuildingEvent:
    put = replace(standing(event), revision=standing(event).revision + shift)
    if isinstance(event, BuildingRemoved):
        return replace(
            event, revision=event.revision + shift, hides_before=event.hides_before + shift, last=put
        )
    return put
