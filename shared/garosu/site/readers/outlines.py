"""Outlines from files, made fit to extrude."""

import numpy as np
import shapely

from garosu.arrays import F64, Bools
from garosu.site.readers.contents import BadFeature
from garosu.site.readers.placement import Placement
from garosu.site.solids import Geometries

MAX_POLYGON_POINTS = 10_000
"""Repair and triangulation can take quadratic time."""
MAX_WIDTH_M = 3000.0
"""Wider than any building: this is a stray point, a wrong CRS, or an id that many buildings share."""
OFF_EARTH = "has coordinates that are not finite, or are out of range for the CRS"

_NO_AREA = "encloses no area"
_METRES_PER_DEGREE = 111_320.0
_POLYGON, _MULTIPOLYGON = shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON
_AREAS = (_POLYGON, _MULTIPOLYGON, shapely.GeometryType.GEOMETRYCOLLECTION)


def place(drawn: Geometries, placement: Placement) -> tuple[Geometries, dict[int, str]]:
    """Valid polygons in degrees, in a canonical form, and the reason for each row that cannot be made one."""
    points, rows = shapely.get_coordinates(drawn, return_index=True)
    points = placement.on_earth(points)
    kinds, sizes = shapely.get_type_id(drawn), shapely.get_num_coordinates(drawn)
    faults = dict.fromkeys(rows[~on_earth(points)].tolist(), OFF_EARTH)
    for row in np.flatnonzero(sizes > MAX_POLYGON_POINTS).tolist():
        faults[row] = too_many_points(sizes[row])
    for row in np.flatnonzero(~np.isin(kinds, _AREAS) | (sizes == 0)).tolist():
        faults[row] = (
            f"is a {drawn[row].geom_type}, not a polygon" if sizes[row] else "has no usable geometry"
        )

    outlines = drawn.copy()
    outlines[list(faults)] = None
    outlines = shapely.set_coordinates(outlines, points[~np.isin(rows, list(faults))])
    # Shapefiles and GeoJSON disagree on whether one polygon is a multipolygon.
    single = (kinds == _MULTIPOLYGON) & (shapely.get_num_geometries(outlines) == 1)
    outlines[single] = shapely.get_geometry(outlines[single], 0)
    widths = _widths_m(shapely.bounds(outlines))
    plain = (shapely.get_type_id(outlines) == _POLYGON) & shapely.is_valid(outlines)
    for row in np.flatnonzero(~plain & ~shapely.is_missing(outlines)).tolist():
        outlines[row] = valid_area(outlines[row])
        if outlines[row].is_empty:
            faults[row] = _NO_AREA
    for row in np.flatnonzero(widths > MAX_WIDTH_M).tolist():
        faults[row] = _too_wide(widths[row])
    return shapely.normalize(outlines), faults


def checked_area(outline: shapely.Geometry) -> shapely.Geometry:
    """One outline that is already in degrees, held to the same limits as in `place`."""
    if (size := shapely.get_num_coordinates(outline)) > MAX_POLYGON_POINTS:
        raise BadFeature(too_many_points(size))
    area = valid_area(outline)
    if area.is_empty:
        raise BadFeature(_NO_AREA)
    check_width(shapely.bounds(area))
    return shapely.normalize(area)


def valid_area(geometry: shapely.Geometry) -> shapely.Geometry:
    """The area that a geometry encloses, even if it crosses itself: a plain polygon if one will do."""
    if not geometry.is_valid:
        geometry = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    pieces = [piece for piece in shapely.get_parts(geometry) if piece.area > 0]
    return pieces[0] if len(pieces) == 1 else shapely.union_all(pieces)


def on_earth(points: F64) -> Bools:
    return (np.abs(points[:, 0]) <= 180) & (np.abs(points[:, 1]) <= 90)


def _widths_m(bounds: F64) -> F64:
    """The longer side of each row of west, south, east and north."""
    west, south, east, north = bounds.T
    across = np.minimum(east - west, 360 - (east - west)) * np.cos(np.radians(south))
    return np.maximum(across, north - south) * _METRES_PER_DEGREE


def check_width(bounds: F64) -> None:
    if (width_m := float(_widths_m(bounds))) > MAX_WIDTH_M:
        raise BadFeature(_too_wide(width_m))


def _too_wide(width_m: float) -> str:
    return f"spans {width_m:,.0f} m, and the limit for one building is {MAX_WIDTH_M:,.0f} m"


def too_many_points(count: int) -> str:
    return f"has a polygon of {count:,} points, and the limit is {MAX_POLYGON_POINTS:,}"
