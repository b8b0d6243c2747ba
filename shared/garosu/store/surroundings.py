"""The buildings that stood around a panorama when it was taken."""

from garosu.site.building import Building
from garosu.store.events import BuildingRemoved, CaptureRecord, standing
from garosu.store.site_table import SiteTable

_REPLACED_SHARE = 0.5


def surroundings(site: SiteTable, record: CaptureRecord) -> tuple[list[Building], set[str]]:
    """The buildings within reach, and the ids of those that only hide others.

    A removed building stays for captures made before its removal, and for undated ones: otherwise its
    facade would be credited to the building behind it.
    """
    assert record.current_position is not None
    live, removed = [], []
    for event in site.around(record.current_position):
        shape = standing(event).shape
        assert shape is not None
        if not isinstance(event, BuildingRemoved):
            live.append(shape)
        elif record.captured_at is None or record.captured_at < event.removed_at:
            removed.append((shape, event.by_operator))
    ghosts = [shape for shape, by_operator in removed if by_operator or not _is_replaced(shape, live)]
    return live + ghosts, {shape.id for shape in ghosts}


def _is_replaced(dropped: Building, live: list[Building]) -> bool:
    """A source that renumbers, splits or merges buildings has demolished nothing."""
    import shapely

    footprint = shapely.from_wkb(dropped.footprint)
    others = shapely.from_wkb([building.footprint for building in live])
    overlapping = others[shapely.intersects(others, footprint)] if live else []
    return bool(
        shapely.area(shapely.intersection(overlapping, footprint)).sum() > _REPLACED_SHARE * footprint.area
    )
