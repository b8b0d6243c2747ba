"""What a visitor may ask."""

from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Response, UploadFile
from pydantic import Field

from garosu import Answer, Position
from garosu.search.answer import CameraPose, Stage
from garosu.search.options import MOST_CANDIDATES, QueryOptions
from garosu_services.gateway.web.backing import Backing, Shared
from garosu_services.gateway.web.guards import VisitorRoute
from garosu_services.gateway.web.references import LIFETIME_S, Reference
from garosu_services.gateway.web.responses import JPEG, json_response
from garosu_services.gateway.web.routes.forms import Fields, multipart
from garosu_services.gateway.web.uploads import name_of
from garosu_services.runtime.photos import open_visitors_photo

router = APIRouter(prefix="/v1", tags=["Recognition"], route_class=VisitorRoute)
open_router = APIRouter(prefix="/v1", tags=["Recognition"])

_DEFAULT = QueryOptions()
_drawing = CapacityLimiter(2)
"""A crop may decode a whole panorama, and must not crowd out recognition."""


class Query(Fields):
    image: UploadFile
    lat: float | None = None
    """With `lon`: where the photo was taken. Left out, it is the photo's own position."""
    lon: float | None = None
    use_gps: bool = True
    """If false, it searches everywhere."""
    radius_m: float = _DEFAULT.radius_m
    """Half the side of the search square."""
    top: int = Field(_DEFAULT.top, ge=1, le=MOST_CANDIDATES)
    """Candidates to list."""
    min_confidence: float = _DEFAULT.min_confidence
    """Below it the answer is "unknown"."""
    thorough: bool = False
    """Looks for the named building's neighbours in many more views."""
    explain: bool = False
    """Adds the named building's `outline`, and each candidate's `reference`."""


class Candidate(Fields):
    building_id: str
    score: float
    capture_id: str
    view: int
    inliers: int
    attributes: dict[str, str]
    reference: Reference | None = None


class BuildingInPhoto(Fields):
    building_id: str
    share: float
    """Of the photo, inside the outline."""
    outline: list[tuple[float, float]]
    """Corners, in fractions of the upright photo. Empty if it was named by its looks alone."""
    attributes: dict[str, str]


class Recognition(Fields):
    image: str
    building_id: str | None
    """Null for "unknown"."""
    confidence: float
    """The probability that the first candidate is right."""
    candidates: list[Candidate]
    buildings: list[BuildingInPhoto]
    """The named one, then its neighbours in the photo, the largest first. Empty for "unknown"."""
    camera: CameraPose | None
    """Where the photo was taken from, by its content alone. Null when unsure."""
    stage: Stage
    radius_m: float | None
    timings_ms: dict[str, float]
    outline: list[tuple[float, float]] = Field(default=[])
    """That of the first of `buildings`."""


class Limits(Fields):
    max_photo_bytes: int
    max_upload_bytes: int
    photos_per_minute: int
    recognition_needs_token: bool


@router.post("/recognize", response_model=Recognition)
def recognize(query: Annotated[Query, multipart()], backing: Shared) -> Response:
    """Names the building in a photo. Neither the photo nor its position is stored or logged."""
    photo = open_visitors_photo(query.image.file.read(), name_of(query.image))
    answer = backing.database.recognize(
        photo,
        position=Position.given(query.lat, query.lon),
        use_gps=query.use_gps,
        radius_m=query.radius_m,
        top=query.top,
        min_confidence=query.min_confidence,
        thorough=query.thorough,
    )
    fields = _explained(backing, answer) if query.explain else answer.as_json()
    return json_response({"image": photo.name, **fields})


def _explained(backing: Backing, answer: Answer) -> dict[str, Any]:
    fields = answer.as_json()
    for candidate, reference in zip(fields["candidates"], backing.references.of(answer), strict=True):
        candidate["reference"] = reference
    return fields | {"outline": fields["buildings"][0]["outline"] if answer.buildings else []}


@open_router.get("/views/{ticket}", response_class=Response, responses=JPEG)
async def reference_view(ticket: str, backing: Shared) -> Response:
    """The facade crop that an explained answer links to, for ten minutes."""
    jpeg = await to_thread.run_sync(backing.references.jpeg, ticket, limiter=_drawing)
    headers = {"Cache-Control": f"private, max-age={LIFETIME_S}"}
    return Response(jpeg, media_type="image/jpeg", headers=headers)


@open_router.get("/limits")
async def limits(backing: Shared) -> Limits:
    """What this server accepts. Sizes are of a whole request, and a rate of 0 is no limit."""
    return Limits(
        max_photo_bytes=backing.max_photo_bytes,
        max_upload_bytes=backing.max_upload_bytes,
        photos_per_minute=backing.settings.photos_per_minute,
        recognition_needs_token=bool(backing.access.recognize_token),
    )
