"""What recognition returns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from garosu.arrays import F32
from garosu.search.segment import Key

Stage = Literal["geometry", "learned", "second_look"]


@dataclass(frozen=True, slots=True)
class Candidate:
    building_id: str
    score: float
    """Higher is better. Comparable within one answer."""
    capture_id: str
    view: int
    """With `capture_id`, the reference view that matched best."""
    inliers: F32 = field(compare=False, repr=False)
    """(M, 4): x and y in the photo, then in the view, each scaled to a longest side of 640.

    The frontal look of a reference photo has its own size.
    """
    attributes: dict[str, str] = field(default_factory=dict)
    """From the site: `name`, `address`, `url` and others."""
    outline: F32 | None = field(default=None, compare=False, repr=False)
    """As in the answer's `buildings`, if it is among them."""


@dataclass(frozen=True, slots=True)
class BuildingInPhoto:
    building_id: str
    outline: F32 = field(compare=False, repr=False)
    """(N, 2): x and y in fractions of the upright photo. Empty if it was named by its looks alone."""
    share: float
    """Of the photo, inside the outline."""
    attributes: dict[str, str] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {
            "building_id": self.building_id,
            "share": round(self.share, 4),
            "outline": self.outline.astype(float).round(4).tolist(),
            "attributes": self.attributes,
        }


@dataclass(frozen=True, slots=True)
class CameraPose:
    """Where the photo was taken from, by its content alone."""

    lat: float
    lon: float
    heading_deg: float
    """Of the middle of the photo, clockwise from true north."""
    pitch_deg: float
    """Positive above the horizon."""
    fov_deg: float
    """From the photo's left edge to its right."""
    error_m: float
    """The position is seldom further off than this, if the panoramas and the site are right."""
    heading_error_deg: float

    def __str__(self) -> str:
        position = f"{self.lat:.6f}, {self.lon:.6f} ± {self.error_m:.1f} m"
        return f"taken from {position}, heading {self.heading_deg:.1f}° ± {self.heading_error_deg:.1f}°"

    def as_json(self) -> dict[str, float]:
        return {
            name: round(value, 7 if name in ("lat", "lon") else 2) for name, value in asdict(self).items()
        }


@dataclass(frozen=True, slots=True)
class Answer:
    building_id: str | None
    """None for "unknown"."""
    confidence: float
    """The probability that the first candidate is right."""
    candidates: tuple[Candidate, ...]
    """Distinct buildings, best first."""
    stage: Stage
    """`geometry` if that was sure, and otherwise the profile's own way to go further."""
    radius_m: float | None
    """Of the last square searched; None if the search was not limited."""
    timings_ms: dict[str, float] = field(compare=False)
    views: tuple[Key, ...] = ()
    """The best reference views, as many as `top`, whatever their buildings. The paper ranks these."""
    buildings: tuple[BuildingInPhoto, ...] = ()
    """The named one, then its neighbours in the photo, the largest first. Empty for "unknown"."""
    camera: CameraPose | None = None
    """None when unsure, and when what matched is a photo, which has no depths."""

    def as_json(self) -> dict[str, Any]:
        return {
            "building_id": self.building_id,
            "confidence": round(self.confidence, 4),
            "candidates": [
                {
                    "building_id": candidate.building_id,
                    "score": round(candidate.score, 3),
                    "capture_id": candidate.capture_id,
                    "view": candidate.view,
                    "inliers": len(candidate.inliers),
                    "attributes": candidate.attributes,
                }
                for candidate in self.candidates
            ],
            "buildings": [building.as_json() for building in self.buildings],
            "camera": self.camera and self.camera.as_json(),
            "stage": self.stage,
            "radius_m": self.radius_m,
            "timings_ms": {stage: round(ms, 2) for stage, ms in self.timings_ms.items()},
        }
