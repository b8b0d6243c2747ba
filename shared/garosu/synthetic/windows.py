"""The windows of the upper floors, and what their tenants put in them."""

from dataclasses import dataclass

import numpy as np

from garosu.synthetic.canvas import BLACK, WHITE, Box, Canvas, Colour, darker, mix
from garosu.synthetic.chance import Random, pick
from garosu.synthetic.signs import PAINTS

_GLASS: Colour = (50, 62, 74)
_IRON: Colour = (38, 40, 44)
_CLOTHS: list[Colour] = [(226, 220, 204), (204, 196, 178), (190, 196, 200), (186, 150, 118), (150, 96, 88)]


@dataclass(frozen=True, slots=True)
class WindowStyle:
    width_share: float
    """Of its bay."""
    height_m: float
    panes: tuple[int, int]
    joinery: Colour
    trim: Colour
    head: str
    shutters: Colour | None
    railing: str


def choose_windows(trim: Colour, modern: bool, random: Random) -> WindowStyle:
    shutters = mix(pick(random, PAINTS), (110, 116, 108), 0.3)
    head = "none" if modern else pick(random, ["lintel", "arch", "pediment", "surround", "keystone"])
    has_shutters = head in ("lintel", "keystone", "surround") and random.random() < 0.45
    return WindowStyle(
        width_share=random.uniform(0.66, 0.92)
        if modern
        else random.uniform(0.38, 0.46 if has_shutters else 0.56),
        height_m=random.uniform(1.55, 2.0),
        panes=(int(random.integers(1, 4)) + modern, int(random.integers(1, 3 if modern else 5))),
        joinery=pick(
            random, [WHITE, BLACK, (70, 72, 76)] if modern else [WHITE, WHITE, (96, 64, 44), PAINTS[0]]
        ),
        trim=trim,
        head=head,
        shutters=shutters if has_shutters else None,
        railing=pick(random, ["bars", "crosses", "waves"]),
    )


def paint_window(canvas: Canvas, bay: Box, style: WindowStyle, balcony: bool, tenants: Random) -> None:
    height_m = min(style.height_m, bay.height * 0.6)
    glass = Box.around(*bay.at(0.5, 0.48), bay.width * style.width_share, height_m)
    if balcony:
        glass = glass._replace(bottom=bay.bottom + 0.25)
    canvas.shade(glass.below(tenants.uniform(0.3, 1.0)), tenants.uniform(0.84, 1), 1)
    _paint_head(canvas, glass, style)
    canvas.fill(glass.grown(0.05), darker(style.trim, 0.55))
    _paint_room(canvas, glass, tenants)
    canvas.frame(glass, style.joinery, 0.045, style.panes)
    canvas.frame(glass.grown(-0.02), style.joinery, 0.07)
    canvas.shade(glass.part(0, 0.82, 1, 1).grown(0.03), 0.5, 1)
    if style.shutters:
        _paint_shutters(canvas, glass, style.shutters, tenants)
    if balcony:
        _paint_balcony(canvas, glass.grown(min(0.35, (bay.width - glass.width) / 2), 0), style)
    else:
        canvas.relief(glass.grown(0.13, 0.04).below(0.09), style.trim)
    if (luck := tenants.random()) < 0.17:
        _paint_flowers(canvas, glass.part(0.08, 0, 0.92, 0).above(0.17), tenants)
    elif luck < 0.27 and not balcony:
        _paint_cooler(canvas, Box.around(glass.at(tenants.random(), 0)[0], glass.bottom - 0.48, 0.75, 0.5))


def _paint_head(canvas: Canvas, glass: Box, style: WindowStyle) -> None:
    lintel = glass.grown(0.16, 0.05).above(0.2)
    if style.head in ("surround", "pediment"):
        canvas.relief(glass.grown(0.18), style.trim, 0.04)
    if style.head in ("lintel", "keystone"):
        canvas.relief(lintel, style.trim, 0.04)
    if style.head == "keystone":
        canvas.relief(Box.around(*lintel.at(0.5, 0.7), 0.22, 0.36), mix(style.trim, WHITE, 0.3), 0.04)
    if style.head == "pediment":
        gable = lintel.grown(0.12, 0).above(0.34)
        canvas.polygon([gable.at(0, 0), gable.at(1, 0), gable.at(0.5, 1)], style.trim)
        canvas.polygon([gable.at(0.2, 0.1), gable.at(0.8, 0.1), gable.at(0.5, 0.7)], darker(style.trim, 0.3))
        canvas.relief(gable.below(0.08), style.trim)
    if style.head == "arch":
        arch = Box.around(*glass.at(0.5, 1), glass.width, min(glass.width, 1.0))
        canvas.oval(arch.grown(0.19), style.trim, turns=0.5)
        canvas.oval(arch.grown(0.03), darker(style.joinery, 0.25), turns=0.5)
        canvas.oval(arch.grown(-0.05), _GLASS, turns=0.5)
        for end in (0.2, 0.86), (0.8, 0.86):
            canvas.line([arch.at(0.5, 0.5), arch.at(*end)], darker(style.joinery, 0.2), 0.025)


def _paint_room(canvas: Canvas, glass: Box, random: Random) -> None:
    lit = random.random() < 0.08
    canvas.fill(glass, (214, 176, 112) if lit else darker(_GLASS, random.uniform(0, 0.45)), gloss=150)
    cloth, luck = darker(pick(random, _CLOTHS), 0.12), random.random()
    if luck < 0.35:
        for slat in glass.part(0, random.uniform(0.15, 0.8), 1, 1).rows(8):
            canvas.fill(slat, cloth, gloss=60)
            canvas.fill(slat.below(0.01), darker(cloth, 0.18), gloss=60)
    elif luck < 0.7:
        for edge, inwards in (0, 1), (1, -1):
            top, tie = edge + inwards * random.uniform(0.2, 0.5), edge + inwards * random.uniform(0.08, 0.25)
            drape = [(edge, 1), (top, 1), ((top + tie) / 2, 0.55), (tie, 0.3), (tie, 0), (edge, 0)]
            canvas.polygon([glass.at(x, y) for x, y in drape], cloth)


def _paint_shutters(canvas: Canvas, glass: Box, colour: Colour, random: Random) -> None:
    for opened, closed in ((-0.52, -0.04), (0, 0.5)), ((1.04, 1.52), (0.5, 1)):
        left, right = closed if random.random() < 0.14 else opened
        leaf = glass.part(left, 0, right, 1)
        canvas.relief(leaf, colour, 0.04)
        for slat in leaf.grown(-0.07).rows(13):
            canvas.fill(slat.below(0.03), darker(colour, 0.35))


def _paint_balcony(canvas: Canvas, door: Box, style: WindowStyle) -> None:
    rail = door.below(0).above(0.95)
    canvas.relief(door.grown(0.06, 0).below(0.14), style.trim, 0.25)
    for gap in rail.columns(max(1, round(rail.width / (0.14 if style.railing == "bars" else 0.42)))):
        if style.railing == "crosses":
            canvas.line([gap.at(0, 0), gap.at(1, 0.85), gap.at(0, 0.85), gap.at(1, 0)], _IRON, 0.02)
        elif style.railing == "waves":
            for sign in -0.45, 0.45:
                curve = [gap.at(0.5 + sign * np.sin(up * 2 * np.pi), up) for up in np.linspace(0, 1, 13)]
                canvas.line(curve, _IRON, 0.02)
        canvas.fill(gap._replace(right=gap.left + 0.025), _IRON)
    canvas.frame(rail, _IRON, 0.045)


def _paint_flowers(canvas: Canvas, trough: Box, random: Random) -> None:
    bloom = pick(random, [(214, 58, 70), (236, 150, 184), (244, 206, 80), WHITE])
    for index in range(26):
        colour, size = (bloom, 0.07) if index > 16 else (darker((84, 130, 62), random.uniform(0, 0.5)), 0.18)
        canvas.oval(Box.around(*trough.at(random.random(), random.uniform(1, 2.4)), size, size), colour)
    canvas.relief(trough, pick(random, [(160, 88, 60), BLACK, WHITE]), 0.05)


def _paint_cooler(canvas: Canvas, box: Box) -> None:
    canvas.relief(box, (212, 212, 206), 0.14)
    fan = Box.around(*box.at(0.36, 0.5), 0.38, 0.38)
    canvas.oval(fan, (84, 86, 88))
    canvas.oval(fan.grown(-0.14), (180, 180, 176))
