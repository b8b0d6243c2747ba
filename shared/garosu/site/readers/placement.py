"""From a file's coordinates to longitude, latitude and metres up."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyproj
import shapely
from pyproj.exceptions import ProjError
from pyproj.network import set_network_enabled  # type: ignore[attr-defined]

from garosu.arrays import F64
from garosu.site.options import SiteOptions
from garosu.site.readers.contents import Axes, BadFile, Contents

WGS84 = "OGC:CRS84"
METRES_PER_UNIT = {"m": 1.0, "ft": 0.3048}

_ASK = "give the right one with --crs, such as --crs EPSG:28992"
_SPELLINGS = (
    (re.compile(r"^urn:adv:crs:ETRS89_UTM(3[123])(\*.*)?$"), r"EPSG:258\1"),
    (re.compile(r"^https?://www\.opengis\.net/gml/srs/epsg\.xml#"), "EPSG:"),
)
"""Names common in CityGML that PROJ does not know."""
_NAMES_A_FILE = re.compile(r"grids|\b(init|file|model)\s*=|PARAMETERFILE|difference file", re.IGNORECASE)
_MARGIN_DEG = (15.0, 2.0)
"""East and north of a CRS's stated area. Wide eastwards, since countries stretch one zone over several."""


@dataclass(frozen=True, slots=True)
class Placement:
    crs: pyproj.CRS
    transformer: pyproj.Transformer
    north_first: bool
    metres_per_height_unit: float

    @property
    def name(self) -> str:
        authority = self.crs.to_authority()
        return ":".join(authority) if authority else self.crs.name

    def on_earth(self, points: F64) -> F64:
        """(N, 2) or (N, 3) points. Heights change their unit, and keep their datum."""
        placed = points.copy()
        east, north = points[:, 1::-1].T if self.north_first else points[:, :2].T
        # Lists, since pyproj takes an array of one point for a scalar.
        placed[:, 0], placed[:, 1] = self.transformer.transform(east.tolist(), north.tolist())
        placed[:, 2:] *= self.metres_per_height_unit
        return placed

    def covers(self, point: F64, margin_deg: tuple[float, float] = (0, 0)) -> bool:
        lon, lat = self.on_earth(point[None])[0]
        if not (abs(lon) <= 180 and abs(lat) <= 90):
            return False
        west, south, east, north = area.bounds if (area := self.crs.area_of_use) else (-180, -90, 180, 90)
        width = (east - west) % 360 or 360
        return bool(
            (lon - west + margin_deg[0]) % 360 <= width + 2 * margin_deg[0]
            and south - margin_deg[1] <= lat <= north + margin_deg[1]
        )


def find_placement(contents: Contents, options: SiteOptions) -> Placement:
    set_network_enabled(False)
    crs = _parse(options.crs) if options.crs else _named_by_file(contents.crs_names)
    try:
        transformer = pyproj.Transformer.from_crs(crs.to_2d(), WGS84, always_xy=True)
    except ProjError as error:
        raise BadFile(f"its CRS, {crs.name}, cannot be converted to WGS84; {_ASK}") from error
    crs_is_north_first = [axis.direction for axis in crs.axis_info[:2]] == ["north", "east"]
    north_first = crs_is_north_first and contents.axes is Axes.USUALLY_AS_IN_CRS
    placement = Placement(crs, transformer, north_first, _metres_per_height_unit(crs, options))

    middle = _middle(contents)
    # City models are published in both orders. As a rule, only one lands where the CRS is used.
    swapped = replace(placement, north_first=not north_first)
    may_swap = crs_is_north_first and contents.axes is not Axes.EAST_FIRST
    if may_swap and not placement.covers(middle) and swapped.covers(middle):
        return swapped
    if not placement.covers(middle, _MARGIN_DEG):
        raise BadFile(
            f"coordinates such as {middle[0]:.10g}, {middle[1]:.10g} are out of range for the CRS "
            f"{placement.name} ({crs.name}); {_ASK}"
        )
    return placement


def _named_by_file(names: list[str]) -> pyproj.CRS:
    if not names:
        raise BadFile("names no coordinate reference system; give it with --crs, such as --crs EPSG:28992")
    if any(_NAMES_A_FILE.search(name) for name in names):
        raise BadFile(f"its CRS refers to another file; {_ASK}")
    first, *others = (_parse(name) for name in names)
    if any(other.to_2d() != first.to_2d() for other in others):
        raise BadFile(f"mixes coordinate reference systems: {', '.join(names):.300}")
    return first


def _parse(name: str) -> pyproj.CRS:
    for pattern, spelling in _SPELLINGS:
        name = pattern.sub(spelling, name.strip())
    try:
        # PROJ would take bare words for the nearest name in its database, which is a guess.
        crs = pyproj.CRS(name) if re.search(r"[:=\[]|^\d+$", name) else None
    except ProjError:
        crs = None
    if crs is None or not (crs.is_geographic or crs.is_projected) or crs.name.startswith("Undefined"):
        raise BadFile(f"{name!r:.80} is not a known geographic or projected CRS; {_ASK}")
    return crs


def _metres_per_height_unit(crs: pyproj.CRS, options: SiteOptions) -> float:
    if options.height_unit:
        return METRES_PER_UNIT[options.height_unit]
    # The last axis is the vertical one, if there is one.
    has_length = len(crs.axis_info) > 2 or crs.is_projected
    return crs.axis_info[-1].unit_conversion_factor if has_length else 1.0


def _middle(contents: Contents) -> F64:
    """The median position, which a few stray features do not move."""
    corners = shapely.bounds([feature.outline for feature in contents.features])[:, :2]
    for row, feature in enumerate(contents.features):
        if feature.faces:
            corners[row] = feature.faces[0][0][0, :2]
    corners = corners[np.isfinite(corners).all(axis=1)]
    if not len(corners):
        raise BadFile("holds no buildings: no feature has a polygon with finite coordinates")
    return np.median(corners, axis=0)
