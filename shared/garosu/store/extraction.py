"""From a capture's record and files to the event that holds its descriptors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from garosu.arrays import Bools
from garosu.captures.capture import Capture
from garosu.captures.decoded import DecodedOnce
from garosu.captures.images import Picture, open_picture
from garosu.captures.masks import read_mask
from garosu.captures.panorama import resolve_pose
from garosu.captures.view_options import ViewOptions
from garosu.errors import DatabaseError, InputError
from garosu.features.descriptor import Descriptor
from garosu.features.extractor import COLOUR_SIDE, Extractor, fingerprint
from garosu.features.local import WORKING_SIDE
from garosu.profiles import Profile
from garosu.store.events import CaptureInfo, CapturePut, CaptureRecord, digest_of
from garosu.store.index import Index
from garosu.store.labels import check_labels
from garosu.store.requests import Holdings
from garosu.store.selection import in_utc
from garosu.store.surroundings import Surroundings, surroundings

_ID_DIGITS = 16
_BACKWARDS = "it faces backwards, by the site: correct its heading, or add it without alignment"


@dataclass(frozen=True, slots=True)
class Source:
    record: CaptureRecord
    picture: Picture
    mask: Picture | None

    @classmethod
    def of_files(
        cls, record: CaptureRecord, image: bytes, mask: bytes | None, name: str | None = None
    ) -> "Source":
        labels = open_picture(mask, f"the mask of {record.id}") if mask else None
        return cls(record, open_picture(image, name or record.id), labels)

    @property
    def files(self) -> list[bytes]:
        """Those that the database keeps."""
        return [file.data for file in (None if self.record.reference else self.picture, self.mask) if file]


def capture_id_of(given_id: str | None, image: bytes, mask: bytes | None) -> str:
    if given_id:
        return given_id
    # One photo with a mask for each of its buildings is several captures.
    own_id = digest_of(f"{digest_of(image)} {digest_of(mask)}".encode()) if mask else digest_of(image)
    return own_id[:_ID_DIGITS]


def read_source(capture: Capture) -> Source:
    picture = open_picture(capture.image, capture.label)
    check_labels(capture)
    mask = None if capture.mask is None else open_picture(capture.mask, _mask_name(capture.mask, picture))
    captured_at = capture.captured_at or picture.metadata.captured_at
    record = CaptureRecord(
        id=capture_id_of(capture.id, picture.data, mask.data if mask else None),
        name=Path(picture.name).name.encode(errors="replace").decode(),
        image=digest_of(picture.data),
        mask=digest_of(mask.data) if mask else None,
        building_id=capture.building_id,
        position=None if capture.is_panorama else capture.position or picture.metadata.position,
        pose=resolve_pose(capture, picture) if capture.is_panorama else None,
        captured_at=in_utc(captured_at) if captured_at else None,
        collection=capture.collection,
        reference=capture.reference,
        align=capture.align or not capture.is_panorama,
    )
    # Now, while the bytes are in hand, is the time to find out that the reference is wrong.
    record.referenced_image()
    return Source(record, picture, mask)


def stored_source(holdings: Holdings, record: CaptureRecord) -> Source:
    return Source.of_files(record, *holdings.files_of(record))


def check_extractor(location: str, profile: Profile, tables: bytes, stored_fingerprint: str) -> None:
    if fingerprint(profile, tables) != stored_fingerprint:
        raise DatabaseError(
            f"{location}: was made by another version of the extractor, whose codes "
            "cannot be compared with this one's. Run `garosu reindex`"
        )


def extract_among(index: Index, source: Source, revision: int, extractor: Extractor) -> CapturePut:
    return extract(source, revision, extractor, surroundings(index, source.record, revision))


def sees_the_same(source: Source, around: Surroundings, sight: str) -> bool:
    """Whether a panorama's masks still hold, at the cost of its rays alone."""
    from garosu.captures.views import sight_of

    pose = source.record.panorama_pose(source.record.id)
    return sight_of(source.picture, pose, around.buildings, around.nameless) == sight


def extract(source: Source, revision: int, extractor: Extractor, around: Surroundings) -> CapturePut:
    picture = DecodedOnce.of(source.picture)
    record = _aligned(source.record, picture, extractor.profile, around)
    if record.pose:
        descriptors, note, sight = _describe_panorama(picture, record, extractor, around)
    else:
        descriptors, note, sight = _describe_photo(source, extractor), None, ""
    kept = len({descriptor.view for descriptor in descriptors})
    dropped = len(ViewOptions().directions_deg) - kept if record.pose else 0
    building_ids = tuple(sorted({descriptor.building_id for descriptor in descriptors}))
    info = CaptureInfo(record, building_ids, len(descriptors), kept, dropped, note, sight)
    return CapturePut(
        record.id, revision, around.site_revision, extractor.fingerprint, info, tuple(descriptors)
    )


def _aligned(
    record: CaptureRecord, picture: Picture, profile: Profile, around: Surroundings
) -> CaptureRecord:
    """Always from the pose as given, so that the errors of an earlier site never add up."""
    if record.pose is None or record.correction or not record.align or profile.paper:
        return replace(record, alignment=None)
    from garosu.captures.alignment.aligner import align

    return replace(record, alignment=align(picture, record.pose, around.buildings, profile.learned))


def _describe_panorama(
    picture: DecodedOnce, record: CaptureRecord, extractor: Extractor, around: Surroundings
) -> tuple[list[Descriptor], str | None, str]:
    """With why there are none, if so, and its `sight`."""
    from garosu.captures.views import cut_views

    pose = record.panorama_pose(record.id)
    veto = _BACKWARDS if record.alignment and record.alignment.is_backwards else None
    cut = cut_views(
        picture, pose, around.buildings, around.nameless, colour=extractor.profile.learned, veto=veto
    )
    if not picture.is_decoded:
        # Damage should show now, not when its buildings arrive.
        picture.gray(COLOUR_SIDE)
    descriptors = [
        descriptor
        for view in cut.views
        for descriptor in extractor.describe_view(view.index, view.gray, view.rgb, view.masks, view.depth_m)
    ]
    return descriptors, None if descriptors else cut.note or "its views of buildings are blank", cut.sight


def _describe_photo(source: Source, extractor: Extractor) -> list[Descriptor]:
    picture, building_id = source.picture, source.record.building_id
    masks: Mapping[str, Bools | None]
    if source.mask:
        masks = read_mask(source.mask, building_id, picture.shape_at(WORKING_SIDE))
    else:
        assert building_id is not None
        masks = {building_id: None}
    if descriptors := extractor.describe_photo(picture, masks):
        return descriptors
    raise InputError(picture.name, "has no detail to recognise a building by: it is blank, or far too small")


def _mask_name(mask: Path | str | bytes, picture: Picture) -> str | None:
    return f"the mask of {picture.name}" if isinstance(mask, bytes) else None
