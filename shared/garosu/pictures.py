"""Pictures made from stored captures: a match, a facade, and a panorama with its masks."""

from dataclasses import replace

import numpy as np

from garosu.arrays import F32, U8, Bools
from garosu.backend import Backend
from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture, open_picture
from garosu.captures.masks import read_mask
from garosu.errors import InputError
from garosu.features.descriptor import FRONTAL_VIEW
from garosu.features.local import WORKING_SIDE
from garosu.features.looks import frontal_look
from garosu.search.answer import Answer, Candidate
from garosu.search.drawing import draw_match
from garosu.search.outline import (
    FEWEST_INLIERS,
    NO_OUTLINE,
    Sheet,
    corners_of,
    homogeneous,
    hull_of,
    photo_from_view,
)
from garosu.search.segment import Key
from garosu.store.events import CaptureRecord, digest_of
from garosu.store.extraction import Source, read_source
from garosu.store.questions import (
    DownloadCapture,
    FindCapture,
    FindPanoramasOfImage,
    GetSurroundings,
    ListViews,
)
from garosu.store.reference_views import view_of

_FACADE_SIDE = 400


def draw_answer(backend: Backend, photo: Picture, answer: Answer) -> U8:
    if not answer.candidates:
        return draw_match(photo.rgb(WORKING_SIDE), None, np.empty((0, 4), np.float32), "unknown")
    best = answer.candidates[0]
    name = " ".join(filter(None, (best.building_id, best.attributes.get("name"))))
    verdict = name if answer.building_id else f"unknown; nearest is {name}"
    caption = f"{verdict}   confidence {answer.confidence:.2f}, {len(best.inliers)} inliers"
    view = reference_view(backend, best.capture_id, best.view)
    footnote = str(answer.camera or "")
    return draw_match(photo.rgb(WORKING_SIDE), view, best.inliers, caption, footnote, answer.buildings)


def reference_view(backend: Backend, capture_id: str, view: int) -> U8:
    source = _download(backend, capture_id)
    if pose := source.record.current_pose:
        from garosu.captures.views import view_in_colour

        return view_in_colour(source.picture, pose, view)
    rgb = source.picture.rgb(WORKING_SIDE)
    look = frontal_look(source.picture.gray(WORKING_SIDE)) if view == FRONTAL_VIEW else None
    return look.of(rgb) if look else rgb


def draw_facade(backend: Backend, key: Key) -> U8:
    from garosu.captures.facade import cropped, wide_rgb

    source = _download(backend, key.capture_id)
    if view_of(key, is_photo=source.record.pose is None) not in backend.ask(ListViews(key.building_id)):
        raise InputError(f"building {key.building_id}", "has no such view")
    if pose := source.record.current_pose:
        mask = _panorama_mask(backend, source.record, key)
        return cropped(wide_rgb(source.picture, pose, key.view), mask, _FACADE_SIDE)
    return cropped(source.picture.rgb(WORKING_SIDE), _photo_mask(source, key), _FACADE_SIDE)


def outline_facade(backend: Backend, photo: Picture, candidate: Candidate) -> F32:
    """A candidate that the answer did not list has only its inliers, so its mask is made again."""
    if candidate.outline is not None:
        return candidate.outline
    if len(candidate.inliers) < FEWEST_INLIERS:
        return NO_OUTLINE
    building_id, inliers = candidate.building_id, candidate.inliers
    facade = _corners_in_view(backend, Key(building_id, candidate.capture_id, candidate.view))
    sheet = Sheet(photo.shape_at(WORKING_SIDE)[::-1])
    sheet.claim_one(building_id, homogeneous(facade) @ photo_from_view(inliers).T)
    if building_id not in sheet:
        sheet.claim_one(building_id, hull_of(inliers))
    return sheet.outlines()[building_id][0] if building_id in sheet else NO_OUTLINE


def _corners_in_view(backend: Backend, key: Key) -> F32:
    record = backend.ask(FindCapture(key.capture_id)).record
    if record.pose:
        from garosu.captures.facade import view_from_wide

        return view_from_wide(corners_of(_panorama_mask(backend, record, key))[0])
    if record.mask and (mask := _photo_mask(_download(backend, key.capture_id), key)) is not None:
        return corners_of(mask)[0] * np.array(mask.shape[::-1], np.float32)
    return NO_OUTLINE


def _panorama_mask(backend: Backend, record: CaptureRecord, key: Key) -> Bools:
    from garosu.captures.facade import wide_mask

    around = backend.ask(GetSurroundings(record))
    return wide_mask(record.panorama_pose(record.id), key.view, around.buildings, key.building_id)


def _photo_mask(source: Source, key: Key) -> Bools | None:
    if source.mask is None:
        return None
    shape = source.picture.shape_at(WORKING_SIDE)
    return read_mask(source.mask, source.record.building_id, shape).get(key.building_id)


def panorama_source(backend: Backend, panorama: str | Capture) -> Source:
    if isinstance(panorama, str):
        source = _download(backend, panorama)
        source.record.panorama_pose(panorama)
        return source
    if panorama.position is None or panorama.heading_deg is None:
        # The pose of a file that was added from a table is in the database, not in the file.
        stored = backend.ask(FindPanoramasOfImage(digest_of(open_picture(panorama.image).data)))
        if len(stored) == 1:
            return panorama_source(backend, stored[0])
    return read_source(replace(panorama, building_id=None, mask=None))


def draw_panorama(backend: Backend, panorama: str | Capture, pose: Pose | None, width: int) -> U8:
    from garosu.captures.preview import draw_preview

    if not 256 <= width <= 8192:
        raise InputError(f"width {width}", "must be from 256 to 8192")
    source = panorama_source(backend, panorama)
    record = replace(source.record, correction=pose or source.record.correction)
    assert record.current_pose is not None
    around = backend.ask(GetSurroundings(record))
    return draw_preview(source.picture, record.current_pose, around.buildings, set(around.nameless), width)


def _download(backend: Backend, id_or_name: str) -> Source:
    stored = backend.ask(DownloadCapture(id_or_name))
    return Source.of_files(stored.record, stored.image, stored.mask)
