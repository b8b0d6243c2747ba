"""Shop names, emblems, boards and posters. The names are invented."""

import numpy as np

from garosu.synthetic.canvas import BLACK, WHITE, Box, Canvas, Colour, Lettering, is_light, mix
from garosu.synthetic.chance import Random, pick

PAINTS: list[Colour] = [
    (28, 70, 58),
    (30, 52, 92),
    (128, 34, 42),
    (36, 38, 42),
    (196, 62, 46),
    (230, 176, 52),
    (26, 116, 124),
    (238, 230, 210),
    (88, 54, 92),
    (216, 118, 52),
    (112, 146, 108),
    (92, 58, 40),
    (222, 150, 150),
    (70, 122, 176),
]

# Whole stems, since free syllables would sooner or later spell something rude.
_STEMS = (
    "Alv Ambr Berv Brov Calv Cedr Dov Drel Elm Esk Fenn Flov Gald Grev Halv Hesp Ilv Isk Jarv Jov Kelb Kov "
    "Lusk Lerr Marv Molv Nerr Nolv Olm Osk Pell Plov Quen Quil Relv Rumm Sorv Selk Tarv Tum Ulm Usk Vemb "
    "Vorr Wend Wilv Yarr Yev Zeld Zom"
)
_ENDINGS = "ane eby ick oon umo ith eska ope uni ova yne ald irm ost uve azo eld orra iq ux"
_TRADES = (
    "Bakery Books Cafe Noodles Flowers Tailor Records Optics Tea Cycles Gallery Deli Shoes Studio "
    "Barber Prints Toys Grill Cheese Lamps Hats Paper Clocks Ceramics Market Dumplings"
)


def invent_word(random: Random) -> str:
    return pick(random, _STEMS.split()) + pick(random, _ENDINGS.split())


def invent_name(random: Random) -> str:
    return f"{invent_word(random)} {pick(random, _TRADES.split())}"


def choose_lettering(random: Random) -> Lettering:
    return Lettering(
        weight=pick(random, [400, 500, 600, 700, 900]),
        slant=pick(random, [0, 0, 0, 0.25]),
        stretch=random.uniform(0.8, 1.25),
        spaced=random.random() < 0.12,
    )


def ink_for(ground: Colour, random: Random) -> Colour:
    if is_light(ground):
        return pick(random, [paint for paint in PAINTS if sum(paint) < 240])
    return pick(random, [WHITE, WHITE, (240, 208, 124)])


def paint_board(canvas: Canvas, box: Box, name: str, ground: Colour, random: Random) -> None:
    """A wide sign: the name, often beside an emblem."""
    ink, lettering = ink_for(ground, random), choose_lettering(random)
    canvas.relief(box, ground)
    if random.random() < 0.4:
        canvas.frame(box.grown(-0.07), mix(ink, ground, 0.3), 0.02)
    space = box.grown(-0.2, -box.height * random.uniform(0.17, 0.25))
    if box.width > 3.5 * box.height and random.random() < 0.65:
        side = box.height * 0.72
        emblem = Box.around(space.left + side / 2, box.at(0, 0.5)[1], side, side)
        paint_emblem(canvas, emblem, ink, ground, random)
        space = space._replace(left=emblem.right + 0.15)
    canvas.write(space, name.upper() if random.random() < 0.6 else name, ink, lettering)


def paint_emblem(canvas: Canvas, box: Box, ink: Colour, ground: Colour, random: Random) -> None:
    """A star, rosette or polygon, with a letter or a smaller one inside."""
    for scale, colour in (0.5, ink), (0.28, ground):
        points, dent = pick(random, [3, 4, 5, 7, 8, 10]), pick(random, [0.55, 0.8, 1.0])
        angles = np.arange(2 * points) * np.pi / points
        radii = scale * np.tile([1, dent], points)
        corners = zip(0.5 + radii * np.sin(angles), 0.5 + radii * np.cos(angles), strict=True)
        canvas.polygon([box.at(x, y) for x, y in corners], colour)
        if dent > 0.6 and scale == 0.5:
            canvas.write(box.part(0.28, 0.28, 0.72, 0.72), invent_word(random)[0], ground, Lettering(800))
            return


def paint_poster(canvas: Canvas, box: Box, random: Random) -> None:
    """Overlapping shapes above a word or two."""
    ground = pick(random, PAINTS)
    canvas.relief(box, ground, 0.03)
    for _ in range(random.integers(4, 9)):
        (left, right), (bottom, top) = np.sort(random.uniform([[0.06], [0.36]], 0.94, (2, 2))).tolist()
        shape, colour = box.part(left, bottom, right, top), pick(random, PAINTS)
        if random.random() < 0.5:
            canvas.oval(Box.around(*shape.at(0.5, 0.5), *[min(shape.width, shape.height)] * 2), colour)
        else:
            canvas.polygon([shape.at(0, 0), shape.at(1, 0), shape.at(random.random(), 1)], colour)
    ink, lettering = ink_for(ground, random), choose_lettering(random)
    canvas.write(box.part(0.08, 0.17, 0.92, 0.31), invent_word(random).upper(), ink, lettering)
    canvas.write(box.part(0.15, 0.06, 0.85, 0.13), invent_name(random), ink, lettering)


def paint_banner(canvas: Canvas, box: Box, random: Random) -> None:
    """A tall sign, read downwards."""
    ground, word = pick(random, PAINTS), invent_word(random).upper()
    ink = ink_for(ground, random)
    canvas.relief(box, ground)
    for letter, cell in zip(reversed(word), box.grown(-0.08, -0.15).rows(len(word)), strict=True):
        canvas.write(cell.part(0, 0.12, 1, 0.88), letter, ink, Lettering(800))


def paint_number(canvas: Canvas, box: Box, random: Random) -> None:
    canvas.relief(box, pick(random, [BLACK, PAINTS[1]]), 0.02)
    canvas.write(box.grown(-0.05), str(random.integers(1, 200)), WHITE, Lettering())
