"""A photo as it would look from elsewhere: from before its facade, or from where a reference stood."""

from dataclasses import dataclass
from typing import Self, TypeVar

import cv2
import numpy as np

from garosu.arrays import F32, F64, U8
from garosu.features.descriptor import MAX_VIEW_SIDE
from garosu.features.local import WORKING_SIDE
from garosu.features.vanishing import Facade, find_facade

_Pixels = TypeVar("_Pixels", U8, F32)

# In longest sides. The two vanishing points tell the focal length only if both are near.
_LEAST_FOCAL, _USUAL_FOCAL, _MOST_FOCAL, _FOCAL_PRIOR = 0.7, 0.95, 3.0, 0.03**2
_LEAST_STRETCH, _MOST_STRETCH = 1 / 1.5, 3.0
_MARGIN = 3.0
"""From the middle to the frame, in mean distances of the facade's edges."""
_LEAST_REACH, _MOST_REACH = 0.15, (1.0, 0.6)
_MOST_ZOOM = 1.5
_MOST_PIXELS, _LONGEST_SIDE = WORKING_SIDE**2 * 3 // 4, 900
_FRAME_STEPS, _LEAST_SIDE = 24, 64
_BLUR_PX_PER_SHRINK, _LEAST_BLUR_PX, _MOST_BLUR_PX = 0.4, 0.6, 3.0
_STEEP = 1.5
"""The ratio of the longest to the shortest that a look makes of a circle."""


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    photo_from_look: F64
    """(3, 3), in pixels."""
    size: tuple[int, int]
    blur_px: float = _LEAST_BLUR_PX

    def __post_init__(self) -> None:
        is_sized = (
            self.photo_from_look.shape == (3, 3) and 0 < min(self.size) <= max(self.size) <= MAX_VIEW_SIDE
        )
        if not (is_sized and 0 < self.blur_px <= _MOST_BLUR_PX):
            raise ValueError(f"a look cannot measure {self.size}, with a blur of {self.blur_px}")

    @classmethod
    def facing(cls, facade: Facade, photo_shape: tuple[int, ...], stretched: bool = True) -> Self:
        """Framed on the facade's edges. Its middle column is the photo's, where the subject is.

        How far to stretch a foreshortened facade is the least certain part, so that can be left out.
        """
        photo_from_wall = _wall_axes(facade, stretched)
        x, y, depth = np.linalg.solve(photo_from_wall, np.insert(facade.points, 2, 1, axis=0))
        # Edges at the horizon would lie at infinity.
        weights = facade.weights * (depth > 0.3)
        distances = np.abs([x, y]) / np.maximum(depth, 0.3) @ weights / max(weights.sum(), 1e-6)
        reach = np.clip(_MARGIN * distances, _LEAST_REACH, _MOST_REACH)
        height, width = photo_shape[:2]
        side = max(height, width)
        scale = min(
            np.sqrt(_MOST_PIXELS / reach.prod()) / 2, _LONGEST_SIDE / reach.max() / 2, _MOST_ZOOM * side
        )
        wall_from_look = np.array([[1 / scale, 0, -reach[0]], [0, 1 / scale, -reach[1]], [0, 0, 1]])
        in_pixels = np.array([[side, 0, width / 2], [0, side, height / 2], [0, 0, 1]])
        look_width, look_height = (2 * reach * scale).astype(int).tolist()
        return cls(in_pixels @ photo_from_wall @ wall_from_look, (look_width, look_height))

    @classmethod
    def onto(
        cls, photo_from_view: F64, view_size: tuple[int, int], photo_size: tuple[int, int]
    ) -> Self | None:
        """The part of a reference view that the photo shows, as that view saw it. None if it is a sliver."""
        steps = [np.linspace(0, side, _FRAME_STEPS + 1) for side in view_size]
        x, y, depth = np.tensordot(photo_from_view, np.broadcast_arrays(steps[0], steps[1][:, None], 1), 1)
        shown = (x >= 0) & (x < photo_size[0] * depth) & (y >= 0) & (y < photo_size[1] * depth)
        if not shown.any():
            return None
        (left, right), (top, bottom) = (
            steps[axis].take(np.flatnonzero(shown.any(axis))[[0, -1]] + np.array([-1, 1]), mode="clip")
            for axis in (0, 1)
        )
        if min(size := (int(right - left), int(bottom - top))) < _LEAST_SIDE:
            return None
        shrinks = np.sqrt(abs(np.linalg.det(photo_from_view)) / np.median(depth[shown]) ** 3)
        blur_px = min(max(_BLUR_PX_PER_SHRINK * float(shrinks), _LEAST_BLUR_PX), _MOST_BLUR_PX)
        return cls(photo_from_view @ [[1, 0, left], [0, 1, top], [0, 0, 1]], size, blur_px)

    def of(self, pixels: _Pixels) -> _Pixels:
        # The near end of a facade shrinks, and would alias.
        smooth = cv2.GaussianBlur(pixels, (2 * int(2 * self.blur_px) + 1,) * 2, self.blur_px)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpPerspective(
            smooth, self.photo_from_look, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return warped.astype(pixels.dtype, copy=False)


def frontal_look(gray: U8) -> Look | None:
    return Look.facing(facade, gray.shape) if (facade := find_facade(gray)) else None


def looks_at(gray: U8, count: int) -> list[Look | None]:
    """Up to `count` ways to see a query, the likeliest to match first. None is the photo as it is."""
    if not (facade := find_facade(gray)):
        return [None]
    stretches = [True, None, False] if _is_steep(facade) else [None, True, False]
    return [None if it is None else Look.facing(facade, gray.shape, it) for it in stretches[:count]]


def _is_steep(facade: Facade) -> bool:
    axes = _wall_axes(facade, stretched=True)
    (a, b), (c, d) = (axes[:2, :2] - axes[:2, 2:] * axes[2, :2]).tolist()
    return bool(a * a + b * b + c * c + d * d > abs(a * d - b * c) * (_STEEP + 1 / _STEEP))


def _wall_axes(facade: Facade, stretched: bool) -> F64:
    """(3, 3), from the wall to the photo. At its origin a vertical step keeps its length."""
    vertical, horizontal = facade.vertical, facade.horizontal
    origin = np.array([0, facade.points[1] @ facade.weights / facade.weights.sum(), 1])
    # The two directions are perpendicular in the street.
    nearness, skew = vertical[2] * horizontal[2], -vertical[:2] @ horizontal[:2]
    squared = (skew * nearness + _FOCAL_PRIOR * _USUAL_FOCAL**2) / (nearness**2 + _FOCAL_PRIOR)
    focal = min(max(max(squared, 0) ** 0.5, _LEAST_FOCAL), _MOST_FOCAL)
    axes = np.column_stack([horizontal, vertical])
    steps = np.hypot(*(axes[:2] - origin[:2, None] * axes[2])) + 1e-6
    across, up = steps / np.sqrt((1, 1, focal**2) @ axes**2)
    stretch = min(max(up / across, _LEAST_STRETCH), _MOST_STRETCH) if stretched else 1
    return np.column_stack([axes / steps / [stretch, 1], origin])
