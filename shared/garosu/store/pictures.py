"""Pictures made from stored captures: a match, and a panorama with its masks."""

from dataclasses import replace

import numpy as np

from garosu.arrays import U8
from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture, open_picture
from garosu.errors import InputError
from garosu.features.local import WORKING_SIDE
from garosu.search.answer import Answer
from garosu.search.drawing import draw_match
from garosu.store.events import CaptureRecord
from garosu.store.extraction import Source, read_source, stored_source
from garosu.store.folder import Folder, digest_of
from garosu.store.index import Index
from garosu.store.surroundings import surroundings


def draw_answer(folder: Folder, photo: Picture, answer: Answer) -> U8:
    if not answer.candidates:
        return draw_match(photo.rgb(WORKING_SIDE), None, np.empty((0, 4), np.float32), "unknown")
    best = answer.candidates[0]
    source = stored_source(folder, folder.index().captures.find(best.capture_id).record)
    if pose := source.record.current_pose:
        from garosu.captures.views import view_in_colour

        view = view_in_colour(source.picture, pose, best.view)
    else:
        view = source.picture.rgb(WORKING_SIDE)
    name = " ".join(filter(None, (best.building_id, best.attributes.get("name"))))
    verdict = name if answer.building_id else f"unknown; nearest is {name}"
    caption = f"{verdict}   confidence {answer.confidence:.2f}, {len(best.inliers)} inliers"
    return draw_match(photo.rgb(WORKING_SIDE), view, best.inliers, caption)


def panorama_record(index: Index, id_or_name: str) -> CaptureRecord:
    record = index.captures.find(id_or_name).record
    if record.pose is None:
        raise InputError(id_or_name, "is a labelled photo, not a panorama")
    return record


def panorama_source(folder: Folder, panorama: str | Capture) -> Source:
    index = folder.index()
    if isinstance(panorama, str):
        return stored_source(folder, panorama_record(index, panorama))
    if panorama.position is None or panorama.heading_deg is None:
        # The pose of a file that was added from a table is in the database, not in the file.
        stored = index.captures.panoramas_of_file(digest_of(open_picture(panorama.image).data))
        if len(stored) == 1:
            return panorama_source(folder, stored[0])
    return read_source(replace(panorama, building_id=None, mask=None))


def draw_panorama(folder: Folder, panorama: str | Capture, pose: Pose | None, width: int) -> U8:
    from garosu.captures.preview import draw_preview

    if not 256 <= width <= 8192:
        raise InputError(f"width {width}", "must be from 256 to 8192")
    source = panorama_source(folder, panorama)
    record = replace(source.record, correction=pose or source.record.correction)
    assert record.current_pose is not None
    return draw_preview(
        source.picture, record.current_pose, *surroundings(folder.index().site, record), width
    )
