"""Which views a panorama is cut into. Reading a stored view needs this, and no ray caster."""

from dataclasses import dataclass
from itertools import product

from garosu.captures.sphere import Pinhole
from garosu.site.building import RAY_REACH_M


@dataclass(frozen=True, slots=True)
class ViewOptions:
    """The defaults are the paper's."""

    pitches_deg: tuple[float, ...] = (0.0, 20.0, 40.0)
    yaws_deg: tuple[float, ...] = tuple(map(float, range(0, 360, 30)))
    """Clockwise from true north."""
    size: int = 640
    fov_deg: float = 60.0
    tau: float = 0.25
    """The share of a view that a building must exceed to have a mask in it (equation 3)."""
    reach_m: float = RAY_REACH_M

    @property
    def camera(self) -> Pinhole:
        return Pinhole(self.size, self.size, self.fov_deg)

    @property
    def directions_deg(self) -> list[tuple[float, float]]:
        """Pitch and yaw, by the index of the view."""
        return list(product(self.pitches_deg, self.yaws_deg))
