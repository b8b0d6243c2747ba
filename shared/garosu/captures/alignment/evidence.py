"""What a levelled panorama says, column by column, of where its roofs end and which way its walls run."""

from dataclasses import dataclass

import cv2
import numpy as np

from garosu.arrays import F32, U8, Bools
from garosu.captures.sphere import Crop, Equirectangular

COLUMNS = 720
COLUMN_DEG = 360 / COLUMNS
LEVELS = 160
"""Of elevation. A roof that is `up` above the camera and `out` from it is at level up / (up + out)."""
BEARINGS = 180
"""Of a wall: whole degrees clockwise from the ray that meets it."""

_PIXEL_DEG = COLUMN_DEG / 2
UPPER_HALF = Equirectangular(2 * COLUMNS, COLUMNS // 2, Crop(height=0.5))
"""The camera whose image is read. Cars and people are mostly below it."""

_LEVELS = (np.arange(LEVELS) + 0.5) / LEVELS
_ROWS = (np.degrees(np.arctan2(1 - _LEVELS, _LEVELS)) / _PIXEL_DEG).astype(int)

# In grey levels of fine detail: clouds and JPEG noise stay under the first.
_SOFT, _SHARP = 3.0, 9.0
_WIRE_PX = 2
# Cornices and gutters are in no model.
_ROOF_TOLERANCE_DEG = 1.2
_BEARING_TOLERANCE_DEG = 2.0
_BEARING_BACKGROUND_DEG = 12.0
# Near the horizon every level line looks level, and near the zenith the image is smeared.
_TELLING_ELEVATIONS_DEG = (6.0, 70.0)
_STEEPEST_SLOPE = 4.0
# In grey levels a pixel. A slope needs a clear edge, but a corner makes up for faintness by its length.
_CLEAR_GRADIENT, _FAINT_GRADIENT = 4.0, 1.0
# So that a lone edge does not speak for its whole column.
_FEW_VOTES = 2.0
_CORNER_TOLERANCE_DEG = 0.8


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """The middle column looks north, if the heading is right."""

    skyline: F32
    """(LEVELS, COLUMNS), 0 to 1: whether the sky ends here."""
    sky: F32
    """(LEVELS, COLUMNS), 0 to 1: whether the sky goes on well below here."""
    corners: F32
    """(LEVELS, COLUMNS): how far an upright edge runs between the horizon and here, above chance."""
    walls: F32
    """(BEARINGS, COLUMNS): the share of the edges that level lines on such a wall explain, above chance."""
    present: Bools
    """(COLUMNS,): which a partial sphere has."""


def read_evidence(gray: U8, present: Bools) -> Evidence:
    """From what `UPPER_HALF` sees, and where a partial sphere has pixels."""
    inside = cv2.erode(present.view(np.uint8), np.ones((9, 9), np.uint8)).astype(np.float32)
    skyline, sky = _sky(gray, inside)
    smooth = _blurred(gray.astype(np.float32), 0.8, 0.8)
    right, down = (cv2.Scharr(smooth, -1, *order, scale=1 / 32) * inside for order in ((1, 0), (0, 1)))
    columns = np.asarray(present[:, ::2].any(axis=0))
    return Evidence(skyline, sky, _corners(right, down), _walls(right, down), columns)


def _sky(gray: U8, inside: F32) -> tuple[F32, F32]:
    """The sky is what lies above the first sharp detail, whatever its colour."""
    brush = np.ones((_WIRE_PX + 1, _WIRE_PX + 1), np.uint8)
    wireless = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, brush).astype(np.float32)
    detail = np.abs(wireless - _blurred(wireless, 1.0, 1.0))
    stops = np.clip((detail - _SOFT) / (_SHARP - _SOFT), 0, 1) * inside
    still_sky = np.cumprod(1 - stops, axis=0)
    spread_px = _ROOF_TOLERANCE_DEG / _PIXEL_DEG
    ends = _blurred(-np.diff(still_sky, axis=0, prepend=np.float32(1)), 1.0, spread_px)
    below = np.minimum(_ROWS + round(2 * spread_px), len(gray) - 1)
    return _paired(ends[_ROWS] * _peak_gain(spread_px)), _paired((still_sky * inside)[below])


def _corners(right: F32, down: F32) -> F32:
    """A window has upright edges too, but only a corner's goes on between the floors."""
    across, along = (_blurred(gradient, 0.1, 2.0) ** 2 for gradient in (right, down))
    upright = across / (across + along + _FAINT_GRADIENT**2)
    lengths_px = (len(right) - _ROWS)[:, None].astype(np.float32)
    shares = np.cumsum(upright[::-1], axis=0)[::-1][_ROWS] / lengths_px
    # The power leaves little of an edge that has gaps.
    unbroken = _paired(np.asarray(cv2.pow(shares, 5), np.float32)) * lengths_px / 2
    spread = _CORNER_TOLERANCE_DEG / COLUMN_DEG
    return (_blurred(unbroken, spread, 0.1) - _blurred(unbroken, 6 * spread, 0.1)) * _peak_gain(spread)


def _walls(right: F32, down: F32) -> F32:
    """A level line at elevation e, on a wall at bearing b, has the slope -sin(e) cos(e) / tan(b)."""
    products = right * right, right * down, down * down
    xx, xy, yy = (_blurred(_halved(product), 0.75, 0.75) for product in products)
    straightness = np.sqrt((yy - xx) ** 2 + 4 * xy**2)
    # Foliage has gradients too, but in every direction.
    votes = cv2.pow(straightness / (xx + yy + _CLEAR_GRADIENT**2), 3)
    elevations_deg = 90 - (np.arange(len(votes), dtype=np.float32) + 0.5) * COLUMN_DEG
    low_deg, high_deg = _TELLING_ELEVATIONS_DEG
    votes[(elevations_deg < low_deg) | (elevations_deg > high_deg)] = 0
    rows, columns = np.nonzero(votes > 0.1)
    slopes = np.tan(np.arctan2(2 * xy[rows, columns], (yy - xx)[rows, columns]) / 2)
    bearings = np.degrees(np.arctan2(np.sin(2 * np.radians(elevations_deg))[rows] / 2, -slopes))
    cells = np.minimum(bearings.astype(int), BEARINGS - 1) * COLUMNS + columns
    weights = votes[rows, columns] * (np.abs(slopes) < _STEEPEST_SLOPE)
    counts = np.bincount(cells, weights, BEARINGS * COLUMNS).reshape(BEARINGS, COLUMNS).astype(np.float32)
    shares = counts / (counts.sum(axis=0) + _FEW_VOTES)
    near, chance = (_blurred(shares, 0.1, deg) for deg in (_BEARING_TOLERANCE_DEG, _BEARING_BACKGROUND_DEG))
    return (near - chance) * _peak_gain(_BEARING_TOLERANCE_DEG)


def _blurred(image: F32, sigma_x: float, sigma_y: float) -> F32:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_x, sigmaY=sigma_y), np.float32)


def _peak_gain(sigma: float) -> np.float32:
    """What brings a line back to its height, once it is blurred across."""
    return np.float32(sigma * np.sqrt(2 * np.pi))


def _halved(image: F32) -> F32:
    return np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def _paired(image: F32) -> F32:
    return (image[:, ::2] + image[:, 1::2]) / 2
