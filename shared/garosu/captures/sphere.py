"""Cameras, and images of the sphere of directions.

The world's axes are east, north and up; a camera's are right, forward and up. So a level camera that
looks north has the identity for its rotation. Pixel centres are at whole coordinates, as in OpenCV.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from garosu.arrays import F32, Bools
from garosu.kernels import inlined, kernel

_OUTSIDE = -8.0


class Crop(NamedTuple):
    """The part of a full equirectangular image that is present, in fractions of it."""

    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0

    def contains(self, rays: F32) -> Bools:
        """For (..., 3) directions in the sphere's own frame."""
        return _locate(rays.reshape(-1, 3).T, np.eye(3), self, 1, 1)[1].reshape(rays.shape[:-1]) >= 0


FULL_SPHERE = Crop()


def world_from_camera(heading_deg: float, pitch_deg: float = 0.0, roll_deg: float = 0.0) -> F32:
    """(3, 3). Turn clockwise from north, then look up, then drop the right side."""
    angles = np.radians([heading_deg, pitch_deg, roll_deg])
    (cos_h, cos_p, cos_r), (sin_h, sin_p, sin_r) = np.cos(angles), np.sin(angles)
    turn = np.array([[cos_h, sin_h, 0], [-sin_h, cos_h, 0], [0, 0, 1]])
    lift = np.array([[1, 0, 0], [0, cos_p, -sin_p], [0, sin_p, cos_p]])
    lean = np.array([[cos_r, 0, sin_r], [0, 1, 0], [-sin_r, 0, cos_r]])
    return (turn @ lift @ lean).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Pinhole:
    width: int
    height: int
    fov_deg: float
    """From the left edge to the right."""

    @property
    def pixels_per_radian(self) -> float:
        """At the centre: the focal length."""
        return self.width / 2 / math.tan(math.radians(self.fov_deg) / 2)

    def rays(self, x: F32, y: F32) -> F32:
        """(..., 3) unit directions through pixels, in the camera's frame. `x` and `y` broadcast."""
        right = (x - (self.width - 1) / 2) / self.pixels_per_radian
        up = ((self.height - 1) / 2 - y) / self.pixels_per_radian
        forward = 1 / np.sqrt(1 + right**2 + up**2)
        return np.stack([right * forward, forward, up * forward], axis=-1, dtype=np.float32)


@dataclass(frozen=True, slots=True)
class Equirectangular:
    """The centre column of the full sphere looks forward."""

    width: int
    height: int
    crop: Crop = FULL_SPHERE

    @property
    def pixels_per_radian(self) -> float:
        return self.width / self.crop.width / math.tau

    def rays(self, x: F32, y: F32) -> F32:
        """(..., 3) unit directions through pixels, in the camera's frame. `x` and `y` broadcast."""
        azimuth = (self.crop.left + (x + 0.5) * (self.crop.width / self.width) - 0.5) * math.tau
        from_zenith = (self.crop.top + (y + 0.5) * (self.crop.height / self.height)) * math.pi
        level = np.sin(from_zenith)
        axes = np.broadcast_arrays(level * np.sin(azimuth), level * np.cos(azimuth), np.cos(from_zenith))
        return np.stack(axes, axis=-1, dtype=np.float32)


Camera = Pinhole | Equirectangular


def rotate(rays: F32, rotation: F32) -> F32:
    """(..., 3). By OpenCV, since a matrix product would wake the BLAS threads for three columns."""
    if not rays.size:
        return rays
    return np.asarray(cv2.transform(rays.reshape(1, -1, 3), rotation), np.float32).reshape(rays.shape)


def resample(
    pixels: NDArray[Any],
    crop: Crop,
    camera: Camera,
    sphere_from_camera: F32,
    interpolation: int = cv2.INTER_LINEAR,
) -> NDArray[Any]:
    """What `camera` sees of an equirectangular image. Zero outside the crop."""
    height, width = pixels.shape[:2]
    points = _locate(_ray_table(camera), sphere_from_camera, crop, width, height)
    x, y = points.reshape(2, camera.height, camera.width)
    if crop.width < 1:
        return cv2.remap(pixels, x, y, interpolation, borderMode=cv2.BORDER_CONSTANT)
    seen = cv2.remap(pixels, x, y, interpolation, borderMode=cv2.BORDER_WRAP)
    if y.min() < 0:
        seen[y < 0] = 0
    return seen


@lru_cache(maxsize=4)
def _ray_table(camera: Camera) -> F32:
    """(3, pixels): one plane an axis, which lets `_project` vectorise."""
    y, x = np.arange(camera.height, dtype=np.float32), np.arange(camera.width, dtype=np.float32)
    return np.ascontiguousarray(camera.rays(x, y[:, None]).reshape(-1, 3).T)


def _locate(rays: F32, rotation: ArrayLike, crop: Crop, width: int, height: int) -> F32:
    """(2, N): x and y at which (3, N) rays meet an image. Outside its crop, y is `_OUTSIDE`."""
    points = np.empty((2, rays.shape[1]), np.float32)
    frame = np.array([*crop, width, height], np.float32)
    _project(
        np.ascontiguousarray(rays), np.array(rotation, np.float32, order="C"), frame, points[0], points[1]
    )
    return points


@kernel
def _project(rays: F32, rotation: F32, frame: F32, x: F32, y: F32) -> None:
    left, top, span_x, span_y, width, height = frame
    (r00, r01, r02), (r10, r11, r12), (r20, r21, r22) = rotation[0], rotation[1], rotation[2]
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    rights, forwards, ups = rays[0], rays[1], rays[2]
    for i in range(len(x)):
        right = r00 * rights[i] + r01 * forwards[i] + r02 * ups[i]
        forward = r10 * rights[i] + r11 * forwards[i] + r12 * ups[i]
        up = r20 * rights[i] + r21 * forwards[i] + r22 * ups[i]
        u = _turns(right, forward) + half - left
        u = (u - np.floor(u)) / span_x
        v = (_turns(np.sqrt(right * right + forward * forward), up) / half - top) / span_y
        inside = (u <= one) & (v >= zero) & (v <= one)
        x[i] = u * width - half
        # Clamped, so that wrapping round the seam never joins the top row to the bottom one.
        y[i] = min(max(v * height - half, zero), height - one) if inside else np.float32(_OUTSIDE)


@inlined
def _turns(sine: np.float32, cosine: np.float32) -> np.float32:
    """atan2 in turns, to 0.001 degrees, by Abramowitz and Stegun 4.4.47: libm's does not vectorise."""
    f = np.float32
    ratio = min(abs(sine), abs(cosine)) / max(abs(sine), abs(cosine), f(1e-20))
    s = ratio * ratio
    series = f(0.999866) + s * (f(-0.3302995) + s * (f(0.180141) + s * (f(-0.085133) + s * f(0.0208351))))
    angle = ratio * series * f(1 / math.tau)
    angle = f(0.25) - angle if abs(sine) > abs(cosine) else angle
    angle = f(0.5) - angle if cosine < 0 else angle
    return -angle if sine < 0 else angle
