"""The buildings that stood around a panorama when it was taken."""

import math
from dataclasses import dataclass

import numpy as np

from garosu.site.building import Building
from garosu.store.events import BuildingRemoved, CaptureRecord, standing
from garosu.store.index import Index

_REPLACED_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class Surroundings:
    site_revision: int
    buildings: list[Building]
    nameless: list[str]
    """The ids of those that only hide others."""


def surroundings(index: Index, record: CaptureRecord, revision: float = math.inf) -> Surroundings:
    """The buildings within reach of a panorama. A photo needs none.

    A removed building stays for captures made before its removal, and for undated ones: otherwise its
    facade would be credited to the building behind it. A capture whose revision predates an operator's
    removal is cut as it first was, with decoys that the stack never answers with.
    """
    # Read first: if the site changes after this, what is cut from it is stale and is checked again.
    site_revision = index.ledger.counter("site_revision")
    live, ghosts, withdrawn = [], list[Building](), list[Building]()
    # Not around an aligned pose, or aligning again would start from other buildings.
    for event in index.site.around(record.stated_pose.position) if record.stated_pose else ():
        shape = standing(event).shape
        assert shape is not None
        if not isinstance(event, BuildingRemoved) or (event.by_operator and revision < event.hides_before):
            live.append(shape)
        elif record.captured_at is None or record.captured_at < event.removed_at:
            (ghosts if event.by_operator else withdrawn).append(shape)
    ghosts += _not_replaced(withdrawn, live)
    return Surroundings(site_revision, live + ghosts, [shape.id for shape in ghosts])


def _not_replaced(withdrawn: list[Building], live: list[Building]) -> list[Building]:
    """A source that renumbers, splits or merges buildings has demolished nothing."""
    if not (withdrawn and live):
        return withdrawn
    import shapely

    old, new = (shapely.from_wkb([building.footprint for building in group]) for group in (withdrawn, live))
    in_old, in_new = shapely.STRtree(new).query(old, predicate="intersects")
    covered = np.bincount(in_old, shapely.area(shapely.intersection(old[in_old], new[in_new])), len(old))
    return [withdrawn[index] for index in np.flatnonzero(covered <= _REPLACED_SHARE * shapely.area(old))]
