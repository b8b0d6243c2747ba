"""Adding, listing and removing captures, and their jobs."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response, UploadFile
from msgspec.structs import asdict
from pydantic import Field

from garosu import Capture, InputError, Job, Selection
from garosu.captures.capture import DEFAULT_CAMERA_HEIGHT_M
from garosu.captures.gather import read_captures
from garosu.captures.upload import Upload
from garosu.store.events import CaptureInfo
from garosu.store.jobs import JobStatus
from garosu_services.gateway.web.backing import Db
from garosu_services.gateway.web.guards import OperatorRoute
from garosu_services.gateway.web.progress import STREAMED, with_progress
from garosu_services.gateway.web.responses import long_json_response
from garosu_services.gateway.web.routes.forms import Fields, Id, multipart
from garosu_services.gateway.web.uploads import Received, name_of

router = APIRouter(prefix="/v1", tags=["Captures"], route_class=OperatorRoute)

_TABLE_FIELDS = ("id", "building_id", "lat", "lon", "heading", "pitch", "roll", "captured_at", "collection")


class NewCapture(Fields):
    image: UploadFile
    id: str | None = None
    """Left out, it is a hash of the image. Only an id of your own replaces a capture."""
    building_id: str | None = None
    """With this or `mask` it is a photo, and otherwise a panorama."""
    mask: UploadFile | None = None
    lat: float | None = None
    lon: float | None = None
    alt: float | None = None
    heading: float | None = None
    """Of the centre column, clockwise from true north."""
    pitch: float | None = None
    roll: float | None = None
    camera_height: float = DEFAULT_CAMERA_HEIGHT_M
    heading_offset: float = 0.0
    align: bool = True
    """If false, a panorama keeps its pose as given."""
    captured_at: str | None = None
    """Such as 2026-03-31 or 2026-03-31T14:05:00+09:00."""
    collection: str | None = None
    wait: bool = True
    """If false, a running system answers once it is safely queued."""


class Conditions(Fields):
    collection: str | None = None
    before: str | None = None
    """Captures taken before this date or time."""
    bbox: str | None = None
    """West,south,east,north."""

    def selection(self) -> Selection:
        return Selection.from_text(self.collection, self.before, self.bbox)


class Removal(Conditions):
    id: list[str] = Field(default=[])
    """Instead of conditions. Repeatable."""
    dry_run: bool = False


class Retry(Fields):
    ids: list[int] = Field(default=[])
    """With none, every failed job."""


@dataclass(frozen=True, slots=True)
class TableRow:
    image: str
    mask: str | None
    fields: dict[str, Any]


@router.post("/captures")
def add_capture(new: Annotated[NewCapture, multipart()], database: Db) -> Job:
    """Adds a panorama or a labelled photo. A bad image is refused, and listed as a failed job."""
    image, mask = new.image.file.read(), new.mask.file.read() if new.mask else None
    fields = new.model_dump(exclude={"image", "mask", "wait"})
    capture = Upload(image, name_of(new.image), mask=mask, **fields).capture()
    (job,) = database.submit(capture, wait=new.wait)
    if job.status == "failed":
        raise InputError(job.name, (job.reason or "").removeprefix(f"{job.name}: "))
    return job


@router.post("/tables")
def read_table(table: UploadFile) -> list[TableRow]:
    """Reads a CSV table as `garosu add` does, into the fields to send with each image. Nothing is added."""
    with Received(table) as received:
        return list(map(_row, read_captures(received.path)))


def _row(capture: Capture) -> TableRow:
    every = asdict(Upload.of(capture, b"", None))
    fields = {name: value for name, value in every.items() if name in _TABLE_FIELDS and value is not None}
    return TableRow(str(capture.image), str(capture.mask) if capture.mask else None, fields)


@router.get("/captures", response_model=list[CaptureInfo])
def list_captures(conditions: Annotated[Conditions, Query()], request: Request, database: Db) -> Response:
    """Those that meet every condition given."""
    return long_json_response(request, database.captures(conditions.selection()))


@router.get("/capture")
def get_capture(id: Id, database: Db) -> CaptureInfo:
    """By id or, where that is unique, by the name of its file."""
    return database.capture(id)


@router.delete("/captures")
def remove_captures(removal: Annotated[Removal, Query()], database: Db) -> list[str]:
    """Removes them with their images, all or none, and returns their ids."""
    if removal.id and removal.selection() != Selection():
        raise InputError("remove", "give ids or conditions, not both")
    return database.remove_captures(removal.id or removal.selection(), dry_run=removal.dry_run)


@router.get("/jobs", response_model=list[Job])
def list_jobs(
    request: Request,
    database: Db,
    status: JobStatus | None = None,
    capture_id: str | None = None,
    limit: int = 100,
) -> Response:
    """Those of the last week, the newest first."""
    return long_json_response(request, database.jobs(status, capture_id=capture_id, limit=limit))


@router.post("/jobs/retry", response_model=list[Job], responses=STREAMED)
def retry_jobs(retry: Retry, request: Request, database: Db) -> Response:
    """Runs failed jobs again, and waits for them."""
    return with_progress(request, lambda on_progress: database.retry(retry.ids, on_progress))
