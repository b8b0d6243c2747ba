"""Painting in metres, with the origin at the bottom left."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from garosu.arrays import F32, I32, U8

Colour = tuple[float, float, float]
"""Red, green and blue, from 0 to 255."""

WHITE: Colour = (244, 241, 233)
BLACK: Colour = (30, 31, 34)

_SUBPIXEL_BITS = 4
_LETTER_PX = 56


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (a + (b - a) * share for a, b in zip(colour, other, strict=True))
    return red, green, blue


def darker(colour: Colour, share: float) -> Colour:
    return mix(colour, (0, 0, 0), share)


def is_light(colour: Colour) -> bool:
    return 0.3 * colour[0] + 0.6 * colour[1] + 0.1 * colour[2] > 140


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def at(self, across: float, up: float) -> tuple[float, float]:
        """The point at these fractions of the width and height."""
        return self.left + across * self.width, self.bottom + up * self.height

    def part(self, left: float, bottom: float, right: float, top: float) -> "Box":
        return Box(*self.at(left, bottom), *self.at(right, top))

    def grown(self, sides: float, ends: float | None = None) -> "Box":
        ends = sides if ends is None else ends
        return Box(self.left - sides, self.bottom - ends, self.right + sides, self.top + ends)

    def above(self, height: float) -> "Box":
        return Box(self.left, self.top, self.right, self.top + height)

    def below(self, height: float) -> "Box":
        return Box(self.left, self.bottom - height, self.right, self.bottom)

    def columns(self, count: int) -> list["Box"]:
        return [self.part(i / count, 0, (i + 1) / count, 1) for i in range(count)]

    def rows(self, count: int) -> list["Box"]:
        """From the bottom up."""
        return [self.part(0, i / count, 1, (i + 1) / count) for i in range(count)]


class Lettering(NamedTuple):
    weight: int = 600
    slant: float = 0.0
    stretch: float = 1.0
    spaced: bool = False


class Canvas:
    def __init__(self, width_m: float, height_m: float, pixels_per_m: float) -> None:
        self.box = Box(0, 0, width_m, height_m)
        self.pixels_per_m = pixels_per_m
        shape = max(1, round(height_m * pixels_per_m)), max(1, round(width_m * pixels_per_m))
        self.rgb = np.zeros((*shape, 3), np.uint8)
        self.gloss = np.zeros(shape, np.uint8)
        """How much of the sky each pixel mirrors."""

    def window(self, box: Box) -> tuple[slice, slice]:
        """The rows and columns of a box: at least one of each, so that thin bars survive."""
        left, right = (round(x * self.pixels_per_m) for x in (box.left, box.right))
        top, bottom = (round((self.box.top - y) * self.pixels_per_m) for y in (box.top, box.bottom))
        return slice(max(top, 0), max(bottom, top + 1, 0)), slice(max(left, 0), max(right, left + 1, 0))

    def fill(self, box: Box, colour: Colour, gloss: int = 0) -> None:
        rows, columns = self.window(box)
        cv2.rectangle(self.rgb, (columns.start, rows.start), (columns.stop - 1, rows.stop - 1), colour, -1)
        self.gloss[rows, columns] = gloss

    def glaze(self, box: Box, gloss: int) -> None:
        self.gloss[self.window(box)] = gloss

    def shade(self, box: Box, at_top: float, at_bottom: float) -> None:
        """Multiplies by a factor that runs from the top of the box to its bottom."""
        pixels = self.rgb[self.window(box)]
        factors = np.linspace(at_top, at_bottom, len(pixels), dtype=np.float32)[:, None, None]
        pixels[:] = np.minimum(pixels * factors, 255)

    def multiply(self, box: Box, factors: F32) -> None:
        """By one factor for each pixel of the box."""
        if (pixels := self.rgb[self.window(box)]).size:
            pixels[:] = cv2.multiply(pixels, cv2.merge([factors] * 3), dtype=cv2.CV_8U)

    def relief(self, box: Box, colour: Colour, depth_m: float = 0.1) -> None:
        """Something that stands out from the wall: lit along its top, and with a shadow beneath."""
        self.shade(box.below(depth_m * 1.6), 0.55, 1)
        self.fill(box.grown(0.015), darker(colour, 0.3))
        self.fill(box, colour)
        self.fill(box.above(0), mix(colour, WHITE, 0.45))

    def frame(self, box: Box, colour: Colour, bar_m: float, panes: tuple[int, int] = (1, 1)) -> None:
        for x in np.linspace(box.left, box.right, panes[0] + 1).tolist():
            self.fill(Box(x, box.bottom, x, box.top).grown(bar_m / 2), colour)
        for y in np.linspace(box.bottom, box.top, panes[1] + 1).tolist():
            self.fill(Box(box.left, y, box.right, y).grown(bar_m / 2), colour)

    def polygon(self, points: Sequence[tuple[float, float]], colour: Colour) -> None:
        cv2.fillPoly(self.rgb, [self._fixed_point(points)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def line(self, points: Sequence[tuple[float, float]], colour: Colour, width_m: float) -> None:
        thickness = max(1, round(width_m * self.pixels_per_m))
        path = [self._fixed_point(points)]
        cv2.polylines(self.rgb, path, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def oval(self, box: Box, colour: Colour, turns: float = 1.0) -> None:
        """Half a turn gives the upper half."""
        angles = np.linspace(0, 2 * np.pi * turns, 25)
        x, y = (
            box.left + box.width * (1 + np.cos(angles)) / 2,
            box.bottom + box.height * (1 + np.sin(angles)) / 2,
        )
        self.polygon(list(zip(x.tolist(), y.tolist(), strict=True)), colour)

    def write(self, box: Box, text: str, colour: Colour, lettering: Lettering) -> None:
        """Centred, and as large as fits."""
        ink = _ink(" ".join(text) if lettering.spaced else text, lettering)
        aspect = ink.shape[1] / ink.shape[0] * lettering.stretch
        height_m = min(box.height, 1.25 * box.width / aspect)
        place = Box.around(*box.at(0.5, 0.5), min(height_m * aspect, box.width), height_m)
        if (pixels := self.rgb[self.window(place)]).size:
            cover = cv2.resize(ink, pixels.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] / 255
            pixels[:] = pixels * (1 - cover) + cover * colour

    def paste(self, box: Box, rgb: U8) -> None:
        if (pixels := self.rgb[self.window(box)]).size:
            pixels[:] = cv2.resize(rgb, pixels.shape[1::-1], interpolation=cv2.INTER_AREA)

    def _fixed_point(self, points: Sequence[tuple[float, float]]) -> I32:
        pixels = (np.array(points) - (0, self.box.top)) * (self.pixels_per_m, -self.pixels_per_m) - 0.5
        return np.rint(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)


def _ink(text: str, lettering: Lettering) -> U8:
    """The text's coverage, cropped tight."""
    page = np.zeros((2 * _LETTER_PX, (len(text) + 2) * _LETTER_PX), np.uint8)
    start = _LETTER_PX, _LETTER_PX * 4 // 3
    cv2.putText(page, text, start, (255,), cv2.FontFace("sans"), _LETTER_PX, lettering.weight)
    if lettering.slant:
        shear = np.array([[1, -lettering.slant, lettering.slant * _LETTER_PX], [0, 1, 0]])
        page = np.asarray(cv2.warpAffine(page, shear, page.shape[::-1]), np.uint8)
    left, top, width, height = cv2.boundingRect(page)
    return page[top : top + height, left : left + width]
