"""From a capture's record and files to the event that holds its descriptors."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from garosu.arrays import Bools
from garosu.captures.capture import Capture
from garosu.captures.images import Picture, open_picture
from garosu.captures.masks import read_mask
from garosu.captures.panorama import resolve_pose
from garosu.errors import InputError
from garosu.features.descriptor import Descriptor
from garosu.features.extractor import COLOUR_SIDE, Extractor
from garosu.features.local import WORKING_SIDE
from garosu.store.events import CaptureInfo, CapturePut, CaptureRecord
from garosu.store.folder import Folder, digest_of
from garosu.store.index import Index
from garosu.store.selection import in_utc
from garosu.store.surroundings import surroundings

LONGEST_LABEL = 500
_ID_DIGITS = 16


@dataclass(frozen=True, slots=True)
class Source:
    record: CaptureRecord
    picture: Picture
    mask: Picture | None

    @property
    def files(self) -> list[bytes]:
        return [picture.data for picture in (self.picture, self.mask) if picture]


def read_source(capture: Capture) -> Source:
    picture = open_picture(capture.image, capture.id if isinstance(capture.image, bytes) else None)
    for name in ("id", "building_id", "collection"):
        check_label(picture.name, name, getattr(capture, name))
    mask = None if capture.mask is None else open_picture(capture.mask, _mask_name(capture.mask, picture))
    image_digest, mask_digest = digest_of(picture.data), digest_of(mask.data) if mask else None
    # One photo with a mask for each of its buildings is several captures.
    own_id = digest_of(f"{image_digest} {mask_digest}".encode()) if mask else image_digest
    captured_at = capture.captured_at or picture.metadata.captured_at
    record = CaptureRecord(
        id=capture.id or own_id[:_ID_DIGITS],
        name=Path(picture.name).name.encode(errors="replace").decode(),
        image=image_digest,
        mask=mask_digest,
        building_id=capture.building_id,
        position=None if capture.is_panorama else capture.position or picture.metadata.position,
        pose=resolve_pose(capture, picture) if capture.is_panorama else None,
        captured_at=in_utc(captured_at) if captured_at else None,
        collection=capture.collection,
    )
    return Source(record, picture, mask)


def stored_source(folder: Folder, record: CaptureRecord) -> Source:
    mask = open_picture(folder.read_file(record.mask), f"the mask of {record.id}") if record.mask else None
    return Source(record, open_picture(folder.read_file(record.image), record.id), mask)


def check_label(source: object, name: str, label: object) -> None:
    if label is None:
        return
    if not isinstance(label, str) or not label.strip() or len(label) > LONGEST_LABEL:
        raise InputError(source, f"its {name} must be text of 1 to {LONGEST_LABEL} characters")
    check_unicode(source, name, label)


def check_unicode(source: object, name: str, text: str) -> None:
    if text != text.encode(errors="replace").decode():
        raise InputError(source, f"its {name} is not valid Unicode")


def extract(source: Source, revision: int, extractor: Extractor, index: Index) -> CapturePut:
    record = source.record
    # Read first: if the site changes after this, the put is stale and is checked again.
    site_revision = index.ledger.counter("site_revision")
    if pose := record.current_pose:
        from garosu.captures.views import cut_views

        cut = cut_views(
            source.picture,
            pose,
            *surroundings(index.site, record, revision),
            colour=extractor.profile.learned,
        )
        if not cut.views:
            # Nothing was decoded, and damage should show now, not when its buildings arrive.
            source.picture.gray(COLOUR_SIDE)
        descriptors = [
            descriptor
            for view in cut.views
            for descriptor in extractor.describe_view(
                view.index, view.gray, view.rgb, view.masks, view.depth_m
            )
        ]
        kept = len({descriptor.view for descriptor in descriptors})
        note = cut.note or (None if kept else "its views of buildings are blank")
        details = len(cut.views) + cut.dropped - kept, note, cut.sight
    else:
        descriptors, kept = _describe_photo(source, extractor), 1
        details = 0, None, ""
    building_ids = tuple(sorted({descriptor.building_id for descriptor in descriptors}))
    info = CaptureInfo(record, building_ids, len(descriptors), kept, *details)
    return CapturePut(record.id, revision, site_revision, extractor.fingerprint, info, tuple(descriptors))


def _describe_photo(source: Source, extractor: Extractor) -> list[Descriptor]:
    picture, building_id = source.picture, source.record.building_id
    gray = picture.gray(WORKING_SIDE)
    masks: Mapping[str, Bools | None]
    if source.mask:
        masks = read_mask(source.mask, building_id, picture.shape_at(WORKING_SIDE))
    else:
        assert building_id is not None
        masks = {building_id: None}
    rgb = picture.rgb(WORKING_SIDE) if extractor.profile.learned else None
    if descriptors := extractor.describe_view(0, gray, rgb, masks):
        return descriptors
    raise InputError(picture.name, "has no detail to recognise a building by: it is blank, or far too small")


def _mask_name(mask: Path | str | bytes, picture: Picture) -> str | None:
    return f"the mask of {picture.name}" if isinstance(mask, bytes) else None
