"""The buildings that stood around a panorama when it was taken."""

import math

import numpy as np

from garosu.site.building import Building
from garosu.store.events import BuildingRemoved, CaptureRecord, standing
from garosu.store.site_table import SiteTable

_REPLACED_SHARE = 0.5


def surroundings(
    site: SiteTable, record: CaptureRecord, revision: float = math.inf
) -> tuple[list[Building], set[str]]:
    """The buildings within reach, and the ids of those that only hide others.

    A removed building stays for captures made before its removal, and for undated ones: otherwise its
    facade would be credited to the building behind it. A capture whose revision predates an operator's
    removal is cut as it first was, with decoys that the stack never answers with.
    """
    assert record.current_position is not None
    live, ghosts, withdrawn = [], list[Building](), list[Building]()
    for event in site.around(record.current_position):
        shape = standing(event).shape
        assert shape is not None
        if not isinstance(event, BuildingRemoved) or (event.by_operator and revision < event.hides_before):
            live.append(shape)
        elif record.captured_at is None or record.captured_at < event.removed_at:
            (ghosts if event.by_operator else withdrawn).append(shape)
    ghosts += _not_replaced(withdrawn, live)
    return live + ghosts, {shape.id for shape in ghosts}


def _not_replaced(withdrawn: list[Building], live: list[Building]) -> list[Building]:
    """A source that renumbers, splits or merges buildings has demolished nothing."""
    if not (withdrawn and live):
        return withdrawn
    import shapely

    old, new = (shapely.from_wkb([building.footprint for building in group]) for group in (withdrawn, live))
    in_old, in_new = shapely.STRtree(new).query(old, predicate="intersects")
    covered = np.bincount(in_old, shapely.area(shapely.intersection(old[in_old], new[in_new])), len(old))
    return [withdrawn[index] for index in np.flatnonzero(covered <= _REPLACED_SHARE * shapely.area(old))]
