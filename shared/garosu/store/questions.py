"""What can be read from a database."""

from dataclasses import dataclass, field, replace

from garosu.errors import InputError
from garosu.search.segment import Key
from garosu.store.codec import encode_event
from garosu.store.coverage import Coverage, list_coverage
from garosu.store.events import CaptureInfo, CaptureRecord
from garosu.store.index import Index
from garosu.store.jobs import Job, JobStatus
from garosu.store.reference_views import views_among
from garosu.store.reports import BuildingInfo, Summary, find_building, list_buildings, summarise
from garosu.store.requests import Holdings, Question
from garosu.store.selection import Selection
from garosu.store.surroundings import Surroundings, surroundings

MOST_JOBS = 100_000


@dataclass(frozen=True)
class GetSummary(Question[Summary]):
    def answer(self, holdings: Holdings, index: Index) -> Summary:
        return summarise(holdings, index)


@dataclass(frozen=True, slots=True)
class Method:
    profile: str
    tables: bytes
    fingerprint: str


@dataclass(frozen=True)
class GetMethod(Question[Method]):
    def answer(self, holdings: Holdings, index: Index) -> Method:
        return Method(index.profile.name, index.tables, index.fingerprint)


@dataclass(frozen=True)
class ListCaptures(Question[list[CaptureInfo]]):
    selection: Selection = field(default_factory=Selection)

    def answer(self, holdings: Holdings, index: Index) -> list[CaptureInfo]:
        return list(index.captures.infos(self.selection))


@dataclass(frozen=True)
class FindCapture(Question[CaptureInfo]):
    id_or_name: str

    def answer(self, holdings: Holdings, index: Index) -> CaptureInfo:
        return index.captures.find(self.id_or_name)


@dataclass(frozen=True)
class FindPanoramasOfImage(Question[list[str]]):
    sha256: str

    def answer(self, holdings: Holdings, index: Index) -> list[str]:
        return index.captures.panoramas_of_file(self.sha256)


@dataclass(frozen=True, slots=True)
class StoredCapture:
    record: CaptureRecord
    revision: int
    image: bytes
    mask: bytes | None
    event: bytes
    """Its `capture_put`, if that was asked for."""


@dataclass(frozen=True)
class DownloadCapture(Question[StoredCapture]):
    id_or_name: str
    with_event: bool = False

    def answer(self, holdings: Holdings, index: Index) -> StoredCapture:
        with index.ledger.transaction():
            record = index.captures.find(self.id_or_name).record
            held = index.captures.held(record.id)
            assert held is not None
            event = holdings.encoded_put(index, record.id) if self.with_event else b""
        return StoredCapture(record, held.revision, *holdings.files_of(record), event)


@dataclass(frozen=True)
class ListBuildings(Question[list[BuildingInfo]]):
    def answer(self, holdings: Holdings, index: Index) -> list[BuildingInfo]:
        return list_buildings(index, holdings.stack(index))


@dataclass(frozen=True)
class FindBuilding(Question[BuildingInfo]):
    building_id: str

    def answer(self, holdings: Holdings, index: Index) -> BuildingInfo:
        return find_building(index, holdings.stack(index), self.building_id)


@dataclass(frozen=True)
class ListCoverage(Question[list[Coverage]]):
    def answer(self, holdings: Holdings, index: Index) -> list[Coverage]:
        return list_coverage(index, holdings.stack(index))


@dataclass(frozen=True)
class ListViews(Question[list[Key]]):
    building_id: str

    def answer(self, holdings: Holdings, index: Index) -> list[Key]:
        keys = holdings.stack(index).keys_of(self.building_id)
        # A photo of several buildings has a mask, and so no frontal look.
        return sorted(views_among(keys, set(index.captures.photos_only_of(self.building_id))))


@dataclass(frozen=True)
class GetSurroundings(Question[Surroundings]):
    record: CaptureRecord

    def answer(self, holdings: Holdings, index: Index) -> Surroundings:
        return surroundings(index, self.record)


@dataclass(frozen=True, slots=True)
class SitePage:
    building_events: list[bytes]
    last_id: str
    last_revision: int


@dataclass(frozen=True)
class DownloadSite(Question[SitePage]):
    """The next few thousand buildings, in order of id."""

    after_id: str = ""

    def answer(self, holdings: Holdings, index: Index) -> SitePage:
        events = list(index.site.events(self.after_id, limit=2000))
        revision = max((event.revision for event in events), default=0)
        return SitePage(list(map(encode_event, events)), events[-1].id if events else self.after_id, revision)


@dataclass(frozen=True)
class ListJobs(Question[list[Job]]):
    """The newest first."""

    status: JobStatus | None = None
    capture_id: str | None = None
    limit: int = 100

    def __post_init__(self) -> None:
        if not 1 <= self.limit <= MOST_JOBS:
            raise InputError(f"limit {self.limit}", f"must be from 1 to {MOST_JOBS:,}")
        if self.status not in (None, "queued", "indexed", "skipped", "failed"):
            raise InputError(f"status {self.status}", "must be queued, indexed, skipped or failed")

    def answer(self, holdings: Holdings, index: Index) -> list[Job]:
        return [
            with_info(job, index) for job in holdings.jobs.newest(self.status, self.capture_id, self.limit)
        ]


def with_info(job: Job, index: Index) -> Job:
    if job.capture_id is None or job.change not in ("added", "replaced"):
        return job
    return replace(job, info=index.captures.info(job.capture_id))
