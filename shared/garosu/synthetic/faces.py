"""The renderer's one primitive: flat faces with four corners."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from garosu.arrays import F32, I32
from garosu.site.scene import MISS, RayCaster
from garosu.synthetic.canvas import Box, Canvas, Colour
from garosu.synthetic.layout import Placement

NOBODY = -1


class Texture(Hashable, Protocol):
    @property
    def size_m(self) -> tuple[float, float]: ...

    def paint(self, pixels_per_m: float) -> Canvas: ...


@dataclass(frozen=True, slots=True, eq=False)
class Faces:
    corners: F32
    """(N, 4, 3), starting at the texture's bottom left and going right."""
    colours: F32
    """(N, 4): red, green, blue and gloss. They also stand in for a texture that is too far off to matter."""
    textures: NDArray[np.object_]
    """(N,) `Texture` or None. A texture keeps its size in metres, and repeats on a larger face."""
    owners: I32
    """(N,) the index of the lot, or `NOBODY`."""

    def placed(self, place: Placement) -> "Faces":
        corners = self.corners.copy()
        corners[..., :2] = place.apply(corners[..., :2].astype(np.float64))
        return replace(self, corners=corners)

    def owned_by(self, owner: int) -> "Faces":
        return replace(self, owners=np.full_like(self.owners, owner))


def faces(corners: ArrayLike, colours: ArrayLike, gloss: float = 0, texture: Texture | None = None) -> Faces:
    """From one face or many, and one colour or one each."""
    quads = np.asarray(corners, np.float32).reshape(-1, 4, 3)
    rgba = np.full((len(quads), 4), gloss, np.float32)
    rgba[:, :3] = colours
    return Faces(quads, rgba, np.full(len(quads), texture, object), np.full(len(quads), NOBODY, np.int32))


def join(parts: Sequence[Faces]) -> Faces:
    return Faces(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Faces)))


def upright(start: Sequence[float], end: Sequence[float], bottom_m: float, top_m: float) -> list[list[float]]:
    return [[*start, bottom_m], [*end, bottom_m], [*end, top_m], [*start, top_m]]


def level(plan: Box, height_m: float) -> list[list[float]]:
    return [[*plan.at(x, y), height_m] for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)]]


def cuboid(plan: Box, bottom_m: float, top_m: float, colour: Colour) -> Faces:
    ring = [corner[:2] for corner in level(plan, 0)]
    walls = [upright(ring[i - 1], ring[i], bottom_m, top_m) for i in range(4)]
    return faces([*walls, level(plan, bottom_m), level(plan, top_m)], colour)


def skin(rings: ArrayLike) -> F32:
    """(R - 1, P - 1, 4, 3): the faces between R lines of P points each."""
    points = np.asarray(rings, np.float32)
    return np.stack([points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]], axis=2)


class FaceCaster:
    def __init__(self, corners: F32) -> None:
        self._caster = RayCaster(corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3))

    def cast(self, rays: F32, origins: F32 | None = None) -> tuple[I32, F32]:
        """The first face along each ray, and its distance; else `MISS` and NaN."""
        triangle, distance_m = self._caster.cast(rays, origins, reach_m=np.inf)
        return np.where(triangle == MISS, MISS, triangle // 2), distance_m
