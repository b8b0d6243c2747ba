"""What only a running system is asked, and every request that its gateway takes."""

from dataclasses import dataclass, field
from typing import Any

from garosu.captures.capture import Pose
from garosu.captures.files import check_length
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.store import edits, questions
from garosu.store.events import CaptureInfo
from garosu.store.jobs import Job
from garosu.store.requests import Edit, Question, Request
from garosu.store.site_import import ImportSite

MAX_PHOTO_BYTES = 64_000_000


@dataclass(frozen=True)
class Recognize(Request[Answer]):
    image: bytes = field(repr=False)
    options: QueryOptions = field(default_factory=QueryOptions)

    def __post_init__(self) -> None:
        check_length("image", len(self.image), MAX_PHOTO_BYTES)


@dataclass(frozen=True)
class CorrectPose(Request[Job]):
    capture_id: str
    pose: Pose


@dataclass(frozen=True)
class ImportCapture(Request[Job]):
    event: bytes
    revision: int
    image: bytes
    mask: bytes | None


@dataclass(frozen=True)
class AwaitJobs(Request[list[Job]]):
    ids: list[int]


@dataclass(frozen=True)
class RetryJobs(Request[list[Job]]):
    ids: list[int]


@dataclass(frozen=True)
class StartReindex(Request[None]):
    profile: str
    tables: bytes


@dataclass(frozen=True, slots=True)
class Backlog:
    last_job: int
    stale_panoramas: int
    captures: int
    to_reindex: int | None
    failure: str | None
    extracted: list[CaptureInfo]


@dataclass(frozen=True)
class GetBacklog(Request[Backlog]):
    after_job: int | None = None


def _subclasses(module: Any, base: Any) -> list[Any]:
    return [kind for kind in vars(module).values() if isinstance(kind, type) and base in kind.__bases__]


EDITS: list[Any] = [*_subclasses(edits, Edit), ImportSite]
QUESTIONS: list[Any] = _subclasses(questions, Question)
UPKEEP: list[Any] = [AwaitJobs, RetryJobs, StartReindex, GetBacklog]
