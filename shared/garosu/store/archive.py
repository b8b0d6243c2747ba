"""A whole database as one ZIP file: its tables, its events and its images."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from garosu.captures.files import reading
from garosu.captures.formats import MAX_IMAGE_BYTES
from garosu.errors import DatabaseError, InputError
from garosu.features.tables import tables_for
from garosu.profiles import profile_named
from garosu.store.codec import check_format, decode_event
from garosu.store.edits import MOST_REVISIONS, MergeArchive
from garosu.store.events import BuildingEvent, CapturePut, Event, digest_of
from garosu.store.extraction import Source

MANIFEST, TABLES = "garosu.json", "tables.npz"


@dataclass(frozen=True, slots=True)
class Manifest:
    format: int
    profile: str
    revision: int
    buildings: int
    captures: int


class Archive:
    """Checked from end to end when it is opened, so that an import never stops halfway on bad data."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reporting():
            self._zip = zipfile.ZipFile(path)
            content = self._read(MANIFEST)
            check_format(msgspec.json.decode(content)["format"])
            self.manifest = msgspec.json.decode(content, type=Manifest)
            if not 0 <= self.manifest.revision < MOST_REVISIONS:
                raise ValueError("its revision is out of range")
            self.profile = profile_named(self.manifest.profile)
            self.tables = self._read(TABLES)
            tables_for(self.profile).from_bytes(self.tables, path)
            for number in range(self.manifest.buildings):
                if not isinstance(self._event(f"buildings/{number}"), BuildingEvent):
                    raise ValueError("a building is not one")
            self.fingerprints = {self.capture(n)[0].fingerprint for n in range(self.manifest.captures)}

    def close(self) -> None:
        self._zip.close()

    def merge(self) -> MergeArchive:
        """The edit that brings in its buildings."""
        events = [self._read(f"buildings/{number}") for number in range(self.manifest.buildings)]
        return MergeArchive(events, self.manifest.revision)

    def capture(self, number: int) -> tuple[CapturePut, Source]:
        put = self._event(f"captures/{number}")
        if not isinstance(put, CapturePut):
            raise ValueError("a capture is not one")
        if not put.is_for(self.profile):
            raise ValueError("a capture's descriptors are not of the archive's profile")
        # An archive has every image, and the database that takes it may not have the same root.
        record = replace(put.info.record, reference=None)
        put = replace(put, info=replace(put.info, record=record))
        image, mask = self._image(record.image), self._image(record.mask) if record.mask else None
        return put, Source.of_files(record, image, mask, record.name)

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


def imported(put: CapturePut, revision: int, fingerprint: str) -> CapturePut | None:
    """An archive's put as one of ours, or None if it has to be extracted again."""
    # No site of ours: its panoramas are checked against the buildings that are here.
    fits = put.fingerprint == fingerprint and not put.lacks_patches
    return replace(put, revision=revision, site_revision=-1) if fits else None
