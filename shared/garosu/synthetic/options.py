"""What can be chosen about a district."""

from dataclasses import dataclass
from pathlib import Path

from garosu.errors import InputError


@dataclass(frozen=True, slots=True)
class DistrictOptions:
    """The defaults give one street. The paper has 1,075 panoramas and 624 queries."""

    seed: int = 0
    panoramas: int = 8
    """The district grows to hold them, at the paper's density."""
    queries: int = 12
    query_buildings: int = 57
    """At most this many buildings share the queries, as in the paper."""
    panorama_width: int = 4000
    """Enough for views of 640 pixels over 60 degrees."""
    query_size: int = 960
    """The longer side of a query."""
    twin_share: float = 0.15
    """Of buildings that repeat a neighbour's design, with other signs and curtains."""
    steepness_deg: float = 65.0
    """Queries look at their facade from up to this far off square."""
    least_steepness_deg: float = 0.0
    """And from at least this far, where the street has room."""
    zoom: float = 1.0
    """Queries are zoomed in by up to this much more than would just hold their facade."""
    occluders: int = 0
    """Up to this many trees, which no panorama saw, stand between each query and its facade."""
    gps_error_m: float = 34.0
    """The mean distance from a query's fix to its camera, after the paper's 33.8 m."""
    textures: Path | None = None
    """A folder of real facade photos. Each covers the upper floors of one design."""

    def __post_init__(self) -> None:
        limits = {
            "seed": (0, 2**63),
            "panoramas": (1, 10_000),
            "queries": (0, 100_000),
            "query_buildings": (1, 100_000),
            "panorama_width": (64, 16_000),
            "query_size": (64, 4_000),
            "twin_share": (0, 1),
            "steepness_deg": (0, 80),
            "least_steepness_deg": (0, self.steepness_deg),
            "zoom": (1, 8),
            "occluders": (0, 10),
            "gps_error_m": (0, 1_000),
        }
        for name, (least, most) in limits.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise InputError(name, f"must be from {least} to {most}, not {value}")
