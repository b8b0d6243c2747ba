"""Positions on WGS84, and the flat metric frame that holds within a district."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from garosu.arrays import F64
from garosu.errors import InputError

_EQUATORIAL_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.69437999014e-3


@dataclass(frozen=True, slots=True)
class Position:
    """Degrees north and east."""

    lat: float
    lon: float

    def __post_init__(self) -> None:
        if not (-90 <= self.lat <= 90 and -180 <= self.lon <= 180):
            raise InputError(
                f"position {self.lat}, {self.lon}", "latitude must be within ±90 and longitude within ±180"
            )

    @classmethod
    def given(cls, lat: float | None, lon: float | None, names: str = "lat, lon") -> "Position | None":
        if (lat is None) != (lon is None):
            raise InputError(names, "give both or neither")
        # Devices without a fix report (0, 0).
        return None if lat is None or lon is None or lat == lon == 0 else cls(lat, lon)

    def metres_per_degree(self) -> tuple[float, float]:
        """Eastwards and northwards, on the ellipsoid."""
        lat = math.radians(self.lat)
        flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(lat) ** 2
        across = _EQUATORIAL_RADIUS_M / math.sqrt(flattening)
        along = across * (1 - _ECCENTRICITY_SQUARED) / flattening
        return math.radians(across * math.cos(lat)), math.radians(along)

    def offsets_m(self, lat: ArrayLike, lon: ArrayLike) -> tuple[F64, F64]:
        """Metres east and north of here, the short way round the globe."""
        east, north = self.metres_per_degree()
        return _wrap(np.subtract(lon, self.lon)) * east, np.subtract(lat, self.lat) * north

    def degrees_at(self, east_m: ArrayLike, north_m: ArrayLike) -> tuple[F64, F64]:
        """Latitudes and longitudes of offsets from here: the inverse of `offsets_m`."""
        east, north = self.metres_per_degree()
        return self.lat + np.divide(north_m, north), _wrap(self.lon + np.divide(east_m, east))

    def moved(self, east_m: float, north_m: float) -> "Position":
        lat, lon = self.degrees_at(east_m, north_m)
        return Position(float(lat), float(lon))


def _wrap(degrees: F64) -> F64:
    return (degrees + 180) % 360 - 180
