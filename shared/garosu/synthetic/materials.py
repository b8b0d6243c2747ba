"""What walls and streets are made of, and how they weather."""

from dataclasses import dataclass

import numpy as np

from garosu.arrays import F32, I64
from garosu.synthetic.canvas import Box, Canvas, Colour
from garosu.synthetic.chance import Random, noise, pick, stream

_TILE_M = 7.2


@dataclass(frozen=True, slots=True)
class Material:
    """Bricks, slabs, boards, or a plain surface. As a texture it is a square that repeats."""

    colour: Colour
    unit_m: tuple[float, float] | None = None
    """The width and height of one brick or slab."""
    joint: float = 0.75
    """The brightness of the joints, as a factor."""
    variation: float = 0.05
    staggered: bool = True
    grain: float = 0.015

    @property
    def size_m(self) -> tuple[float, float]:
        return _TILE_M, _TILE_M

    def paint(self, pixels_per_m: float) -> Canvas:
        canvas = Canvas(*self.size_m, pixels_per_m)
        random = stream("material")
        self.cover(canvas, canvas.box, random)
        stains = noise(random, *canvas.gloss.shape, cells=(4, 4), octaves=5)
        # Fading to nothing at the edges hides the joins between repeats.
        fade = np.sqrt(np.hanning(len(stains)), dtype=np.float32)
        canvas.multiply(canvas.box, 1 + 0.025 * stains * fade * fade[:, None])
        return canvas

    def cover(self, canvas: Canvas, box: Box, random: Random) -> None:
        canvas.fill(box, self.colour)
        height, width = canvas.gloss[canvas.window(box)].shape
        # Grain draws as many numbers as there are pixels, so it must not share a stream with the design.
        factors = 1 + self.grain * stream("grain").standard_normal((height, width), np.float32)
        if self.unit_m:
            factors *= self._units(self.unit_m, box, width, height, random)
        canvas.multiply(box, factors)

    def _units(self, unit_m: tuple[float, float], box: Box, width: int, height: int, random: Random) -> F32:
        across, down = box.width / unit_m[0], box.height / unit_m[1]
        tones = 1 + self.variation * random.standard_normal((int(down) + 2, int(across) + 2), np.float32)
        row, bed = _courses(down, height, unit_m[1])
        factors = np.empty((height, width), np.float32)
        for parity in (0, 1):
            column, head = _courses(across, width, unit_m[0], shift=parity * self.staggered / 2)
            rows = row % 2 == parity
            faces = tones[:, column][row[rows]]
            factors[rows] = faces + (self.joint - faces) * np.maximum(bed[rows, None], head)
        return factors


def _courses(units: float, pixels: int, unit_m: float, shift: float = 0.0) -> tuple[I64, F32]:
    """For each pixel along one axis: its unit, and how much of it a joint covers."""
    edges = np.linspace(0, units, pixels + 1) + shift
    joint = min(0.016 / unit_m, 0.2)
    covered = np.floor(edges) * joint + np.minimum(edges % 1, joint)
    return edges[:-1].astype(int), (np.diff(covered) / np.diff(edges)).astype(np.float32)


ASPHALT = Material((120, 118, 118), grain=0.05)
PAVING = Material((204, 190, 172), (0.6, 0.4), joint=0.68, variation=0.045, grain=0.025)

_BRICKS = [(158, 82, 62), (176, 104, 74), (126, 70, 58), (196, 158, 112), (92, 84, 84), (214, 200, 178)]
_STONES = [(218, 204, 176), (196, 190, 180), (226, 214, 196), (190, 166, 134), (160, 162, 164)]
_PLASTERS = [
    (236, 226, 204),
    (232, 198, 132),
    (222, 164, 134),
    (172, 194, 176),
    (168, 190, 206),
    (238, 236, 230),
    (200, 124, 96),
    (226, 190, 180),
]
_CLADDINGS = [(72, 78, 86), (168, 124, 84), (206, 208, 208), (74, 104, 108), (132, 92, 66)]


def choose_wall(random: Random) -> Material:
    def shade_of(colours: list[tuple[int, int, int]]) -> Colour:
        red, green, blue = (np.array(pick(random, colours)) + random.normal(0, 2, 3)).tolist()
        return red, green, blue

    brick = Material(shade_of(_BRICKS), (0.3, 0.1), joint=pick(random, [0.65, 1.35]), variation=0.085)
    stone = Material(
        shade_of(_STONES), (pick(random, [0.72, 0.9, 1.2]), pick(random, [0.36, 0.45])), 0.66, 0.035
    )
    plaster = Material(shade_of(_PLASTERS))
    unit_m = pick(random, [(0.18, 3.6), (1.2, 0.9), (3.6, 0.2)])
    cladding = Material(shade_of(_CLADDINGS), unit_m, joint=0.55, staggered=False)
    return pick(random, [brick, brick, brick, stone, stone, plaster, plaster, plaster, cladding])


def weather(canvas: Canvas, random: Random) -> None:
    """Blotches, streaks of rain, and grime near the ground."""
    height, width = canvas.gloss.shape
    width_m, height_m = canvas.box.width, canvas.box.height
    blotches = noise(random, width, height, (width_m / 3, height_m / 3), octaves=5)
    streaks = noise(random, width, height, (width_m * 1.5, height_m / 5), octaves=3)
    dirt = 0.02 * blotches + 0.035 * np.maximum(streaks + 0.6 * blotches - 0.7, 0)
    canvas.multiply(canvas.box, 1 - np.float32(random.uniform(0.6, 1.5)) * dirt)
    canvas.shade(Box(0, 0, width_m, 0.6), 1, 0.72)
