"""Aligning a panorama with its site by eye."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from garosu import Database, Pose, Position
from garosu.store.events import CaptureInfo
from garosu_services.gateway.web.backing import Db
from garosu_services.gateway.web.guards import OperatorRoute
from garosu_services.gateway.web.responses import JPEG, jpeg_of
from garosu_services.gateway.web.routes.forms import Fields, Id

router = APIRouter(prefix="/v1", tags=["Poses"], route_class=OperatorRoute)


class PoseChange(Fields):
    """What is left out stays as it is."""

    lat: float | None = None
    lon: float | None = None
    east_m: float = 0
    """Moves the camera, as does `north_m`."""
    north_m: float = 0
    heading_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    altitude_m: float | None = None
    camera_height_m: float | None = None
    """Above the site's ground. It takes the place of an altitude."""

    def applied(self, database: Database, capture_id: str) -> Pose:
        fields = self.model_dump(include=set(PoseChange.model_fields) - {"lat", "lon"})
        return database.pose_of(capture_id).changed(Position.given(self.lat, self.lon), **fields)


class Preview(PoseChange):
    id: str
    width: int = 2048


@router.get("/capture/preview", response_class=Response, responses=JPEG)
def preview(asked: Annotated[Preview, Query()], database: Db) -> Response:
    """A panorama, levelled and with its masks. It tries out a change of pose, and stores nothing."""
    rgb = database.preview(asked.id, asked.applied(database, asked.id), asked.width)
    return Response(jpeg_of(rgb), media_type="image/jpeg")


@router.patch("/capture/pose")
def correct_pose(id: Id, change: PoseChange, database: Db) -> CaptureInfo:
    """Cuts a panorama again from another position or attitude."""
    return database.correct_pose(id, change.applied(database, id))
