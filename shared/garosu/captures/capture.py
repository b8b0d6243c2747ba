"""What a user hands in: an image, and what is known of it."""

import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from garosu.errors import InputError
from garosu.geo import Position

DEFAULT_CAMERA_HEIGHT_M = 2.5


@dataclass(frozen=True, slots=True)
class Pose:
    """Where a panorama was taken, and how its camera was turned."""

    position: Position
    heading_deg: float
    """Of the centre column, clockwise from true north."""
    pitch_deg: float = 0.0
    """Positive when the centre of the image looks above the horizon."""
    roll_deg: float = 0.0
    """Positive when the camera's right side is down."""
    altitude_m: float | None = None
    """In the vertical datum of the site. Without it the camera stands on the site's ground."""
    camera_height_m: float = DEFAULT_CAMERA_HEIGHT_M

    def __post_init__(self) -> None:
        total = self.heading_deg + self.roll_deg + self.camera_height_m + (self.altitude_m or 0)
        if not (math.isfinite(total) and abs(self.pitch_deg) <= 90):
            raise InputError("pose", "its numbers must be finite, and its pitch within ±90")

    def changed(
        self,
        position: Position | None = None,
        east_m: float = 0,
        north_m: float = 0,
        heading_deg: float | None = None,
        turn_deg: float = 0,
        pitch_deg: float | None = None,
        roll_deg: float | None = None,
        altitude_m: float | None = None,
        camera_height_m: float | None = None,
    ) -> "Pose":
        """What is not given stays as it is. A camera height takes the place of an altitude."""
        if altitude_m is not None and camera_height_m is not None:
            raise InputError("altitude, camera height", "give one or the other")
        position = position or self.position
        return Pose(
            position.moved(east_m, north_m) if east_m or north_m else position,
            ((self.heading_deg if heading_deg is None else heading_deg) + turn_deg) % 360,
            self.pitch_deg if pitch_deg is None else pitch_deg,
            self.roll_deg if roll_deg is None else roll_deg,
            self.altitude_m if altitude_m is None and camera_height_m is None else altitude_m,
            self.camera_height_m if camera_height_m is None else camera_height_m,
        )


@dataclass(frozen=True, slots=True)
class Alignment:
    """What came of checking a panorama's pose against the site, and what is added to that pose."""

    status: Literal["aligned", "fits", "unsure", "misfit"]
    """All but the first leave the pose as it was given."""
    turn_deg: float = 0.0
    east_m: float = 0.0
    north_m: float = 0.0
    up_m: float = 0.0
    pose: Pose | None = None
    """With those added, if it was aligned."""
    is_backwards: bool = False
    """Of a misfit. Its views would take the names of the buildings opposite, so none is kept."""


@dataclass(frozen=True, slots=True)
class Capture:
    """One labelled photo or one panorama. What is left as None comes from the image's metadata."""

    image: Path | str | bytes
    building_id: str | None = None
    mask: Path | str | bytes | None = None
    id: str | None = None
    position: Position | None = None
    heading_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    altitude_m: float | None = None
    camera_height_m: float = DEFAULT_CAMERA_HEIGHT_M
    heading_offset_deg: float = 0.0
    """Added to the heading, wherever that came from: for cameras mounted askew or backwards."""
    captured_at: datetime | None = None
    collection: str | None = None
    name: str | None = None
    """What to call an image that is given as bytes."""
    reference: str | None = None
    """Where the same image is, under `GAROSU_IMAGE_ROOT`. The database then keeps no copy."""
    align: bool = True
    """Whether a panorama's pose may be corrected against the site."""

    @property
    def label(self) -> str:
        return (self.name or str(self.id or "image")) if isinstance(self.image, bytes) else str(self.image)

    @property
    def is_panorama(self) -> bool:
        return self.building_id is None and self.mask is None
