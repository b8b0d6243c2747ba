"""What a database says about itself."""

from dataclasses import dataclass

from garosu.features.extractor import fingerprint
from garosu.geo import Position
from garosu.search.stack import Stack
from garosu.store.codec import FORMAT_VERSION
from garosu.store.edits import no_such_building
from garosu.store.events import BuildingEvent, BuildingRemoved, CaptureInfo, standing
from garosu.store.index import Index
from garosu.store.requests import Holdings
from garosu.store.site_import import SiteChanges


@dataclass(frozen=True, slots=True)
class Summary:
    path: str
    format: int
    profile: str
    fingerprint: str
    needs_reindex: bool
    photos: int
    panoramas: int
    descriptors: int
    recognisable_buildings: int
    removed_buildings: int
    sources: dict[str, int]
    """How many buildings each has."""
    collections: dict[str, int]
    """How many captures each has."""
    stale_panoramas: int
    """Not yet checked against a changed site. In a folder, the next import or add does that."""
    size_bytes: int
    queued_jobs: int
    failed_jobs: int


@dataclass(frozen=True, slots=True)
class BuildingInfo:
    id: str
    descriptors: int
    """It can be recognised if it has any."""
    attributes: dict[str, str]
    position: Position | None
    sources: tuple[str, ...]
    removed: bool


@dataclass(frozen=True, slots=True)
class SiteReport:
    changes: SiteChanges
    crs: str
    defaulted_heights: int
    derived_ids: int
    hiding_nothing: int
    skipped: list[str]
    """Features of the file that were left out, and why."""
    panoramas_extracted: int
    extracted: list[CaptureInfo]
    """What each of those gave."""


def summarise(holdings: Holdings, index: Index) -> Summary:
    ledger, stack = index.ledger, holdings.stack(index)
    return Summary(
        path="",
        format=FORMAT_VERSION,
        profile=index.profile.name,
        fingerprint=index.fingerprint,
        needs_reindex=fingerprint(index.profile, index.tables) != index.fingerprint,
        photos=ledger.value("SELECT count(*) FROM captures WHERE NOT is_panorama"),
        panoramas=ledger.value("SELECT count(*) FROM captures WHERE is_panorama"),
        descriptors=len(stack),
        recognisable_buildings=len(stack.descriptors_by_building()),
        removed_buildings=len(index.site.removed()),
        sources=index.site.sources(),
        collections=dict(
            ledger.run("SELECT collection, count(*) FROM captures WHERE collection IS NOT NULL GROUP BY 1")
        ),
        stale_panoramas=index.captures.stale_count(),
        size_bytes=holdings.size_bytes(),
        queued_jobs=holdings.jobs.count("queued"),
        failed_jobs=holdings.jobs.count("failed"),
    )


def list_buildings(index: Index, stack: Stack) -> list[BuildingInfo]:
    counts, events = stack.descriptors_by_building(), {event.id: event for event in index.site.events()}
    return [_building(id_, events.get(id_), counts[id_]) for id_ in sorted(counts.keys() | events.keys())]


def find_building(index: Index, stack: Stack, building_id: str) -> BuildingInfo:
    event, descriptors = index.site.event(building_id), stack.views_of(building_id)
    if not (event or descriptors):
        raise no_such_building(building_id)
    return _building(building_id, event, descriptors)


def _building(building_id: str, event: BuildingEvent | None, descriptors: int) -> BuildingInfo:
    if event is None:
        return BuildingInfo(building_id, descriptors, {}, None, (), False)
    put = standing(event)
    position = put.shape.origin if put.shape else None
    # Photos added since its removal answer with it again.
    removed = isinstance(event, BuildingRemoved) and not descriptors
    return BuildingInfo(building_id, descriptors, put.attributes, position, tuple(put.shapes), removed)
