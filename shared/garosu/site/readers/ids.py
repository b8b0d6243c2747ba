"""Ids that stay the same when a file is reordered, converted, or cut into tiles."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import shapely

from garosu.geo import Position
from garosu.site.readers.contents import Feature
from garosu.site.readers.fields import chosen_field, usual_fields
from garosu.site.solids import Geometries

_BUILDING_IDS = ("buildingid", "bldgid", "identificatie", "bdmgtsn", "egid", "gmlid")
_GENERAL_IDS = ("id", "fullid", "osmid", "uuid", "globalid")
_ROW_NUMBER_SPREAD = 10
"""Row numbers run up to the number of rows, or somewhat past it once rows have been deleted."""


def stated_ids(features: Sequence[Feature], names: Collection[str], id_field: str | None) -> list[str | None]:
    def column(name: str) -> list[str | None]:
        return [feature.fields.get(name) for feature in features]

    own = [feature.id for feature in features]
    if _row_numbers(own):
        own = [None] * len(own)
    if id_field:
        chosen = column(chosen_field(names, id_field, "id"))
        return [value or fallback for value, fallback in zip(chosen, own, strict=True)]
    candidates = [
        own,
        *map(column, usual_fields(names, _BUILDING_IDS)),
        *(ids for ids in map(column, usual_fields(names, _GENERAL_IDS)) if not _row_numbers(ids)),
    ]
    # Tables fill a numeric id with 0 where there is none.
    return [value if value != "0" else None for value in next(filter(any, candidates), own)]


def ids_from_position(footprints: Geometries) -> list[str]:
    """Such as 37.61924N127.17742E: a point inside the footprint, to about a metre."""
    points = shapely.centroid(footprints)
    # The centroid of a block round a courtyard can be that of the building in the courtyard.
    outside = ~shapely.contains(footprints, points)
    points[outside] = shapely.point_on_surface(footprints[outside])
    places = np.round(shapely.get_coordinates(points), 5).tolist()
    ids = [f"{abs(lat):.5f}{'NS'[lat < 0]}{abs(lon):.5f}{'EW'[lon < 0]}" for lon, lat in places]

    rows_by_id = defaultdict(list)
    for row, building_id in enumerate(ids):
        rows_by_id[building_id].append(row)
    # Of footprints that share a place, the largest keeps the plain id. Equal ones are the same building.
    for rows in rows_by_id.values():
        if len(rows) > 1:
            east_m, north_m = Position(*places[rows[0]][::-1]).metres_per_degree()
            areas_m2 = np.round(shapely.area(footprints[rows]) * east_m * north_m)
            for row, area_m2 in zip(rows, areas_m2, strict=True):
                if area_m2 < areas_m2.max():
                    ids[row] += f"-{area_m2:.0f}"
    return ids


def _row_numbers(ids: Sequence[str | None]) -> bool:
    limit = _ROW_NUMBER_SPREAD * len(ids)
    return all(value.isdecimal() and len(value) < 10 and int(value) <= limit for value in ids if value)
