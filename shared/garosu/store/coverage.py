"""Which buildings can be recognised, from how many views, and how old those are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from garosu.geo import Position
from garosu.search.stack import Stack
from garosu.store.events import BuildingEvent, BuildingRemoved, standing
from garosu.store.index import Index
from garosu.store.reference_views import views_among

_DECIMALS = 7
"""Of a degree: about a centimetre."""


@dataclass(frozen=True, slots=True)
class Coverage:
    """Of one building."""

    id: str
    name: str | None
    address: str | None
    footprint: bytes | None
    """WKB, in longitude and latitude."""
    position: Position | None
    """Of one of its photos, if it has no footprint."""
    removed: bool
    views: int
    captures: int
    oldest: datetime | None
    """Among those of its captures that have a date, as is `newest`."""
    newest: datetime | None


def list_coverage(index: Index, stack: Stack) -> list[Coverage]:
    events = {event.id: event for event in index.site.events()}
    rows = index.ledger.run(
        "SELECT id, is_panorama, captured_at, lat, lon FROM captures WHERE info IS NOT NULL"
    )
    photo_ids = {id_ for id_, is_panorama, *_ in rows if not is_panorama}
    times = {id_: at for id_, _, at, _, _ in rows if at is not None}
    places = {id_: (lat, lon) for id_, *_, lat, lon in rows if lat is not None}
    keys = (part.segment.key(row) for part in stack.parts for row in np.flatnonzero(part.alive).tolist())
    seen_in = defaultdict(list)
    for view in views_among(keys, photo_ids):
        seen_in[view.building_id].append(view.capture_id)

    def coverage(building_id: str, event: BuildingEvent | None) -> Coverage:
        views = seen_in.get(building_id, [])
        captures = sorted(set(views))
        shape, facts = (standing(event).shape, standing(event).attributes) if event else (None, {})
        dates = [times[id_] for id_ in captures if id_ in times]
        return Coverage(
            building_id,
            facts.get("name"),
            facts.get("address"),
            shape.footprint if shape else None,
            None if shape else next((Position(*places[id_]) for id_ in captures if id_ in places), None),
            isinstance(event, BuildingRemoved) and not views,
            len(views),
            len(captures),
            datetime.fromtimestamp(min(dates), UTC) if dates else None,
            datetime.fromtimestamp(max(dates), UTC) if dates else None,
        )

    return [coverage(id_, events.get(id_)) for id_ in sorted(events.keys() | seen_in.keys())]


def as_geojson(buildings: Sequence[Coverage], now: datetime) -> dict[str, Any]:
    features = [
        {"type": "Feature", "geometry": outline or _point(b.position), "properties": _properties(b, now)}
        for b, outline in zip(buildings, _outlines([b.footprint for b in buildings]), strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _outlines(footprints: Sequence[bytes | None]) -> list[dict[str, Any] | None]:
    """All multipolygons, so that a GIS makes one layer of them. In bulk, since one by one takes seconds."""
    import shapely

    shapes = shapely.from_wkb(np.array(footprints, object), on_invalid="ignore")
    parts, owners = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points = shapely.get_coordinates(rings).round(_DECIMALS).tolist()
    ends = np.cumsum(shapely.get_num_coordinates(rings)).tolist()
    polygons = defaultdict(list)
    for part, start, end in zip(part_of_ring.tolist(), [0, *ends], ends, strict=False):
        polygons[part].append(points[start:end])
    by_owner = defaultdict(list)
    for part, polygon in polygons.items():
        by_owner[int(owners[part])].append(polygon)
    return [
        {"type": "MultiPolygon", "coordinates": by_owner[number]} if number in by_owner else None
        for number in range(len(footprints))
    ]


def _point(position: Position | None) -> dict[str, Any] | None:
    return {"type": "Point", "coordinates": [position.lon, position.lat]} if position else None


def _properties(building: Coverage, now: datetime) -> dict[str, Any]:
    oldest, newest = building.oldest, building.newest
    return {
        "id": building.id,
        "name": building.name,
        "address": building.address,
        "status": "removed" if building.removed else "recognisable" if building.views else "unseen",
        "views": building.views,
        "captures": building.captures,
        "oldest": oldest.date().isoformat() if oldest else None,
        "newest": newest.date().isoformat() if newest else None,
        "age_days": max((now - newest).days, 0) if newest else None,
    }
