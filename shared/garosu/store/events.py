"""Every change to a database is one of four events."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

from garosu.captures.capture import Alignment, Pose
from garosu.captures.references import read_referenced
from garosu.errors import InputError
from garosu.features.descriptor import OWN, PAPER, Descriptor
from garosu.geo import Position
from garosu.profiles import Profile
from garosu.search.segment import Row
from garosu.site.building import Building


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, slots=True)
class CaptureRecord:
    """All that is needed to extract a capture again."""

    id: str
    name: str = field(compare=False)
    """The file's name when it was added."""
    image: str
    """The SHA-256 of the file, as is `mask`."""
    mask: str | None
    building_id: str | None
    position: Position | None
    """Of a photo. A panorama's is in its pose."""
    pose: Pose | None
    """Of a panorama, as it was added."""
    captured_at: datetime | None
    collection: str | None
    correction: Pose | None = field(default=None, compare=False)
    """Kept apart, so that adding the same table again does not undo it."""
    reference: str | None = None
    """Where its image is, if the database has no copy."""
    align: bool = True
    """Whether a panorama's pose may be corrected against the site."""
    alignment: Alignment | None = field(default=None, compare=False)
    """Of `pose`, when its views were cut. None if that was not tried."""

    def __post_init__(self) -> None:
        is_photo = self.building_id is not None or self.mask is not None
        if is_photo == (self.pose is not None) or (is_photo and (self.correction or self.alignment)):
            raise ValueError("a capture must be either a labelled photo or a panorama with a pose")

    @property
    def stated_pose(self) -> Pose | None:
        """The user's last word."""
        return self.correction or self.pose

    @property
    def current_pose(self) -> Pose | None:
        """The one that its views were cut with."""
        return self.correction or (self.alignment.pose if self.alignment else None) or self.pose

    def referenced_image(self) -> bytes | None:
        return read_referenced(self.reference, self.image, self.name) if self.reference else None

    def is_of(self, image: bytes, mask: bytes | None) -> bool:
        return (digest_of(image), digest_of(mask) if mask else None) == (self.image, self.mask)

    def panorama_pose(self, asked_as: str) -> Pose:
        if self.current_pose is None:
            raise InputError(asked_as, "is a labelled photo, not a panorama")
        return self.current_pose

    @property
    def current_position(self) -> Position | None:
        return self.current_pose.position if self.current_pose else self.position


@dataclass(frozen=True, slots=True)
class CaptureInfo:
    record: CaptureRecord
    building_ids: tuple[str, ...]
    """Those that have descriptors in it."""
    descriptor_count: int
    views_kept: int
    """Of a photo, 2 if it has a frontal look: this bounds its descriptors' `view`."""
    views_dropped: int = 0
    note: str | None = None
    """Why a panorama gave nothing."""
    sight: str = ""
    """A digest of all that a panorama's rays hit. While it holds, so do the masks."""


@dataclass(frozen=True, slots=True)
class CapturePut:
    id: str
    revision: int
    site_revision: int
    """Of the site that it was cut from."""
    fingerprint: str
    info: CaptureInfo
    descriptors: tuple[Descriptor, ...]

    def __post_init__(self) -> None:
        keys = {(descriptor.building_id, descriptor.view) for descriptor in self.descriptors}
        if (
            self.id != self.info.record.id
            or not len(keys) == len(self.descriptors) == self.info.descriptor_count
        ):
            raise ValueError("a capture's descriptors do not match its summary")
        for descriptor in self.descriptors:
            descriptor.check()
            if not 0 <= descriptor.view < self.info.views_kept + self.info.views_dropped < 2**16:
                raise ValueError("a descriptor is of a view that its capture lacks")

    def is_for(self, profile: Profile) -> bool:
        expected = PAPER if profile.paper else OWN, profile.learned
        return all((d.layout, d.learned is not None) == expected for d in self.descriptors)

    @property
    def lacks_patches(self) -> bool:
        """As extractor 1 made them. Segments cannot mix the two kinds."""
        return any((d.learned is None) != (d.patches is None) for d in self.descriptors)

    def rows(self) -> list[Row]:
        return [Row(self.id, self.revision, self.info.record.current_position, d) for d in self.descriptors]


@dataclass(frozen=True, slots=True)
class CaptureRemoved:
    id: str
    revision: int


@dataclass(frozen=True, slots=True)
class BuildingPut:
    id: str
    revision: int
    shapes: dict[str, Building] = field(default_factory=dict)
    """By source, since tiles overlap. Empty for a building that is known only from photos."""
    edits: dict[str, str] = field(default_factory=dict)
    """An operator's attributes, which outlast imports. An empty value hides the file's."""

    def __post_init__(self) -> None:
        for shape in self.shapes.values():
            shape.check()

    @property
    def shape(self) -> Building | None:
        """The most detailed, whatever the order of the imports."""
        if not self.shapes:
            return None
        return self.shapes[max(self.shapes, key=lambda source: (len(self.shapes[source].triangles), source))]

    @property
    def attributes(self) -> dict[str, str]:
        merged = (shape.attributes if (shape := self.shape) else {}) | self.edits
        return {name: value for name, value in merged.items() if value}


@dataclass(frozen=True, slots=True)
class BuildingRemoved:
    id: str
    revision: int
    hides_before: int
    """Captures of an earlier revision no longer answer with it."""
    removed_at: datetime
    by_operator: bool
    """Otherwise its last source dropped it, and an import can bring it back."""
    last: BuildingPut
    """It still hides what is behind it, in captures made before `removed_at`."""


CaptureEvent = CapturePut | CaptureRemoved
BuildingEvent = BuildingPut | BuildingRemoved
Event = CaptureEvent | BuildingEvent


def standing(event: BuildingEvent) -> BuildingPut:
    """The building as it stands, or as it last stood."""
    return event.last if isinstance(event, BuildingRemoved) else event


def is_withdrawn(event: BuildingEvent | None) -> bool:
    return isinstance(event, BuildingRemoved) and not event.by_operator
