"""Whole facades: shops below, floors of windows above, and a cornice."""

from dataclasses import dataclass, replace
from pathlib import Path

from garosu.arrays import U8
from garosu.captures.images import open_picture
from garosu.synthetic.canvas import WHITE, Box, Canvas, Colour, darker, is_light, mix
from garosu.synthetic.chance import Random, pick, stream
from garosu.synthetic.materials import Material, choose_wall, weather
from garosu.synthetic.shopfronts import GROUND_FLOOR_M, Shop, paint_shop, paint_street_door, plan_ground_floor
from garosu.synthetic.signs import (
    PAINTS,
    choose_lettering,
    ink_for,
    invent_name,
    invent_word,
    paint_banner,
    paint_board,
    paint_poster,
)
from garosu.synthetic.windows import choose_windows, paint_window

FLOOR_M = 3.2
PARAPET_M = 1.1
_SMALLEST_M = 5.0


@dataclass(frozen=True, slots=True)
class Facade:
    """Twins share a design and a size, but have other tenants: other signs, curtains and stains."""

    design_seed: int
    tenant_seed: int
    size_m: tuple[float, float]
    photo: Path | None = None
    """Takes the place of the upper floors."""

    @property
    def wall(self) -> Material:
        return choose_wall(stream("wall", self.design_seed))

    @property
    def trim(self) -> Colour:
        wall = self.wall.colour
        return pick(stream("trim", self.design_seed), [WHITE, (222, 210, 186), mix(wall, WHITE, 0.55)])

    def ground_floor(self) -> tuple[list[Shop], Box]:
        design, tenants = stream("shops", self.design_seed), stream("shops", self.tenant_seed, 1)
        return plan_ground_floor(self.size_m[0], design, tenants)

    def paint(self, pixels_per_m: float) -> Canvas:
        canvas = Canvas(*self.size_m, pixels_per_m)
        design, tenants = stream("design", self.design_seed), stream("tenants", self.tenant_seed)
        wall, trim = self.wall, self.trim
        base, upper = canvas.box._replace(top=GROUND_FLOOR_M), canvas.box._replace(bottom=GROUND_FLOOR_M)
        plinth = Material(darker(trim, design.uniform(0.08, 0.5)), (1.1, 0.43), joint=0.55)
        pick(design, [wall, plinth]).cover(canvas, base, design)
        if self.photo:
            canvas.paste(upper, open_picture(self.photo).rgb(max(canvas.gloss.shape)))
        else:
            wall.cover(canvas, upper, design)
            _paint_floors(canvas, upper._replace(top=upper.top - PARAPET_M), wall, trim, design, tenants)
            _paint_parapet(canvas, upper._replace(bottom=upper.top - PARAPET_M), wall, trim, design)
        canvas.relief(base.above(0).below(0.18), trim)
        shops, door = self.ground_floor()
        for shop in shops:
            paint_shop(canvas, shop, tenants)
        paint_street_door(canvas, door, trim, tenants)
        weather(canvas, tenants)
        return canvas


def draw_facade(seed: int, width_m: float = 12.0, height_m: float = 15.0, pixels_per_m: float = 48.0) -> U8:
    """(H, W, 3) RGB: one building, seen square on. Each seed gives another."""
    if min(width_m, height_m) < _SMALLEST_M:
        raise ValueError(f"a facade needs {_SMALLEST_M:g} m each way, not {width_m:g} by {height_m:g}")
    return Facade(seed, seed, (width_m, height_m)).paint(pixels_per_m).rgb


def _paint_floors(
    canvas: Canvas, box: Box, wall: Material, trim: Colour, design: Random, tenants: Random
) -> None:
    floor_count = round(box.height / FLOOR_M)
    modern = not wall.staggered or design.random() < 0.15
    style = choose_windows(trim, modern, design)
    inner = box.grown(-design.uniform(0.55, 0.9), 0)
    bay_count = max(2, round(inner.width / design.uniform(2.2, 3.2)))
    ornament = "none" if modern else pick(design, ["none", "quoins", "pilasters"])
    has_bands, balcony_bays = design.random() < 0.55, design.random(bay_count) < 0.35
    # Architects mirror their facades.
    balcony_bays |= balcony_bays[::-1]
    _paint_ornament(canvas, box, inner.columns(bay_count), ornament, trim)
    for level, floor in enumerate(inner.rows(floor_count)):
        if has_bands and level:
            canvas.relief(floor._replace(left=box.left, right=box.right).below(0.13), trim, 0.07)
        plainer = level and style.head in ("arch", "pediment") and design.random() < 0.5
        floor_style = replace(style, head="lintel") if plainer else style
        has_balconies = design.random() < 0.5
        for bay, balcony in zip(floor.columns(bay_count), balcony_bays, strict=True):
            if tenants.random() < 0.025:
                paint_poster(canvas, bay.part(0.12, 0.1, 0.88, 0.9), tenants)
            else:
                paint_window(canvas, bay, floor_style, has_balconies and balcony, tenants)
        if level and tenants.random() < 0.2:
            width_m = min(tenants.uniform(3.5, 6), floor.width)
            x = floor.left + width_m / 2 + tenants.random() * (floor.width - width_m)
            board = Box.around(x, floor.bottom + 0.05, width_m, 0.75)
            paint_board(canvas, board, invent_name(tenants), pick(tenants, PAINTS), tenants)
    banner_x, pipe_x = tenants.permutation([box.left + 0.42, box.right - 0.42]).tolist()
    if floor_count > 1 and tenants.random() < 0.5:
        paint_banner(canvas, Box.around(banner_x, box.bottom + tenants.uniform(2.2, 3.8), 0.66, 3.6), tenants)
    if floor_count and tenants.random() < 0.5:
        for length in Box(pipe_x - 0.05, box.bottom, pipe_x + 0.05, box.top).rows(floor_count):
            canvas.relief(length, (88, 92, 94), 0.02)
            canvas.fill(length.grown(0.04, 0).below(0.06), (52, 54, 56))


def _paint_ornament(canvas: Canvas, box: Box, bays: list[Box], ornament: str, trim: Colour) -> None:
    if ornament == "quoins":
        for course, stones in enumerate(box.rows(round(box.height / 0.4))):
            length_m = 0.38 + 0.22 * (course % 2)
            canvas.relief(stones._replace(right=box.left + length_m).grown(0, -0.02), trim, 0.02)
            canvas.relief(stones._replace(left=box.right - length_m).grown(0, -0.02), trim, 0.02)
    elif ornament == "pilasters" and box.height > 1:
        for x in [bays[0].left, *(bay.right for bay in bays)]:
            shaft = Box(x - 0.17, box.bottom, x + 0.17, box.top - 0.25)
            canvas.shade(shaft.grown(0.06, 0), 0.8, 0.8)
            canvas.relief(shaft, trim)
            canvas.relief(shaft.grown(0.09, 0).above(0.25), trim)


def _paint_parapet(canvas: Canvas, box: Box, wall: Material, trim: Colour, design: Random) -> None:
    frieze, kind = box.part(0, 0.05, 1, 0.62), pick(design, ["dentils", "medallions", "name", "plain"])
    if kind == "dentils":
        for tooth in frieze.part(0, 0.45, 1, 1).columns(round(box.width / design.uniform(0.35, 0.9))):
            canvas.relief(tooth.part(0.3, 0, 0.7, 1), trim)
    elif kind == "medallions":
        for panel in frieze.columns(round(box.width / design.uniform(1, 2.4))):
            canvas.oval(Box.around(*panel.at(0.5, 0.5), 0.46, 0.46), trim)
            canvas.oval(Box.around(*panel.at(0.5, 0.5), 0.24, 0.24), darker(wall.colour, 0.3))
    elif kind == "name":
        ink = darker(wall.colour, 0.6) if is_light(wall.colour) else ink_for(wall.colour, design)
        text = f"{invent_word(design).upper()} {design.integers(1880, 2000)}"
        canvas.write(frieze.part(0.15, 0.1, 0.85, 0.85), text, ink, choose_lettering(design))
    canvas.relief(box.part(0, 0.66, 1, 1), trim, 0.15)
