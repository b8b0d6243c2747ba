"""Whatever is asked of a database is a value, which can be answered here or sent elsewhere."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

from garosu.search.stack import Stack
from garosu.store.events import CaptureRecord, Event
from garosu.store.index import Index
from garosu.store.jobs import JobBook

Result = TypeVar("Result")


class Request(Generic[Result]):
    """The base of a dataclass whose name and fields are those of a gRPC method and its request."""


class Holdings(Protocol):
    """What questions are answered from: a folder, or an indexer's copy of the log."""

    @property
    def jobs(self) -> JobBook: ...

    def index(self) -> Index: ...

    def stack(self, index: Index) -> Stack: ...

    def files_of(self, record: CaptureRecord) -> tuple[bytes, bytes | None]:
        """Its image and its mask."""
        ...

    def encoded_put(self, index: Index, capture_id: str) -> bytes: ...

    def size_bytes(self) -> int: ...


class Question(Request[Result]):
    def answer(self, holdings: Holdings, index: Index) -> Result:
        raise NotImplementedError


class Queued(NamedTuple):
    """An add that was submitted, and is not finished."""

    capture_id: str
    sole_building: str | None
    collection: str | None


@dataclass(frozen=True, slots=True)
class Turn:
    """An edit's place among the other writes."""

    index: Index
    revision: int
    earlier: tuple[Queued, ...] = ()


class Edit(Request[Result]):
    """A write that needs no extraction."""

    dry_run: bool = False

    @property
    def revisions(self) -> int:
        """How many it takes."""
        return 1

    def plan(self, turn: Turn) -> tuple[list[Event], Result]:
        """The events that it makes, all or none, and what to tell its sender. Nothing is written."""
        raise NotImplementedError
