from dataclasses import dataclass, replace

import numpy as np
import pytest

from garosu.captures.sphere import Pinhole
from garosu.synthetic.canvas import Box, Canvas
from garosu.synthetic.faces import cuboid, faces, join, level, upright
from garosu.synthetic.light import OVERCAST, SUNNY, Light
from garosu.synthetic.render import Shot, render

SHOT = Shot(Pinhole(200, 200, 90), (0, 0, 2), 0, 0, 0, Light(OVERCAST, 0, 45, 0), 0)


@dataclass(frozen=True)
class Flag:
    """Red at the top left, green at the top right, and fine black and white stripes below."""

    size_m = (4, 4)

    def paint(self, pixels_per_m):
        canvas = Canvas(*self.size_m, pixels_per_m)
        canvas.rgb[:, ::2] = 200
        canvas.fill(Box(0, 2, 2, 4), (200, 0, 0))
        canvas.fill(Box(2, 2, 4, 4), (0, 200, 0))
        return canvas


def flag_at(distance_m):
    return faces(upright((-2, distance_m), (2, distance_m), 0, 4), (0, 0, 0), texture=Flag())


def test_a_texture_lands_upright_where_perspective_puts_it():
    image = render(flag_at(4), SHOT).astype(int)
    red, green = (np.argwhere(image[..., c] - image[..., 1 - c] > 90) for c in (0, 1))
    assert [*red.min(axis=0), *red.max(axis=0)] == pytest.approx([50, 50, 99, 99], abs=1)
    assert [*green.min(axis=0), *green.max(axis=0)] == pytest.approx([50, 100, 99, 149], abs=1)


def test_stripes_finer_than_a_pixel_come_out_grey():
    stripes = render(flag_at(9), SHOT)[103:118, 82:118, 1]
    assert 70 < stripes.mean() < 110
    assert stripes.std() < 4


def test_a_shadow_falls_away_from_the_sun_and_is_as_long_as_its_height_at_45_degrees():
    ground = faces(level(Box(-50, -50, 50, 50), 0), (150, 150, 150))
    wall = cuboid(Box(-0.05, -20, 0.05, 20), 0, 4, (150, 150, 150))
    from_above = replace(SHOT, eye=(0, 0, 10), pitch_deg=-90, light=Light(SUNNY, 90, 45, 0))
    row = render(join([ground, wall]), from_above)[100, :, 0]
    shaded = np.flatnonzero(row[:97] < 0.85 * row[150])
    assert (shaded.min(), len(shaded)) == pytest.approx((60, 37), abs=5)
    assert row[105:].min() > 0.95 * row[150]
