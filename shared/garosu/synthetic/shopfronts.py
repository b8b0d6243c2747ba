"""The ground floor: shops, their displays, and the street door."""

from dataclasses import dataclass

import numpy as np

from garosu.synthetic.canvas import BLACK, WHITE, Box, Canvas, Colour, darker, mix
from garosu.synthetic.chance import Random, pick
from garosu.synthetic.signs import (
    PAINTS,
    choose_lettering,
    invent_name,
    invent_word,
    paint_board,
    paint_number,
    paint_poster,
)

GROUND_FLOOR_M = 4.3
SHOP_WINDOW_TOP_M = 3.05


@dataclass(frozen=True, slots=True)
class Shop:
    box: Box
    name: str
    colour: Colour
    has_awning: bool


def plan_ground_floor(width_m: float, design: Random, tenants: Random) -> tuple[list[Shop], Box]:
    """The shops, and the street door beside them."""
    floor = Box(0.35, 0, width_m - 0.35, GROUND_FLOOR_M - 0.3)
    if design.random() < 0.5:
        door, floor = (
            Box(floor.left + 0.15, 0.1, floor.left + 1.25, 2.5),
            floor._replace(left=floor.left + 1.6),
        )
    else:
        door, floor = (
            Box(floor.right - 1.25, 0.1, floor.right - 0.15, 2.5),
            floor._replace(right=floor.right - 1.6),
        )
    units = floor.columns(max(1, round(floor.width / design.uniform(4.5, 7.5))))
    shops = [
        Shop(unit.grown(-0.16, 0), invent_name(tenants), pick(tenants, PAINTS), tenants.random() < 0.4)
        for unit in units
    ]
    return shops, door


def paint_shop(canvas: Canvas, shop: Shop, random: Random) -> None:
    joinery = pick(random, [shop.colour, shop.colour, BLACK, (120, 84, 54)])
    front = shop.box._replace(top=SHOP_WINDOW_TOP_M)
    canvas.relief(front, joinery)
    bays = front.grown(-0.14, -0.08).columns(max(2, round(front.width / random.uniform(1.2, 2.0))))
    door, sill_m, transom = random.integers(len(bays)), random.uniform(0.3, 0.75), random.random() < 0.5
    room = mix(
        pick(random, [(196, 160, 112), (110, 92, 74), (186, 184, 172), (72, 66, 62)]), shop.colour, 0.12
    )
    for index, bay in enumerate(bays):
        glass = bay._replace(bottom=0.35 if index == door else sill_m).grown(-0.04)
        canvas.fill(glass, room)
        _paint_lamp(canvas, glass, random)
        if index == door:
            _paint_shop_door(canvas, glass, joinery, random)
        else:
            pick(random, [_paint_shelves, _paint_shelves, _paint_rail, _paint_lettered])(
                canvas, glass, random
            )
            panel = Box(glass.left + 0.08, 0.14, glass.right - 0.08, sill_m - 0.08)
            canvas.frame(panel, darker(joinery, 0.3), 0.025)
        canvas.shade(glass, 0.68, 0.95)
        canvas.glaze(glass, 70)
        if transom:
            canvas.frame(glass._replace(bottom=2.45), joinery, 0.05, (3, 1))
    paint_board(canvas, shop.box._replace(bottom=SHOP_WINDOW_TOP_M + 0.08), shop.name, shop.colour, random)


def paint_street_door(canvas: Canvas, box: Box, trim: Colour, random: Random) -> None:
    colour = darker(pick(random, PAINTS), 0.15)
    canvas.relief(box._replace(top=box.top + 0.5).grown(0.13), trim)
    canvas.fill(box, colour)
    for leaf in box.columns(pick(random, [1, 2])):
        for panel in leaf.rows(pick(random, [2, 3, 4])):
            canvas.relief(panel.grown(-0.11), mix(colour, WHITE, 0.08), 0.03)
    canvas.oval(Box.around(*box.at(0.88, 0.44), 0.08, 0.08), (222, 186, 96))
    canvas.fill(box.above(0.5), (48, 56, 64), gloss=120)
    canvas.frame(box.above(0.5), colour, 0.05, (pick(random, [1, 2, 3]), 1))
    paint_number(canvas, Box.around(box.at(0.5, 0)[0], box.top + 0.95, 0.5, 0.32), random)


def _paint_lamp(canvas: Canvas, glass: Box, random: Random) -> None:
    x, y = glass.at(random.uniform(0.25, 0.75), random.uniform(0.76, 0.88))
    canvas.line([(x, glass.top), (x, y)], BLACK, 0.015)
    canvas.oval(Box.around(x, y, 0.13, 0.13), (255, 250, 214))
    canvas.oval(Box.around(x, y, 0.32, 0.26), pick(random, [BLACK, (255, 226, 160)]), turns=0.5)


def _paint_shop_door(canvas: Canvas, glass: Box, joinery: Colour, random: Random) -> None:
    leaf = glass._replace(top=2.3)
    canvas.shade(leaf, 0.6, 0.4)
    canvas.frame(leaf.grown(-0.04), joinery, 0.09, (1 + (leaf.width > 1.4), 1))
    canvas.fill(Box.around(*leaf.at(0.56, 0.38), 0.035, 0.45), (214, 206, 186))
    notice = Box.around(*leaf.at(0.3, random.uniform(0.55, 0.7)), 0.42, 0.2)
    canvas.fill(notice, WHITE)
    canvas.write(
        notice.grown(-0.04), pick(random, ["OPEN", "9 - 18", "PUSH"]), BLACK, choose_lettering(random)
    )


def _paint_shelves(canvas: Canvas, glass: Box, random: Random) -> None:
    colours = [WHITE, *(pick(random, PAINTS) for _ in range(3))]
    is_round = random.random() < 0.35
    for shelf in glass.part(0.04, 0.03, 0.96, 0.7).rows(pick(random, [2, 3, 4])):
        x = shelf.left
        while x + (width := random.uniform(0.09, 0.3)) < shelf.right:
            item = Box(
                x, shelf.bottom, x + width, shelf.bottom + min(shelf.height, 0.5) * random.uniform(0.35, 0.8)
            )
            (canvas.oval if is_round else canvas.fill)(item, pick(random, colours))
            x += width + random.exponential(0.07)
        canvas.relief(shelf.below(0.035), (190, 164, 126), 0.05)


def _paint_rail(canvas: Canvas, glass: Box, random: Random) -> None:
    """Coats and dresses on stands."""
    for stand in glass.part(0.05, 0, 0.95, 0.66).columns(max(1, int(glass.width / 0.55))):
        hem, waist, flare = random.uniform(0.1, 0.4), random.uniform(0.14, 0.24), random.uniform(0.25, 0.45)
        canvas.line([stand.at(0.5, 0), stand.at(0.5, 0.9)], BLACK, 0.025)
        canvas.oval(Box.around(*stand.at(0.5, 0.95), 0.16, 0.2), WHITE)
        side = [(0.08, 0.87), (0.34, 0.82), (waist, 0.6), (flare, hem)]
        outline = [(0.5 + x, y) for x, y in side] + [(0.5 - x, y) for x, y in reversed(side)]
        canvas.polygon([stand.at(x, y) for x, y in outline], pick(random, PAINTS))


def _paint_lettered(canvas: Canvas, glass: Box, random: Random) -> None:
    canvas.shade(glass.part(0, 0, 1, 0.72), 0.9, 0.45)
    canvas.write(glass.part(0.1, 0.58, 0.9, 0.7), invent_word(random), WHITE, choose_lettering(random))
    width = float(np.clip(glass.width * 0.6, 0.1, 0.8))
    paint_poster(canvas, Box.around(*glass.at(random.uniform(0.35, 0.65), 0.28), width, width * 1.35), random)
