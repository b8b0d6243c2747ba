"""A capture as it travels: bytes, and never a path."""

from typing import Self

from msgspec import Struct

from garosu.captures.capture import DEFAULT_CAMERA_HEIGHT_M, Capture
from garosu.captures.dates import parse_date
from garosu.errors import InputError
from garosu.geo import Position


class Upload(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Its fields are named as a table's columns are."""

    image: bytes
    name: str | None = None
    """What messages call the image."""
    id: str | None = None
    building_id: str | None = None
    mask: bytes | None = None
    lat: float | None = None
    lon: float | None = None
    alt: float | None = None
    heading: float | None = None
    pitch: float | None = None
    roll: float | None = None
    camera_height: float = DEFAULT_CAMERA_HEIGHT_M
    heading_offset: float = 0.0
    captured_at: str | None = None
    collection: str | None = None
    reference: str | None = None
    align: bool = True

    @classmethod
    def of(cls, capture: Capture, image: bytes, mask: bytes | None) -> Self:
        position, captured_at = capture.position, capture.captured_at
        return cls(
            image,
            capture.label.encode(errors="replace").decode(),
            capture.id,
            capture.building_id,
            mask,
            position.lat if position else None,
            position.lon if position else None,
            capture.altitude_m,
            capture.heading_deg,
            capture.pitch_deg,
            capture.roll_deg,
            capture.camera_height_m,
            capture.heading_offset_deg,
            captured_at.isoformat() if captured_at else None,
            capture.collection,
            capture.reference,
            capture.align,
        )

    @property
    def label(self) -> str:
        return self.name or self.id or "image"

    def capture(self) -> Capture:
        try:
            position = Position.given(self.lat, self.lon)
            captured_at = parse_date(self.captured_at) if self.captured_at else None
        except InputError as error:
            raise InputError(self.label, str(error)) from error
        angles = self.heading, self.pitch, self.roll
        mounting = self.alt, self.camera_height, self.heading_offset
        labels = self.building_id, self.mask, self.id
        return Capture(
            self.image,
            *labels,
            position,
            *angles,
            *mounting,
            captured_at,
            self.collection,
            self.name,
            self.reference,
            self.align,
        )
