"""A panorama with its building masks drawn on, for checking a pose by eye."""

import colorsys
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from garosu.arrays import U8, Bools
from garosu.captures.capture import Pose
from garosu.captures.images import Picture
from garosu.captures.sphere import Equirectangular
from garosu.captures.views import PlacedPanorama
from garosu.site.building import Building

_TINT = 0.3
# Of the whole image. Smaller masks are crowded together, and their ids would hide one another.
_SMALLEST_NAMED_SHARE = 0.001


def draw_preview(
    picture: Picture,
    pose: Pose,
    buildings: Sequence[Building],
    nameless: Collection[str] = (),
    width: int = 2048,
) -> U8:
    """(width / 2, width, 3) RGB: levelled, with the camera's heading at the centre."""
    panorama = PlacedPanorama(picture, pose, buildings, nameless)
    camera = Equirectangular(width, width // 2)
    image = panorama.rgb(camera, pose.heading_deg, 0)
    text_px = max(10, width // 110)
    if enclosing := panorama.scene.enclosing_building():
        _write(image, f"The position is inside building {enclosing.id}", width // 2, width // 4, 2 * text_px)
    else:
        masks = panorama.masks(camera, pose.heading_deg, 0)
        for rank, mask in enumerate(masks.values()):
            _paint(image, mask, _colour_of(rank))
        for building_id, mask in masks.items():
            if mask.mean() > _SMALLEST_NAMED_SHARE:
                _write(image, building_id, *_middle_of(mask), text_px)
    for quarter, letter in enumerate("NESW"):
        x = round(((quarter * 90 - pose.heading_deg) / 360 + 0.5) % 1 * width)
        _write(image, letter, x, text_px, text_px)
    return image


def _colour_of(rank: int) -> tuple[int, ...]:
    """Steps of the golden angle keep any few hues far apart."""
    hue = rank * 0.618034 % 1
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, 0.85, 1))


def _paint(image: U8, mask: Bools, colour: tuple[int, ...]) -> None:
    image[mask] = image[mask] * (1 - _TINT) + np.multiply(colour, _TINT)
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(image, outlines, -1, colour, 2, cv2.LINE_AA)


def _middle_of(mask: Bools) -> tuple[int, int]:
    """The pixel furthest from the outline. A centroid can miss a mask that the seam or a neighbour splits."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    inside = np.pad(mask[top : top + height, left : left + width], 1).view(np.uint8)
    *_, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_L2, 3))
    return left + x - 1, top + y - 1


def _write(image: U8, text: str, centre_x: int, centre_y: int, size_px: int) -> None:
    font = cv2.FontFace("sans")
    *_, width, _ = cv2.getTextSize((0, 0), text, (0, 0), font, size_px)
    left = max(min(centre_x - width // 2, image.shape[1] - width - 4), 4)
    reach = size_px * 2 // 3
    cv2.rectangle(image, (left - 4, centre_y - reach), (left + width + 4, centre_y + reach), (24, 24, 24), -1)
    cv2.putText(image, text, (left, centre_y + size_px // 3), (255, 255, 255), font, size_px)
