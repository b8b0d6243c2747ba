"""What can be chosen about a query."""

from dataclasses import dataclass

from garosu.errors import InputError
from garosu.geo import Position

WIDE_RADIUS_M = 200.0
"""The square grows to this when the first is empty, or leaves doubt."""
MOST_CANDIDATES = 100


@dataclass(frozen=True, slots=True)
class QueryOptions:
    position: Position | None = None
    """Left out, it is the photo's own, if it has one."""
    use_gps: bool = True
    radius_m: float = 60.0
    """Half the side of the search square: the paper's R, just above a phone's error in a street."""
    top: int = 5
    min_confidence: float = 0.7
    """Below it the answer is "unknown". The default asks for odds of about two to one."""
    thorough: bool = False
    """Looks for the named building's neighbours in many more views. That can triple a query's time."""

    def __post_init__(self) -> None:
        if not 0 < self.radius_m <= 100_000:
            raise InputError(f"radius {self.radius_m}", "must be above 0 and at most 100,000 m")
        if not 1 <= self.top <= MOST_CANDIDATES:
            raise InputError(f"top {self.top}", f"must be from 1 to {MOST_CANDIDATES}")
        if not 0 <= self.min_confidence <= 1:
            raise InputError(f"confidence {self.min_confidence}", "must be from 0 to 1")
