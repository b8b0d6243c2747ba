"""A planted street. North of the camera stands `front`, which hides `behind`; `opposite` is to the south."""

from datetime import UTC, datetime
from functools import cache

import cv2
import numpy as np
from planted import HERE, outline, sphere_rays

from garosu import Capture
from garosu.site.site_file import SiteFile
from garosu.site.solids import extrude
from garosu.synthetic.facades import draw_facade

WIDTH_M, HEIGHT_M = 12, 15
WALLS_NORTH_M = {"front": 12, "behind": 18, "opposite": -12}
FRONT, BEHIND, OPPOSITE = range(3)
"""The seeds of their facades."""
LAST_YEAR = datetime(2020, 5, 1, tzinfo=UTC)


def footprint(name, east_m=0):
    wall_m = WALLS_NORTH_M[name]
    south, north = sorted((wall_m, wall_m + 4 * np.sign(wall_m)))
    return outline(east_m - WIDTH_M / 2, south, east_m + WIDTH_M / 2, north)


def building(wall, /, id=None, east_m=0, height_m=HEIGHT_M, **attributes):
    return extrude(id or wall, footprint(wall, east_m), height_m, attributes=attributes)


def site(*buildings, name="street"):
    """Each is a building, or the name of one of the three. With none, all three."""
    listed = [building(item) if isinstance(item, str) else item for item in buildings or WALLS_NORTH_M]
    return SiteFile(name, listed, "EPSG:4326", 0, 0, 0, [])


@cache
def panorama_file(*standing):
    """A JPEG whose centre looks north."""
    east, north, up = np.moveaxis(sphere_rays(2048).astype(np.float32), -1, 0)
    rgb = np.full((*east.shape, 3), (170, 190, 215), np.uint8)
    for name in standing:
        wall_m, facade = WALLS_NORTH_M[name], draw_facade(list(WALLS_NORTH_M).index(name), pixels_per_m=48)
        distance_m = np.where(north * wall_m > 0, wall_m / north, 1e4)
        x = (0.5 + (1 if wall_m > 0 else -1) * distance_m * east / WIDTH_M) * facade.shape[1]
        y = (1 - (2.5 + distance_m * up) / HEIGHT_M) * facade.shape[0]
        cv2.remap(cv2.GaussianBlur(facade, (0, 0), 0.8), x, y, cv2.INTER_LINEAR, rgb, cv2.BORDER_TRANSPARENT)
    return cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()


def panorama(id="p", standing=("front", "opposite"), east_m=0, **fields):
    defaults = {"position": HERE.moved(east_m, 0), "heading_deg": 0.0, "captured_at": LAST_YEAR}
    return Capture(panorama_file(*standing), id=id, **defaults | fields)
