"""A planted terrace of three houses north of a street, and pictures of it from anywhere."""

import io
from functools import cache

import cv2
import numpy as np
import shapely
from PIL import ExifTags, Image
from planted import camera_axes, sphere_rays

from garosu import Capture
from garosu.site.site_file import SiteFile
from garosu.site.solids import extrude
from garosu.synthetic.facades import draw_facade

WIDTH_M = 11
HOUSES = {"west": (-16.5, 11.0, 12), "middle": (-5.5, 11.0, 15), "east": (5.5, 12.0, 10)}
"""The west end of each front, how far north it is, and its height."""
SEEDS = {"west": 20, "middle": 21, "east": 22}
EYE, HEADING_DEG, PITCH_DEG, FOCAL_MM = (-4.0, -3.0, 1.6), 15, 14, 26
SIZE = 640, 480


def site(origin, prefix=""):
    houses = []
    for name, (west, north, height) in HOUSES.items():
        lat, lon = origin.degrees_at([west, west + WIDTH_M], [north, north + 0.2])
        footprint = shapely.box(lon[0], lat[0], lon[1], lat[1])
        houses.append(extrude(prefix + name, footprint, height, attributes={"name": f"The {name} house"}))
    return SiteFile(f"{prefix}terrace", houses, "EPSG:4326", 0, 0, 0, [])


@cache
def _facade(seed):
    return cv2.GaussianBlur(draw_facade(seed, pixels_per_m=40), (0, 0), 0.7)


def _render(rays, eye, seeds):
    """RGB, and each house's mask."""
    east, north, up = np.moveaxis(rays.astype(np.float32), -1, 0)
    rgb, masks = np.full((*east.shape, 3), (170, 190, 215), np.uint8), {}
    for name, (west_m, north_m, height_m) in reversed(HOUSES.items()):
        distance_m = (north_m - eye[1]) / np.maximum(north, 1e-3)
        x, y = (eye[0] + distance_m * east - west_m) / WIDTH_M, 1 - (eye[2] + distance_m * up) / height_m
        facade, masks[name] = _facade(seeds[name]), (x >= 0) & (x < 1) & (y >= 0) & (y < 1)
        cv2.remap(
            facade, x * facade.shape[1], y * facade.shape[0], cv2.INTER_LINEAR, rgb, cv2.BORDER_TRANSPARENT
        )
    masks["east"] &= ~masks["middle"]
    return rgb, masks


def _jpeg(rgb, focal_mm=None):
    exif, file = Image.Exif(), io.BytesIO()
    if focal_mm:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: focal_mm}
    Image.fromarray(rgb).save(file, "JPEG", quality=90, exif=exif)
    return file.getvalue()


@cache
def _sphere_rays():
    return sphere_rays(2048)


def panorama(origin, east_m=0, north_m=0, id="terrace", **seeds):
    rgb, _ = _render(_sphere_rays(), (east_m, north_m, 2.5), SEEDS | seeds)
    return Capture(_jpeg(rgb), id=id, position=origin.moved(east_m, north_m), heading_deg=0.0)


def photo(eye=EYE, heading_deg=HEADING_DEG, pitch_deg=PITCH_DEG, focal_mm=FOCAL_MM, tagged=False):
    """A JPEG, and each house's mask in it."""
    right, forward, up = camera_axes(heading_deg, pitch_deg, 2)
    x, y = (
        (np.arange(side) - (side - 1) / 2) * np.hypot(36, 24) / np.hypot(*SIZE) / focal_mm for side in SIZE
    )
    rgb, masks = _render(forward + x[None, :, None] * right - y[:, None, None] * up, eye, SEEDS)
    return _jpeg(rgb, focal_mm if tagged else None), masks


def overlap(outline, mask):
    """Intersection over union."""
    drawn = (
        cv2.fillPoly(
            np.zeros(mask.shape, np.uint8), [np.rint(outline * mask.shape[::-1]).astype(np.int32)], 1
        )
        > 0
    )
    return (drawn & mask).sum() / (drawn | mask).sum()
