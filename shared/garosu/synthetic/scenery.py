"""A layout in three dimensions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from garosu.synthetic.canvas import BLACK, WHITE, Box, Canvas, Colour, darker, mix
from garosu.synthetic.chance import stream
from garosu.synthetic.facades import Facade
from garosu.synthetic.faces import Faces, cuboid, faces, join, level, upright
from garosu.synthetic.layout import BLOCK_PITCH_M, MAIN_STREET_M, PAVEMENT_M, Layout, Lot, Placement
from garosu.synthetic.materials import ASPHALT, PAVING
from garosu.synthetic.props import CAR_KINDS, TREE_KINDS, car, tree
from garosu.synthetic.shopfronts import SHOP_WINDOW_TOP_M, Shop
from garosu.synthetic.signs import ink_for, paint_emblem

_KERB_M = 0.12
_KERB_FROM_CENTRE_M = MAIN_STREET_M / 2 - PAVEMENT_M
_TREES_SEEN_M = 170.0
_CARS_SEEN_M = 90.0
# Nobody photographs from inside a car, or with a nose against one.
_CAR_CLEARANCE_M = 3.6


class Scenery:
    def __init__(self, layout: Layout) -> None:
        buildings = [_building(lot).placed(lot.place).owned_by(i) for i, lot in enumerate(layout.lots)]
        self._fixed = join([*buildings, *_pavements(layout), *_roads(layout)])
        random = stream("trees", layout.seed)
        self._trees = [
            (
                Placement(x + random.uniform(-1.5, 1.5), y, random.uniform(0, 360)),
                int(random.integers(TREE_KINDS)),
            )
            for x, y, _ in _kerbside(layout, 14, _KERB_FROM_CENTRE_M + 0.7)
            if random.random() < 0.7
        ]
        self._bays = list(_kerbside(layout, 5.8, _KERB_FROM_CENTRE_M - 1.1))

    def around(self, x: float, y: float, traffic_seed: int | None = None) -> Faces:
        """All that a camera there can see. Each seed parks other cars, and None parks none."""
        parts = [self._fixed]
        for place, kind in self._trees:
            if (distance_m := math.hypot(place.x - x, place.y - y)) < _TREES_SEEN_M:
                parts.append(tree(kind, distance_m).placed(place))
        if traffic_seed is not None:
            # Numbers past the last kind leave their bays empty.
            kinds = stream("cars", traffic_seed).integers(round(2.2 * CAR_KINDS), size=len(self._bays))
            for place, kind in zip(self._bays, kinds.tolist(), strict=True):
                near = abs(place.x - x) < _CAR_CLEARANCE_M and abs(place.y - y) < _CAR_CLEARANCE_M * 0.75
                if kind < CAR_KINDS and not near and math.hypot(place.x - x, place.y - y) < _CARS_SEEN_M:
                    parts.append(car(kind).placed(place.moved(kind % 5 * 0.2 - 0.4, 0)))
        return join(parts)


def _kerbside(layout: Layout, spacing_m: float, from_centre_m: float) -> Iterator[Placement]:
    """Spots on both sides of the main streets, clear of the junctions, and turned with the traffic."""
    length_m, breadth_m = BLOCK_PITCH_M
    for row, column in np.ndindex(layout.rows + 1, layout.columns):
        for side, turn_deg in (-1, 0), (1, 180):
            for x in np.arange(14, length_m - 13, spacing_m).tolist():
                yield Placement(column * length_m + x, row * breadth_m + side * from_centre_m, turn_deg)


def _building(lot: Lot) -> Faces:
    (width_m, height_m), wall = lot.front.size_m, lot.front.wall
    plan = Box(0, 0, width_m, lot.depth_m)
    sides = [
        (Placement(0, 0), width_m, lot.front),
        (Placement(width_m, 0, 90), lot.depth_m, lot.right),
        (Placement(width_m, lot.depth_m, 180), width_m, None),
        (Placement(0, lot.depth_m, -90), lot.depth_m, lot.left),
    ]
    parts = [faces(level(plan, height_m), (110, 108, 106))]
    for place, length_m, facade in sides:
        colour = darker(wall.colour, 0.2 if facade else 0)
        side = [faces(upright((0, 0), (length_m, 0), 0, height_m), colour, texture=facade or wall)]
        parts.append(join([*side, *_fittings(facade)] if facade else side).placed(place))
    return join(parts)


def _fittings(facade: Facade) -> Iterator[Faces]:
    """What stands out from a facade, and so casts real shadows and shifts with the viewpoint."""
    width_m, height_m = facade.size_m
    yield cuboid(Box(0.01, -0.42, width_m - 0.01, 0), height_m - 0.16, height_m, facade.trim)
    yield cuboid(Box(0.02, -0.2, width_m - 0.02, 0), height_m - 0.38, height_m - 0.16, facade.trim)
    for shop in facade.ground_floor()[0]:
        if shop.has_awning:
            yield _awning(shop)
        else:
            blade, x = _Blade(shop.colour, facade.tenant_seed), shop.box.left - 0.1
            yield faces(upright((x, -0.1), (x, -0.9), 3.15, 3.95), shop.colour, texture=blade)
            yield faces(upright((x + 0.06, -0.9), (x + 0.06, -0.1), 3.15, 3.95), shop.colour, texture=blade)
            yield cuboid(Box(x, -0.95, x + 0.06, 0), 3.95, 4.02, BLACK)


def _awning(shop: Shop) -> Faces:
    top_m, out_m = SHOP_WINDOW_TOP_M, -1.05
    stripes = shop.box.columns(round(shop.box.width / 0.6) * 2 + 1)
    second = WHITE if len(shop.name) % 3 else mix(shop.colour, WHITE, 0.12)
    corners = [
        [
            [
                (s.left, out_m, top_m - 0.45),
                (s.right, out_m, top_m - 0.45),
                (s.right, 0, top_m),
                (s.left, 0, top_m),
            ],
            upright((s.left, out_m), (s.right, out_m), top_m - 0.65, top_m - 0.45),
        ]
        for s in stripes
    ]
    colours = [second if index % 2 else shop.colour for index in range(len(stripes))]
    return faces(np.array(corners), np.repeat(colours, 2, axis=0))


@dataclass(frozen=True, slots=True)
class _Blade:
    """A sign that hangs square to its wall."""

    colour: Colour
    seed: int
    size_m: tuple[float, float] = (0.8, 0.8)

    def paint(self, pixels_per_m: float) -> Canvas:
        canvas, random = Canvas(*self.size_m, pixels_per_m), stream("blade", self.seed)
        canvas.fill(canvas.box, self.colour)
        paint_emblem(canvas, canvas.box.grown(-0.08), ink_for(self.colour, random), self.colour, random)
        return canvas


def _pavements(layout: Layout) -> Iterator[Faces]:
    road, edge = layout.ring.grown(-PAVEMENT_M), layout.ring.grown(1)
    around = [
        edge._replace(top=road.bottom),
        edge._replace(bottom=road.top),
        road._replace(left=edge.left, right=road.left),
        road._replace(left=road.right, right=edge.right),
    ]
    for slab in *around, *(block.grown(PAVEMENT_M) for block in layout.blocks):
        yield cuboid(slab, 0, _KERB_M, (196, 194, 188))
        yield faces(level(slab.grown(-0.18), _KERB_M + 0.005), PAVING.colour, texture=PAVING)


def _roads(layout: Layout) -> Iterator[Faces]:
    length_m, breadth_m = BLOCK_PITCH_M
    yield faces(level(layout.ring.grown(40), 0), ASPHALT.colour, texture=ASPHALT)
    marks = []
    for row, column in np.ndindex(layout.rows + 1, layout.columns):
        x, y = column * length_m, row * breadth_m
        marks += [Box.around(x + along, y, 2.6, 0.14) for along in np.arange(15, length_m - 13, 6).tolist()]
        marks += [Box.around(x + length_m / 2, y + side * 3.3, length_m - 24, 0.14) for side in (-1, 1)]
        for along in 7, length_m - 7:
            marks += [Box.around(x + along, y + across, 3, 0.5) for across in np.arange(-4.5, 5).tolist()]
    yield faces([level(mark, 0.005) for mark in marks], (216, 214, 206))
