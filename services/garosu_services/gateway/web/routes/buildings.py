"""The site: importing it, its buildings' facts, and their coverage."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Request, Response, UploadFile
from pydantic import Field

from garosu import InputError, SiteOptions, read_site
from garosu.store.reports import BuildingInfo, SiteReport
from garosu_services.gateway.web.backing import Db
from garosu_services.gateway.web.guards import OperatorRoute
from garosu_services.gateway.web.progress import STREAMED, with_progress
from garosu_services.gateway.web.responses import long_json_response
from garosu_services.gateway.web.routes.forms import Fields, Id, multipart
from garosu_services.gateway.web.uploads import Received, ending_of

router = APIRouter(prefix="/v1", tags=["Buildings"], route_class=OperatorRoute)

_DEFAULT = SiteOptions()
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_GEOJSON = "application/geo+json"


class NewSite(Fields):
    file: list[UploadFile]
    """One file; or a Shapefile with its .shx, .dbf, .prj and .cpg."""
    source: str | None = None
    """The source that this replaces. By default, the file's name."""
    dry_run: bool = False
    # Only a code, since PROJ's other spellings can name files on the server.
    crs: str | None = Field(None, pattern=r"^[A-Za-z]{2,8}:[A-Za-z0-9]{1,20}(\+[0-9]{1,8})?$")
    """Such as EPSG:28992, for a file that names none."""
    layer: str | None = None
    id_field: str | None = None
    name_field: str | None = None
    height_field: str | None = None
    base_field: str | None = None
    height_unit: Literal["m", "ft"] | None = None
    default_height_m: float = _DEFAULT.default_height_m
    up_axis: Literal["z", "y"] = _DEFAULT.up_axis


class BuildingRemoval(Fields):
    id: str
    dry_run: bool = False


@router.post("/site", response_model=SiteReport, responses=STREAMED)
def import_site(new: Annotated[NewSite, multipart()], request: Request, database: Db) -> Response:
    """Replaces the buildings of one source, and waits for the panoramas that see the change."""
    options = SiteOptions(**new.model_dump(exclude={"file", "source", "dry_run"}))
    parts = [file for file in new.file if ending_of(file) in _SHAPEFILE_PARTS]
    if len(main := [file for file in new.file if file not in parts]) != 1:
        raise InputError("file", f"send one site file, or a .shp with its {', '.join(_SHAPEFILE_PARTS)}")
    with Received(*main, *parts) as received:
        site = replace(read_site(received.path, options), name=received.name)
    return with_progress(
        request,
        lambda report: database.import_site(site, source=new.source, dry_run=new.dry_run, on_progress=report),
    )


@router.get("/coverage", response_class=Response, responses={200: {"content": {_GEOJSON: {}}}})
def coverage(request: Request, database: Db) -> Response:
    """GeoJSON: which buildings can be recognised, from how many views, and how old these are."""
    return long_json_response(request, database.coverage(), _GEOJSON)


@router.get("/buildings", response_model=list[BuildingInfo])
def list_buildings(request: Request, database: Db) -> Response:
    """Those of the site, removed ones too, and those known only from photos."""
    return long_json_response(request, database.buildings())


@router.get("/building")
def get_building(id: Id, database: Db) -> BuildingInfo:
    """With all its facts."""
    return database.building(id)


@router.get("/building/views")
def list_views(id: Id, database: Db) -> list[dict[str, str | int]]:
    """The `capture_id` and `view` of each reference view of it."""
    return [{"capture_id": key.capture_id, "view": key.view} for key in database.views_of(id)]


@router.patch("/building")
def edit_building(id: Id, facts: Annotated[dict[str, str], Body()], database: Db) -> BuildingInfo:
    """Sets `name`, `address`, `url` or any other fact. They outlast imports, and an empty one is cleared."""
    database.edit_building(id, facts)
    return database.building(id)


@router.delete("/building")
def remove_building(removal: Annotated[BuildingRemoval, Query()], database: Db) -> list[str]:
    """Returns the ids of the photos that showed only it, which go too."""
    return database.remove_building(removal.id, dry_run=removal.dry_run)


@router.post("/building/restore", responses=STREAMED, response_model=None)
def restore_building(id: Id, request: Request, database: Db) -> Response:
    """Undoes a removal, but for the photos that it deleted."""
    return with_progress(request, lambda on_progress: database.restore_building(id, on_progress))
