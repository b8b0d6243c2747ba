"""Trees and cars: what stands between a camera and a facade."""

from functools import cache, lru_cache

import numpy as np

from garosu.arrays import F64
from garosu.synthetic.canvas import BLACK, Box, Colour, mix
from garosu.synthetic.chance import Random, pick, stream
from garosu.synthetic.faces import Faces, cuboid, faces, join, skin

TREE_KINDS = 12
CAR_KINDS = 24

_LEAVES = 6000
_LEAF_M = 0.105
_FULL_DETAIL_M = 24.0
_FOLIAGE: list[Colour] = [(112, 152, 62), (132, 164, 66), (92, 138, 66), (176, 180, 64), (226, 192, 62)]
_CAR_PAINTS: list[Colour] = [
    (228, 228, 226),
    (176, 180, 186),
    (44, 46, 52),
    (158, 36, 40),
    (44, 74, 128),
    (104, 110, 116),
    (222, 178, 72),
    (112, 152, 146),
]
# From tail to nose: x, then the heights of the waist and of the roof.
_SALOON = [
    (-2.2, 0.62, 0.63),
    (-2.12, 0.92, 0.95),
    (-1.55, 0.98, 1.03),
    (-0.85, 0.97, 1.43),
    (-0.2, 0.95, 1.47),
    (-0.1, 0.95, 1.47),
    (0.45, 0.94, 1.42),
    (1.15, 0.93, 0.99),
    (2.05, 0.76, 0.8),
    (2.2, 0.52, 0.53),
]
_HATCHBACK = [
    (-1.95, 0.6, 0.61),
    (-1.92, 0.95, 0.98),
    (-1.84, 1.03, 1.08),
    (-1.45, 1.02, 1.54),
    (-0.4, 1.0, 1.6),
    (-0.3, 1.0, 1.6),
    (0.4, 0.98, 1.54),
    (1.1, 0.97, 1.03),
    (1.85, 0.82, 0.86),
    (2.0, 0.54, 0.55),
]


def tree(kind: int, distance_m: float) -> Faces:
    """Further off, it has fewer and larger leaves."""
    return _tree(kind, int(np.clip(np.log2(max(distance_m, 1) / _FULL_DETAIL_M) + 1, 0, 3)))


@lru_cache(maxsize=4 * TREE_KINDS)
def _tree(kind: int, coarseness: int) -> Faces:
    random = stream("tree", kind)
    reach_m = np.array([1.55, 1.55, random.uniform(1.6, 2.3)]) * random.uniform(0.85, 1.15)
    centre = np.array([0, 0, 3.9 + reach_m[2]])
    boughs = centre + _directions(random, 26) * random.uniform(0.5, 1, (26, 1)) * reach_m
    twigs = _directions(random, _LEAVES) * random.uniform(0.15, 0.7, (_LEAVES, 1))
    spots = boughs[random.integers(len(boughs), size=_LEAVES)] + twigs
    along = _directions(random, _LEAVES)
    across = np.cross(along, _directions(random, _LEAVES))
    across *= 0.65 / np.linalg.norm(across, axis=1, keepdims=True)
    corners = spots[:, None] + np.stack([along, across, -along, -across], axis=1) * _LEAF_M * 2**coarseness
    # The heart of a crown gets little of the sky.
    openness = (
        0.62 + 0.36 * np.linalg.norm((spots - centre) / reach_m, axis=1) + random.normal(0, 0.05, _LEAVES)
    )
    colours = np.minimum(np.outer(openness, pick(random, _FOLIAGE)), 255)
    count = _LEAVES // 4**coarseness
    fork = np.array([0, 0, 3.6])
    limbs = [
        _limb(np.zeros(3), fork, 0.17, 0.12),
        *(_limb(fork - (0, 0, 0.3), end, 0.08, 0.02) for end in boughs[:7]),
    ]
    pit = cuboid(Box.around(0, 0, 0.95, 0.95), 0, 0.135, (84, 70, 58))
    return join([faces(corners[:count], colours[:count]), *limbs, pit])


def _directions(random: Random, count: int) -> F64:
    points = random.standard_normal((count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _limb(start: F64, end: F64, start_radius_m: float, end_radius_m: float) -> Faces:
    angles = np.linspace(0, 2 * np.pi, 9)
    circle = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    return faces(skin([start + circle * start_radius_m, end + circle * end_radius_m]), (104, 88, 72))


@cache
def car(kind: int) -> Faces:
    """Standing on the origin, with its nose along x."""
    paint = _CAR_PAINTS[kind % len(_CAR_PAINTS)]
    stations = _SALOON if kind % 3 else _HATCHBACK
    tail_m, nose_m = stations[0][0], stations[-1][0]
    sections = []
    for x, waist_m, roof_m in stations:
        half_m = 0.88 - 0.13 * (x / nose_m) ** 6
        roof_half_m = half_m - 0.1 - 0.3 * (roof_m - waist_m)
        side = [(half_m - 0.06, 0.2), (half_m, 0.36), (half_m, waist_m * 0.8), (half_m - 0.05, waist_m)]
        side += [(roof_half_m + 0.03, roof_m - 0.12 * (roof_m - waist_m)), (roof_half_m - 0.05, roof_m)]
        sections.append([(x, y, z) for y, z in [*side, *((-y, z) for y, z in reversed(side))]])
    # Folding each end flat closes it.
    ends = [[(x, 0, z) for x, _, z in section] for section in (sections[0], sections[-1])]
    panels = skin(np.array([ends[0], *sections, ends[1]]))
    colours = np.full((*panels.shape[:2], 3), paint, np.float32)
    glass = (34, 42, 50)
    colours[[3, 4, 6, 7], 3] = colours[[3, 4, 6, 7], 7] = colours[[3, 7], 5] = glass
    colours[:, [0, -1]] = mix(paint, BLACK, 0.7)
    parts = [faces(panels, colours.reshape(-1, 3), gloss=110)]
    for side_sign in -1, 1:
        parts += [_wheel(x, side_sign) for x in (tail_m + 0.8, nose_m - 0.8)]
        parts.append(
            cuboid(Box.around(nose_m - 0.13, side_sign * 0.54, 0.2, 0.34), 0.6, 0.72, (238, 238, 226))
        )
        parts.append(cuboid(Box.around(tail_m + 0.1, side_sign * 0.56, 0.2, 0.34), 0.72, 0.85, (176, 30, 30)))
        parts.append(cuboid(Box.around(0.85, side_sign * 0.93, 0.08, 0.18), 0.97, 1.08, paint))
    parts.append(cuboid(Box(tail_m - 0.01, -0.26, nose_m + 0.01, 0.26), 0.38, 0.5, (232, 230, 220)))
    parts.append(cuboid(Box(tail_m + 0.2, -0.74, nose_m - 0.2, 0.74), 0, 0.02, (34, 34, 38)))
    return join(parts)


def _wheel(x: float, side_sign: int) -> Faces:
    angles = np.linspace(0, 2 * np.pi, 17)
    profile = [(0.33, 0.6), (0.33, 0.89), (0.21, 0.9), (0.06, 0.91), (0.001, 0.91)]
    rings = [
        np.stack(
            [x + radius * np.cos(angles), 0 * angles + side_sign * y, 0.33 + radius * np.sin(angles)], axis=1
        )
        for radius, y in profile
    ]
    colours = np.full((4, 16, 3), 32, np.float32)
    colours[2, ::2], colours[2, 1::2], colours[3] = 190, 84, 170
    return faces(skin(rings), colours.reshape(-1, 3))
