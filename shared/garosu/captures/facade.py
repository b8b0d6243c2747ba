"""One building as one view of a panorama saw it, and a little beyond that view's edges."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from garosu.arrays import F32, U8, Bools
from garosu.captures.capture import Pose
from garosu.captures.images import Picture
from garosu.captures.sphere import Pinhole, rotate, world_from_camera
from garosu.captures.views import PlacedPanorama, ViewOptions
from garosu.site.building import Building
from garosu.site.scene import Scene, label_image

_VIEWS = ViewOptions()
_WIDE = Pinhole(768, 768, 116)
"""From across a street, a view holds only a part of a facade."""
_CELL = 8
_MARGIN = 0.04


def wide_rgb(picture: Picture, pose: Pose, view: int) -> U8:
    pitch_deg, yaw_deg = _VIEWS.directions_deg[view]
    return PlacedPanorama(picture, pose, []).rgb(_WIDE, yaw_deg, pitch_deg)


def wide_mask(pose: Pose, view: int, buildings: Sequence[Building], building_id: str) -> Bools:
    """Its pixels in `wide_rgb`. It needs no image."""
    pitch_deg, yaw_deg = _VIEWS.directions_deg[view]
    scene, rotation = Scene(pose, buildings, _VIEWS.reach_m), world_from_camera(yaw_deg, pitch_deg)
    labels = label_image(
        lambda x, y: scene.cast(rotate(_WIDE.rays(x, y), rotation))[0], _WIDE.width, _WIDE.height, _CELL
    )
    return np.isin(labels, [label for label, b in enumerate(scene.buildings) if b.id == building_id])


def view_from_wide(fractions: F32) -> F32:
    """From fractions of `wide_rgb` to pixels of the view."""
    view = _VIEWS.camera
    zoom = view.pixels_per_radian / _WIDE.pixels_per_radian
    return np.asarray((fractions - 0.5) * _WIDE.width * zoom + (view.width - 1) / 2, np.float32)


def cropped(rgb: U8, mask: Bools | None, longest_side: int) -> U8:
    """To the mask, if it marks anything."""
    if mask is not None and mask.any():
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        margin = math.ceil(_MARGIN * max(width, height))
        rgb = rgb[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    scale = min(longest_side / max(rgb.shape), 1)
    size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
