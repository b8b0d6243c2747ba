"""The messages of the queue, and those in which an extractor and the indexer talk about one."""

from typing import Literal

from msgspec import Struct

from garosu.captures.capture import Pose
from garosu.captures.upload import Upload
from garosu.errors import InputError
from garosu.store.events import CaptureRecord
from garosu.store.extraction import capture_id_of
from garosu.store.jobs import JobKind
from garosu.store.labels import LONGEST_LABEL, check_labels
from garosu.store.refresh import Unaffected
from garosu.store.surroundings import Surroundings
from garosu_services.runtime.files import FileRef, Parcel

ADD, REMOVE = "add", "remove"
"""The topics that producers may publish: an `Upload`, and a `Removal`."""
STAGED, UPKEEP, COMMAND = "staged", "upkeep", "command"
"""The topics of tickets. Each has its own limit, so a queue that is full of adds still takes a removal."""
CONSUMERS = {"bulk": (ADD, STAGED), "upkeep": (UPKEEP,)}
"""Extractors draw on both, so a corrected pose does not wait for the end of a bulk load."""
INDEXER_SUBJECT = "garosu.indexer"
LARGEST_IN_TICKET = 16_000


class Removal(Struct, frozen=True, forbid_unknown_fields=True):
    id: str


class Ticket(Struct, frozen=True, omit_defaults=True):
    kind: JobKind
    name: str
    request_id: str = ""
    capture_id: str | None = None
    sole_building: str | None = None
    collection: str | None = None
    upload: FileRef | None = None
    """Left out of a producer's add, whose message is the upload."""
    body: Parcel | None = None
    """A command's request, or the put of a capture from an archive."""
    revision: int | None = None
    """Of a capture from an archive."""
    pose: Pose | None = None
    fingerprint: str | None = None
    """Of the generation that a refresh is for."""
    retry_of: int | None = None

    @classmethod
    def of_upload(cls, upload: Upload, request_id: str = "") -> "Ticket":
        name = upload.label[-LONGEST_LABEL:]
        check_labels(upload, name)
        if not upload.image:
            raise InputError(name, "the file is empty")
        capture_id = capture_id_of(upload.id, upload.image, upload.mask)
        sole_building = None if upload.mask else upload.building_id
        return cls("add", name, request_id, capture_id, sole_building, upload.collection)

    @property
    def files(self) -> list[FileRef]:
        return [file for file in (self.upload, self.body and self.body.file) if isinstance(file, FileRef)]


class Begin(Struct, frozen=True, tag=True):
    """An extractor has been given this message of the queue."""

    message: int
    attempt: str


class Task(Struct, frozen=True, tag=True):
    ticket: Ticket
    fingerprint: str
    revision: int
    upload: FileRef | None
    record: CaptureRecord | None
    """Unless it is an add, whose record comes from its upload."""
    sight: str | None = None
    """If the panorama still sees this, it needs no extraction."""


class Read(Struct, frozen=True, tag=True):
    """The extractor has read the capture, and asks whether it is wanted, and what stands around it."""

    message: int
    record: CaptureRecord
    may_replace: bool


class Brief(Struct, frozen=True, tag=True):
    record: CaptureRecord
    around: Surroundings


class Finish(Struct, frozen=True, tag=True):
    message: int
    upload: FileRef | None = None
    put: bytes = b""
    may_replace: bool = True
    unaffected: Unaffected | None = None
    failure: str | None = None


class Verdict(Struct, frozen=True, tag=True):
    """`later` is for a job that must wait for an earlier one on its id, or for a reindex to switch."""

    what: Literal["done", "later"]


ToIndexer = Begin | Read | Finish
ToExtractor = Task | Brief | Verdict
