"""One building of a site."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from garosu.arrays import F32, I32
from garosu.geo import Position

RAY_REACH_M = 200.0
"""No building is seen from further away."""


@dataclass(frozen=True, slots=True, eq=False)
class Building:
    id: str
    origin: Position
    """Near the middle of the footprint."""
    vertices: F32
    """(V, 3): metres east and north of `origin` (see `Position.offsets_m`), and up."""
    triangles: I32
    """(T, 3) rows of `vertices`. Empty for what hides nothing: canopies, underground buildings."""
    footprint: bytes
    """WKB polygon or multipolygon, in longitude and latitude."""
    has_elevation: bool
    """Whether up is in the file's vertical datum. If not, 0 is the local ground."""
    attributes: dict[str, str] = field(default_factory=dict)
    """`name`, `address` and `url` where known, beside the file's other fields."""

    def check(self) -> None:
        """For what is decoded: the ray caster trusts these."""
        if self.vertices.shape[1:] != (3,) or self.triangles.shape[1:] != (3,):
            raise ValueError("a building's mesh is not made of 3D triangles")
        if not np.isfinite(self.vertices).all():
            raise ValueError("a building has a vertex that is not a number")
        if len(self.triangles) and not 0 <= self.triangles.min() <= self.triangles.max() < len(self.vertices):
            raise ValueError("a building's triangles name vertices that it lacks")

    def shape_digest(self) -> str:
        """Equal for buildings that look the same to a ray."""
        place = repr((float(self.origin.lat), float(self.origin.lon), bool(self.has_elevation))).encode()
        return hashlib.sha256(place + self.vertices.tobytes() + self.triangles.tobytes()).hexdigest()[:16]
