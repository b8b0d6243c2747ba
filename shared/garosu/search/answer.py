"""What recognition returns."""

from dataclasses import dataclass, field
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
    """(M, 4): x and y in the photo, then in the view, each scaled to a longest side of 640."""
    attributes: dict[str, str] = field(default_factory=dict)
    """From the site: `name`, `address`, `url` and others."""


@dataclass(frozen=True, slots=True)
class Answer:
    building_id: str | None
    """None for "unknown"."""
    confidence: float
    """The probability that the first candidate is right."""
    candidates: tuple[Candidate, ...]
    """Distinct buildings, best first."""
    stage: Stage
    """The last that ran."""
    radius_m: float | None
    """Of the last square searched; None if the search was not limited."""
    timings_ms: dict[str, float] = field(compare=False)
    views: tuple[Key, ...] = ()
    """The best reference views, as many as `top`, whatever their buildings. The paper ranks these."""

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
            "stage": self.stage,
            "radius_m": self.radius_m,
            "timings_ms": {stage: round(ms, 2) for stage, ms in self.timings_ms.items()},
        }
