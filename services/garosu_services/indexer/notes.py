"""What the indexer writes into the log beside the events, so that all of its state can be had from there."""

from msgspec import Struct

from garosu.store.jobs import Job
from garosu.store.refresh import Unaffected
from garosu_services.runtime.files import FileRef
from garosu_services.runtime.tickets import Ticket


class Finished(Struct, frozen=True, omit_defaults=True):
    job: Job
    message: int
    """Of the queue. It is the job's id, unless the job was retried."""
    ticket: Ticket | None = None
    """To retry a failed job with."""
    response: bytes = b""
    error: tuple[str, str] | None = None
    """A command's source and cause."""


class Note(Struct, frozen=True, omit_defaults=True):
    writer: str = ""
    finished: Finished | None = None
    upload: FileRef | None = None
    """The files of the capture that the entry puts."""
    spent: list[FileRef] = []
    """Files that the job is done with. They go, unless something else holds them."""
    unaffected: tuple[str, Unaffected] | None = None
    """With the fingerprint of its generation."""
    extra_revisions: int = 0
    """That the job has set aside, beyond its own."""
