"""The plan of a district: a grid of blocks, ringed by terraces so that every street ends in a facade.

Everything is in metres in the grid's own frame: x along the main streets, y across them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from garosu.arrays import F64
from garosu.geo import Position
from garosu.synthetic.canvas import Box
from garosu.synthetic.chance import Random, new_seed, pick, stream
from garosu.synthetic.facades import FLOOR_M, PARAPET_M, Facade
from garosu.synthetic.options import DistrictOptions
from garosu.synthetic.shopfronts import GROUND_FLOOR_M

# A block with its streets holds 22 panoramas, so the paper's 1,075 take 50 blocks and 0.26 km2.
BLOCK_PITCH_M = (102.0, 51.0)
MAIN_STREET_M = 17.0
CROSS_STREET_M = 12.0
PAVEMENT_M = 3.0
_MAIN_STOPS, _CROSS_STOPS = 15, 7

_DEPTH_M = (BLOCK_PITCH_M[1] - MAIN_STREET_M) / 2
_WIDTHS_M = (8.5, 16.5)
# The first building of a terrace has no model yet, and the last must fit what room is left.
_CAN_BE_TWINS = 0.76
_ORIGIN = Position(37.5185, 127.0205)


class Placement(NamedTuple):
    x: float
    y: float
    turn_deg: float = 0.0
    """Anticlockwise, seen from above."""

    def apply(self, points: F64 | Sequence[Sequence[float]]) -> F64:
        """(..., 2) points of a thing's own frame, in the frame that it is placed in."""
        cos, sin = math.cos(math.radians(self.turn_deg)), math.sin(math.radians(self.turn_deg))
        return np.asarray(points) @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y)

    def moved(self, along: float, across: float) -> "Placement":
        x, y = self.apply([(along, across)])[0].tolist()
        return self._replace(x=x, y=y)


@dataclass(frozen=True, slots=True)
class Lot:
    """A building. In its own frame the front runs along x from the origin, and y leads inside."""

    id: str
    place: Placement
    depth_m: float
    front: Facade
    left: Facade | None = None
    right: Facade | None = None
    """Side walls are blank, except on a corner."""

    @property
    def name(self) -> str:
        return self.front.ground_floor()[0][0].name

    @property
    def outline(self) -> F64:
        width_m = self.front.size_m[0]
        return self.place.apply([(0, 0), (width_m, 0), (width_m, self.depth_m), (0, self.depth_m)])


class Stop(NamedTuple):
    """Where a panorama is taken."""

    x: float
    y: float
    on_main_street: bool
    drive: int


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    seed: int
    columns: int
    rows: int
    lots: list[Lot]
    stops: list[Stop]
    bearing_deg: float
    """Of the grid's y axis, clockwise from true north: real streets don't line up with the views."""

    @property
    def blocks(self) -> list[Box]:
        return _blocks(self.columns, self.rows)

    @property
    def ring(self) -> Box:
        """The fronts of the surrounding terraces."""
        return _ring(self.columns, self.rows)

    def position_of(self, x: float, y: float) -> Position:
        return _ORIGIN.moved(*Placement(0, 0, -self.bearing_deg).apply([(x, y)])[0].tolist())


def plan_layout(options: DistrictOptions, photos: Sequence[Path] = ()) -> Layout:
    block_count = math.ceil(options.panoramas / (_MAIN_STOPS + _CROSS_STOPS))
    columns = math.ceil(math.sqrt(block_count / 2))
    rows = math.ceil(block_count / columns)
    random = stream("layout", options.seed)
    bearing_deg = random.uniform(0, 360)
    lots: list[Lot] = []
    for place, length_m, has_corners in _terraces(columns, rows):
        lots += _terrace(place, length_m, has_corners, options.twin_share, len(lots) + 1, random)
    stops = list(_stops(columns, rows))[: options.panoramas]
    return Layout(options.seed, columns, rows, _with_photos(lots, photos, random), stops, bearing_deg)


def _blocks(columns: int, rows: int) -> list[Box]:
    streets = Box(0, 0, columns * BLOCK_PITCH_M[0], rows * BLOCK_PITCH_M[1])
    tiles = [tile for row in streets.rows(rows) for tile in row.columns(columns)]
    return [tile.grown(-CROSS_STREET_M / 2, -MAIN_STREET_M / 2) for tile in tiles]


def _ring(columns: int, rows: int) -> Box:
    streets = Box(0, 0, columns * BLOCK_PITCH_M[0], rows * BLOCK_PITCH_M[1])
    return streets.grown(CROSS_STREET_M / 2, MAIN_STREET_M / 2)


def _terraces(columns: int, rows: int) -> Iterator[tuple[Placement, float, bool]]:
    """Where each row of buildings starts, its length, and whether its ends face streets."""
    for block in _blocks(columns, rows):
        yield Placement(block.left, block.bottom), block.width, True
        yield Placement(block.right, block.top, 180), block.width, True
    ring = _ring(columns, rows)
    wide = ring.grown(_DEPTH_M / 2, 0)
    yield Placement(wide.right, ring.bottom, 180), wide.width, False
    yield Placement(wide.left, ring.top), wide.width, False
    yield Placement(ring.left, ring.bottom, 90), ring.height, False
    yield Placement(ring.right, ring.top, -90), ring.height, False


def _terrace(
    start: Placement, length_m: float, has_corners: bool, twin_share: float, first_number: int, random: Random
) -> list[Lot]:
    lots: list[Lot] = []
    built_m = 0.0
    while (left_m := length_m - built_m) > 1e-6:
        height_m = GROUND_FLOOR_M + FLOOR_M * pick(random, [1, 2, 2, 3, 3, 3, 4, 4, 5]) + PARAPET_M
        width_m = (
            left_m if left_m < _WIDTHS_M[1] + 1 else min(random.uniform(*_WIDTHS_M), left_m - _WIDTHS_M[0])
        )
        front = Facade(new_seed(random), new_seed(random), (width_m, height_m))
        if lots and random.random() < twin_share / _CAN_BE_TWINS:
            model = pick(random, lots[-3:]).front
            if model.size_m[0] <= left_m - _WIDTHS_M[0]:
                front = replace(model, tenant_seed=front.tenant_seed)
        setback_m = pick(random, [0, 0, 0.25, 0.5])
        lots.append(
            Lot(
                f"b{first_number + len(lots):03d}",
                start.moved(built_m, setback_m),
                _DEPTH_M - setback_m,
                front,
            )
        )
        built_m += front.size_m[0]
    if has_corners:
        lots[0] = replace(lots[0], left=_side_of(lots[0], random))
        lots[-1] = replace(lots[-1], right=_side_of(lots[-1], random))
    return lots


def _side_of(lot: Lot, random: Random) -> Facade:
    return Facade(lot.front.design_seed, new_seed(random), (lot.depth_m, lot.front.size_m[1]))


def _with_photos(lots: list[Lot], photos: Sequence[Path], random: Random) -> list[Lot]:
    """No photo serves two designs, which would make twins that nobody asked for."""
    designs = random.permutation(sorted({lot.front.design_seed for lot in lots})).tolist()
    photo_of = {
        design: photos[i]
        for design, i in zip(designs, random.permutation(len(photos)).tolist(), strict=False)
    }
    return [replace(lot, front=replace(lot.front, photo=photo_of.get(lot.front.design_seed))) for lot in lots]


def _stops(columns: int, rows: int) -> Iterator[Stop]:
    """Block by block: along the street in front, then up the one beside."""
    length_m, breadth_m = BLOCK_PITCH_M
    for row, column in np.ndindex(rows, columns):
        x, y = column * length_m, row * breadth_m
        for step in range(_MAIN_STOPS):
            yield Stop(x + 7.5 + step * length_m / _MAIN_STOPS, y, True, row)
        for step in range(1, _CROSS_STOPS + 1):
            yield Stop(x, y + step * breadth_m / (_CROSS_STOPS + 1), False, row)
