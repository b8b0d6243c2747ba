"""One building of a site."""

from dataclasses import dataclass, field

from garosu.arrays import F32, I32
from garosu.geo import Position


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
