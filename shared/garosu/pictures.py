"""Pictures made from stored captures: a match, and a panorama with its masks."""

from dataclasses import replace

import numpy as np

from garosu.arrays import U8
from garosu.backend import Backend
from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture, open_picture
from garosu.errors import InputError
from garosu.features.local import WORKING_SIDE
from garosu.search.answer import Answer
from garosu.search.drawing import draw_match
from garosu.store.events import digest_of
from garosu.store.extraction import Source, read_source
from garosu.store.questions import DownloadCapture, FindPanoramasOfImage, GetSurroundings


def draw_answer(backend: Backend, photo: Picture, answer: Answer) -> U8:
    if not answer.candidates:
        return draw_match(photo.rgb(WORKING_SIDE), None, np.empty((0, 4), np.float32), "unknown")
    best = answer.candidates[0]
    name = " ".join(filter(None, (best.building_id, best.attributes.get("name"))))
    verdict = name if answer.building_id else f"unknown; nearest is {name}"
    caption = f"{verdict}   confidence {answer.confidence:.2f}, {len(best.inliers)} inliers"
    view = reference_view(backend, best.capture_id, best.view)
    return draw_match(photo.rgb(WORKING_SIDE), view, best.inliers, caption)


def reference_view(backend: Backend, capture_id: str, view: int) -> U8:
    source = _download(backend, capture_id)
    if pose := source.record.current_pose:
        from garosu.captures.views import view_in_colour

        return view_in_colour(source.picture, pose, view)
    return source.picture.rgb(WORKING_SIDE)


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
