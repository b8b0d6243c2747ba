"""The colour of each pixel, once it is known which face its ray meets. The camera is at the origin."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from garosu.arrays import F32, I32, U8, U32
from garosu.kernels import kernel
from garosu.synthetic.canvas import Canvas

SKY = 0
"""The first texture of every atlas."""
UNTEXTURED = -1
SHADOW_FOCUS_M = 16.0
"""Half of a shadow map's width is spent within this distance of the camera."""

_LEVELS = 8
_MOST_TAPS = 4
_HAZE_M = 900.0


class Atlas(NamedTuple):
    """Textures, each at full size and then halved again and again."""

    texels: U32
    """Red, green, blue and gloss, from the lowest byte up."""
    levels: I32
    """(textures, levels, 3): the first texel, the width and the height."""

    @classmethod
    def of(cls, canvas: Canvas) -> "Atlas":
        images = [cv2.merge([canvas.rgb, canvas.gloss])]
        for _ in range(_LEVELS - 1):
            height, width = images[-1].shape[:2]
            images.append(
                cv2.resize(images[-1], (-(-width // 2), -(-height // 2)), interpolation=cv2.INTER_AREA)
            )
        starts = np.cumsum([0, *(image.size // 4 for image in images[:-1])])
        levels = [(start, *image.shape[1::-1]) for start, image in zip(starts, images, strict=True)]
        return cls(np.concatenate(images, axis=None).view("<u4"), np.array([levels], np.int32))

    @classmethod
    def join(cls, atlases: Sequence["Atlas"]) -> "Atlas":
        levels = np.concatenate([atlas.levels for atlas in atlases])
        levels[..., 0] += np.cumsum([0, *(len(atlas.texels) for atlas in atlases[:-1])])[:, None]
        return cls(np.concatenate([atlas.texels for atlas in atlases]), levels)


class Surfaces(NamedTuple):
    """One row a face."""

    planes: F32
    """(N, 4): the unit normal on the camera's side, and the camera's distance from the plane."""
    uv_from_point: F32
    """(N, 2, 4): affine maps to fractions of the texture, right and down."""
    colours: F32
    """(N, 4): red, green, blue and gloss, for faces with no texture."""
    textures: I32


class Lighting(NamedTuple):
    sun: F32
    ambient: F32
    haze: F32
    sun_from_world: F32
    """(3, 3): the second axis points at the sun."""
    shadow_map: F32
    """(S, S): how far towards the sun the last thing in its light stands."""
    camera_height_m: float


@kernel
def shade(
    rays: F32, hits: I32, surfaces: Surfaces, atlas: Atlas, lighting: Lighting, pixel_rad: float, rgb: U8
) -> None:
    """Fills (N, 3) `rgb`, given (N, 3) rays and the face that each hits."""
    planes, uv_from_point, colours, textures = surfaces
    texels, levels = atlas
    sun, ambient, haze, sun_from_world, shadow_map, camera_height_m = lighting
    for i in range(len(hits)):
        face, x, y, z = hits[i], rays[i, 0], rays[i, 1], rays[i, 2]
        if face < 0:
            rgb[i, 0], rgb[i, 1], rgb[i, 2], _ = _sky(texels, levels, x, y, z, 0)
            continue
        nx, ny, nz = planes[face, 0], planes[face, 1], planes[face, 2]
        facing = max(-(nx * x + ny * y + nz * z), 1e-3)
        distance = min(planes[face, 3] / facing, _HAZE_M)
        px, py, pz = x * distance, y * distance, z * distance

        albedo = (
            float(colours[face, 0]),
            float(colours[face, 1]),
            float(colours[face, 2]),
            float(colours[face, 3]),
        )
        if textures[face] != UNTEXTURED:
            # A pixel's footprint is stretched along the ray's shadow on the face, by 1 / facing.
            width_m = distance * pixel_rad
            stretch = width_m / facing
            sx, sy, sz = (x + nx * facing) * stretch, (y + ny * facing) * stretch, (z + nz * facing) * stretch
            ux, uy, uz = uv_from_point[face, 0, 0], uv_from_point[face, 0, 1], uv_from_point[face, 0, 2]
            vx, vy, vz = uv_from_point[face, 1, 0], uv_from_point[face, 1, 1], uv_from_point[face, 1, 2]
            u = ux * px + uy * py + uz * pz + uv_from_point[face, 0, 3]
            v = vx * px + vy * py + vz * pz + uv_from_point[face, 1, 3]
            texels_per_m = math.sqrt(ux * ux + uy * uy + uz * uz) * levels[textures[face], 0, 1]
            taps = min(int(min(1 / facing, stretch * texels_per_m) + 0.6), _MOST_TAPS)
            footprint = max(width_m, stretch / max(taps, 1)) * texels_per_m
            du, dv = ux * sx + uy * sy + uz * sz, vx * sx + vy * sy + vz * sz
            albedo = _streak(texels, levels, textures[face], footprint, u, v, du, dv, max(taps, 1))

        sunlight = nx * sun_from_world[1, 0] + ny * sun_from_world[1, 1] + nz * sun_from_world[1, 2]
        if sunlight > 0 and sun[0] > 0:
            sunlight *= _sunlit_share(shadow_map, sun_from_world, px, py, pz, nx, ny, nz)
        # The lower in a street, the less of the sky is seen.
        skylight = (0.9 + 0.2 * nz + 0.07 * nx) * min(0.78 + 0.022 * (pz + camera_height_m), 1.1)

        mirrored, mirror = (0.0, 0.0, 0.0, 0.0), 0.0
        if albedo[3] > 4:
            rx, ry, rz = x + 2 * facing * nx, y + 2 * facing * ny, z + 2 * facing * nz
            mirrored = _sky(texels, levels, rx, ry, abs(rz), 1)
            # Low reflections would show the houses opposite, which are darker than the sky.
            mirror = albedo[3] / 255 * (0.4 + 0.6 * (1 - facing) ** 3) * min(max(0.3 + 1.5 * rz, 0.2), 1.0)

        hazy = distance / (distance + _HAZE_M)
        for channel in range(3):
            # The square root stands in for the sRGB curve.
            value = albedo[channel] * math.sqrt(ambient[channel] * skylight + sun[channel] * max(sunlight, 0))
            value += (mirrored[channel] - value) * mirror
            value += (haze[channel] - value) * hazy
            rgb[i, channel] = min(value, 0.4 * value + 130, 255) + 0.49


_Rgba = tuple[float, float, float, float]


@njit(inline="always", fastmath=True, error_model="numpy")
def _bilinear(texels: U32, levels: I32, texture: int, level: int, u: float, v: float) -> _Rgba:
    start, width, height = levels[texture, level, 0], levels[texture, level, 1], levels[texture, level, 2]
    x, y = max((u - np.floor(u)) * width - 0.5, 0.0), max((v - np.floor(v)) * height - 0.5, 0.0)
    column, row = min(int(x), width - 1), min(int(y), height - 1)
    first, right, down = start + row * width + column, int(column + 1 < width), width * (row + 1 < height)
    across, below = int((x - column) * 128), int((y - row) * 128)
    upper = _lerp(_spread(texels[first]), _spread(texels[first + right]), across)
    lower = _lerp(_spread(texels[first + down]), _spread(texels[first + down + right]), across)
    lanes = _lerp(upper, lower, below)
    return float(lanes & 255), float(lanes >> 32 & 255), float(lanes >> 16 & 255), float(lanes >> 48 & 255)


@njit(inline="always")
def _spread(texel: int) -> int:
    """Gives each byte a lane of 16 bits, so that one multiplication scales all four."""
    return int(texel) & 0x00FF00FF | (int(texel) & 0xFF00FF00) << 24


@njit(inline="always")
def _lerp(first: int, second: int, of_128: int) -> int:
    return (first * (128 - of_128) + second * of_128 + 0x0040004000400040) >> 7 & 0x00FF00FF00FF00FF


@njit(fastmath=True, error_model="numpy")
def _sky(texels: U32, levels: I32, x: float, y: float, z: float, level: int) -> _Rgba:
    scale = 0.499 / (1 + abs(z))
    return _bilinear(texels, levels, SKY, level, 0.5 + x * scale, 0.5 + y * scale)


@njit(fastmath=True, error_model="numpy")
def _streak(
    texels: U32,
    levels: I32,
    texture: int,
    footprint: float,
    u: float,
    v: float,
    du: float,
    dv: float,
    taps: int,
) -> _Rgba:
    """The mean of samples along a line, from the level whose texels are about `footprint` of the finest."""
    level = 0
    while footprint > 1.5 and level < _LEVELS - 1:
        footprint, level = footprint / 2, level + 1
    red = green = blue = gloss = 0.0
    for tap in range(taps):
        along = (tap + 0.5) / taps - 0.5
        r, g, b, a = _bilinear(texels, levels, texture, level, u + du * along, v + dv * along)
        red, green, blue, gloss = red + r, green + g, blue + b, gloss + a
    return red / taps, green / taps, blue / taps, gloss / taps


@njit(fastmath=True, error_model="numpy")
def _sunlit_share(
    shadow_map: F32, sun_from_world: F32, x: float, y: float, z: float, nx: float, ny: float, nz: float
) -> float:
    size = len(shadow_map)
    # Stepping off the face by a texel keeps it from shading itself.
    step = 2.4 * (math.sqrt(x * x + y * y + z * z) + SHADOW_FOCUS_M) ** 2 / (SHADOW_FOCUS_M * size)
    x, y, z = x + nx * step, y + ny * step, z + nz * step
    right = sun_from_world[0, 0] * x + sun_from_world[0, 1] * y + sun_from_world[0, 2] * z
    towards = sun_from_world[1, 0] * x + sun_from_world[1, 1] * y + sun_from_world[1, 2] * z
    up = sun_from_world[2, 0] * x + sun_from_world[2, 1] * y + sun_from_world[2, 2] * z
    u = (right / (abs(right) + SHADOW_FOCUS_M) + 1) / 2 * size - 0.5
    v = (up / (abs(up) + SHADOW_FOCUS_M) + 1) / 2 * size - 0.5
    column, row = min(max(int(u), 0), size - 2), min(max(int(v), 0), size - 2)
    u, v = u - column, v - row
    first = (towards > shadow_map[row, column]) * (1 - u) + (towards > shadow_map[row, column + 1]) * u
    second = (towards > shadow_map[row + 1, column]) * (1 - u) + (
        towards > shadow_map[row + 1, column + 1]
    ) * u
    return first * (1 - v) + second * v
