"""A photo beside the view that it matched."""

from collections.abc import Sequence

import cv2
import numpy as np

from garosu.arrays import F32, U8
from garosu.search.answer import BuildingInPhoto

_GAP_PX, _CAPTION_PX = 12, 40
_MOST_LINES = 80
_INK, _PAPER, _MATCH = (255, 255, 255), (24, 24, 24), (80, 255, 120)
_NAMED, _NEIGHBOUR = (255, 200, 40), (90, 200, 255)
_LABEL_PX = 15


def _draw_outlines(canvas: U8, buildings: Sequence[BuildingInPhoto]) -> None:
    """The first building is drawn last, and so on top."""
    size = np.array(canvas.shape[1::-1])
    for rank, building in reversed(list(enumerate(buildings))):
        if len(building.outline):
            corners, colour = (
                np.rint(building.outline * (size - 1)).astype(np.int32),
                _NEIGHBOUR if rank else _NAMED,
            )
            cv2.polylines(canvas, [corners], True, colour, 2 if rank else 3, cv2.LINE_AA)
            _label(canvas, building.building_id, *corners.mean(axis=0).astype(int).tolist(), colour=colour)


def _label(canvas: U8, words: str, x: int, y: int, *, colour: tuple[int, int, int]) -> None:
    font = cv2.FontFace("sans")
    _, top, width, height = cv2.getTextSize((0, 0), words, (0, y), font, _LABEL_PX)
    left = max(min(x - width // 2, canvas.shape[1] - width), 0)
    cv2.rectangle(canvas, (left - 3, top - 3), (left + width + 3, top + height + 3), _PAPER, cv2.FILLED)
    cv2.putText(canvas, words, (left, y), colour, font, _LABEL_PX)


def draw_match(
    photo: U8,
    view: U8 | None,
    inliers: F32,
    caption: str,
    footnote: str = "",
    buildings: Sequence[BuildingInPhoto] = (),
) -> U8:
    """RGB. `inliers` are (M, 4): x and y in the photo, then in the view."""
    images = [photo] if view is None else [photo, view]
    lefts = [0, photo.shape[1] + _GAP_PX]
    height = max(image.shape[0] for image in images)
    tops = [_CAPTION_PX + (height - image.shape[0]) // 2 for image in images]
    width = lefts[len(images) - 1] + images[-1].shape[1]
    canvas = np.full((_CAPTION_PX * (2 if footnote else 1) + height, width, 3), _PAPER, np.uint8)
    for image, left, top in zip(images, lefts, tops, strict=False):
        canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    pairs = np.rint(inliers + np.array([lefts[0], tops[0], lefts[1], tops[-1]])).astype(int).tolist()
    lines = canvas.copy()
    for x, y, view_x, view_y in pairs[:: len(pairs) // _MOST_LINES + 1]:
        cv2.line(lines, (x, y), (view_x, view_y), _MATCH, 1, cv2.LINE_AA)
    # Faint, so that the lines leave the facades visible.
    cv2.addWeighted(canvas, 0.65, lines, 0.35, 0, canvas)
    for x, y, view_x, view_y in pairs:
        cv2.circle(canvas, (x, y), 3, _MATCH, 1, cv2.LINE_AA)
        cv2.circle(canvas, (view_x, view_y), 3, _MATCH, 1, cv2.LINE_AA)
    _draw_outlines(canvas[tops[0] : tops[0] + photo.shape[0], : photo.shape[1]], buildings)
    cv2.putText(canvas, caption, (10, 27), _INK, cv2.FontFace("sans"), 20)
    if footnote:
        cv2.putText(canvas, footnote, (10, _CAPTION_PX + height + 27), _INK, cv2.FontFace("sans"), 20)
    return canvas
