"""The ledger's buildings."""

from collections.abc import Iterable, Iterator

import numpy as np

from garosu.arrays import F64, I64
from garosu.geo import Position
from garosu.site.building import RAY_REACH_M, Building
from garosu.store.codec import decode, decode_event, encode, encode_event
from garosu.store.events import BuildingEvent, BuildingRemoved, is_withdrawn, standing
from garosu.store.ledger import Ledger

Box = tuple[float, float, float, float]
"""South, north, west and east. Longitudes run on past 180 rather than wrap."""
_TURNS_DEG = (-360, 0, 360)


def reach_box(building: Building) -> Box | None:
    """Holds every position from which a ray could hit the building."""
    if not len(building.triangles):
        return None
    origin = building.origin
    east_m, north_m = origin.metres_per_degree()
    low, high = building.vertices.min(axis=0).tolist(), building.vertices.max(axis=0).tolist()
    return (
        origin.lat + (low[1] - RAY_REACH_M) / north_m,
        origin.lat + (high[1] + RAY_REACH_M) / north_m,
        origin.lon + (low[0] - RAY_REACH_M) / east_m,
        origin.lon + (high[0] + RAY_REACH_M) / east_m,
    )


class SiteTable:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def event(self, building_id: str) -> BuildingEvent | None:
        content = self._ledger.value("SELECT event FROM buildings WHERE id = ?", building_id)
        return _decode(content) if content else None

    def events(self, after_id: str = "", limit: int = -1) -> Iterator[BuildingEvent]:
        statement = "SELECT event FROM buildings WHERE id > ? ORDER BY id LIMIT ?"
        return map(_decode, self._ledger.column(statement, after_id, limit))

    def revisions(self) -> dict[str, int]:
        return dict(self._ledger.run("SELECT id, revision FROM buildings"))

    def attributes(self, building_id: str) -> dict[str, str]:
        content = self._ledger.value("SELECT attributes FROM buildings WHERE id = ?", building_id)
        return decode(content, dict[str, str]) if content else {}

    def removed(self) -> dict[str, int]:
        """Each removed building's `hides_before`."""
        return dict(self._ledger.run("SELECT id, hides_before FROM buildings WHERE hides_before IS NOT NULL"))

    def removed_by_operator(self) -> list[str]:
        """Those that a source still lists. One that its source dropped may just have been renumbered."""
        return self._ledger.column(
            "SELECT id FROM buildings WHERE hides_before IS NOT NULL AND id IN (SELECT id FROM sources)"
        )

    def ids_from(self, source: str) -> set[str]:
        return set(self._ledger.column("SELECT id FROM sources WHERE source = ?", source))

    def sources(self) -> dict[str, int]:
        """How many buildings stand on each."""
        return dict(
            self._ledger.run(
                "SELECT source, count(*) FROM sources JOIN buildings USING (id) "
                "WHERE hides_before IS NULL GROUP BY source"
            )
        )

    def around(self, position: Position) -> list[BuildingEvent]:
        """Removed ones too, in order of id."""
        rows = [
            row
            for turn_deg in _TURNS_DEG
            for row in self._ledger.run(
                "SELECT id, event FROM building_boxes JOIN buildings USING (number) "
                "WHERE south <= ?1 AND north >= ?1 AND west <= ?2 AND east >= ?2",
                position.lat,
                position.lon + turn_deg,
            )
        ]
        return [_decode(content) for _, content in sorted(dict(rows).items())]

    @staticmethod
    def within_reach(boxes: Iterable[Box], positions: F64) -> I64:
        """Indices of those (N, 2) latitudes and longitudes that lie in any box."""
        import shapely

        south, north, west, east = np.array(list(boxes)).reshape(-1, 4).T
        lat, lon = positions.T
        tree = shapely.STRtree(shapely.box(west, south, east, north))
        points = shapely.points(np.add.outer(_TURNS_DEG, lon).ravel(), np.tile(lat, len(_TURNS_DEG)))
        # One box for each point is enough, and a street has hundreds.
        inside = tree.query_nearest(points, max_distance=1e-9, all_matches=False)[0]
        return np.unique(inside % len(positions))

    def record(self, event: BuildingEvent) -> None:
        run, put = self._ledger.run, standing(event)
        removal = event if isinstance(event, BuildingRemoved) else None
        number = self._ledger.value(
            "INSERT INTO buildings VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) "
            "DO UPDATE SET revision = ?2, hides_before = ?3, attributes = ?4, event = ?5 RETURNING number",
            event.id,
            event.revision,
            removal and removal.hides_before,
            encode(put.attributes),
            encode_event(event),
        )
        run("DELETE FROM sources WHERE id = ?", event.id)
        for source in () if is_withdrawn(event) else put.shapes:
            run("INSERT INTO sources VALUES (?, ?)", source, event.id)
        run("DELETE FROM building_boxes WHERE number = ?", number)
        if box := put.shape and reach_box(put.shape):
            run("INSERT INTO building_boxes VALUES (?, ?, ?, ?, ?)", number, *box)


def _decode(content: bytes) -> BuildingEvent:
    event = decode_event(content)
    assert isinstance(event, BuildingEvent)
    return event
