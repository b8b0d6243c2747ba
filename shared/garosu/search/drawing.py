"""A photo beside the view that it matched."""

import cv2
import numpy as np

from garosu.arrays import F32, U8

_GAP_PX, _CAPTION_PX = 12, 40
_MOST_LINES = 80
_INK, _PAPER, _MATCH = (255, 255, 255), (24, 24, 24), (80, 255, 120)


def draw_match(photo: U8, view: U8 | None, inliers: F32, caption: str) -> U8:
    """RGB. `inliers` are (M, 4): x and y in the photo, then in the view."""
    images = [photo] if view is None else [photo, view]
    lefts = [0, photo.shape[1] + _GAP_PX]
    height = max(image.shape[0] for image in images)
    tops = [_CAPTION_PX + (height - image.shape[0]) // 2 for image in images]
    width = lefts[len(images) - 1] + images[-1].shape[1]
    canvas = np.full((_CAPTION_PX + height, width, 3), _PAPER, np.uint8)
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
    cv2.putText(canvas, caption, (10, 27), _INK, cv2.FontFace("sans"), 20)
    return canvas
