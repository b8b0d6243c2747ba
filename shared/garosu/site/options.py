"""What a user can say about a file of buildings. Light to import, for the command line's sake."""

from dataclasses import dataclass
from typing import Literal

from garosu.errors import InputError

MAX_HEIGHT_M = 1000.0
"""Above every real building, so a larger value is a mistake or another unit."""


@dataclass(frozen=True, slots=True)
class SiteOptions:
    crs: str | None = None
    """Anything that PROJ knows, such as EPSG:28992. It overrides the file's, since files can be wrong."""
    layer: str | None = None
    """Needed only for a GeoPackage with several layers of polygons."""
    id_field: str | None = None
    name_field: str | None = None
    height_field: str | None = None
    """Height above the ground."""
    base_field: str | None = None
    """Elevation of the ground. Never chosen for the user, since its datum has to match the cameras'."""
    height_unit: Literal["m", "ft"] | None = None
    """Of heights and elevations. Left out, it is the CRS's unit."""
    default_height_m: float = 10.0
    """About three storeys: enough to hide what is behind from a camera in the street."""
    up_axis: Literal["z", "y"] = "z"
    """For OBJ, which does not say. Mapping tools write Z up; modelling tools often write Y up."""

    def __post_init__(self) -> None:
        if not 0 < self.default_height_m <= MAX_HEIGHT_M:
            raise InputError(
                f"default height {self.default_height_m}", f"must be above 0 and at most {MAX_HEIGHT_M:g} m"
            )
        if self.height_unit not in (None, "m", "ft"):
            raise InputError(f"height unit {self.height_unit}", "must be m or ft")
        if self.up_axis not in ("z", "y"):
            raise InputError(f"up axis {self.up_axis}", "must be z or y")
