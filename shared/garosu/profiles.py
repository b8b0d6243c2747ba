"""The sets of choices that a database can be made with."""

from dataclasses import dataclass
from typing import Literal

from garosu.errors import InputError

KeypointSelection = Literal["all", "peak_and_scale", "on_buildings", "per_building"]
"""The paper's All, PS, B-ID and B-ID per building."""


@dataclass(frozen=True, slots=True)
class PaperOptions:
    """What the paper varies, but for R, which is a query's. The defaults are its best method."""

    tau: float | None = 0.25
    """A view stays if one building fills more of it than this (equation 3). None keeps every view."""
    selection: KeypointSelection = "per_building"
    mask_reach_px: int = 30
    """N: a keypoint this near to a mask belongs to it (equation 6)."""
    plus_plus: bool = False
    """All 128 ternary elements instead of 40, and 650 keypoints of a query instead of 300."""
    shortlist: int | None = 1500
    """Views that are matched locally. None matches them all: the linear search."""

    def __post_init__(self) -> None:
        if self.tau is not None and not 0 <= self.tau < 1:
            raise InputError(f"tau {self.tau}", "must be at least 0 and under 1")
        if self.tau is None and self.selection == "per_building":
            raise InputError("tau", "is needed to say which buildings of a view get a descriptor")
        if self.mask_reach_px < 0 or (self.shortlist is not None and self.shortlist < 1):
            raise InputError("paper options", "the reach must be at least 0, and the shortlist at least 1")


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    learned: bool = False
    """Whether DINOv2 runs when geometry is unsure."""
    looks: int = 1
    """The photo, its facade seen from the front, and the same unstretched. Doubt brings on all of them."""
    verified: int = 0
    """Views of the shortlist that are verified once the first few have left doubt."""
    sure: float = 0.9
    """At this confidence the cascade stops. It is higher where a later stage can overturn more."""
    paper: PaperOptions | None = None
    """The published method instead of Garosu's own: one pass, with no cascade."""


PROFILES = {
    "default": Profile("default", learned=True, looks=3, verified=16, sure=0.95),
    "fast": Profile("fast", looks=3, verified=24),
    "paper": Profile("paper", paper=PaperOptions()),
}


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        raise InputError(f"profile {name}", "is unknown; choose default, fast or paper")
    return PROFILES[name]
