"""Boxes and panoramas with known truth, worked out without the library's own geometry."""

import io

import numpy as np
import shapely
from PIL import Image

from garosu.captures.images import open_picture
from garosu.geo import Position
from garosu.site.solids import extrude

HERE = Position(37.52, 127.02)


def outline(west, south, east, north):
    """A rectangle given in metres from `HERE`."""
    lat, lon = HERE.degrees_at([west, east], [south, north])
    return shapely.box(lon[0], lat[0], lon[1], lat[1])


def box(building_id, west, south, east, north, height, ground_m=None):
    return extrude(building_id, outline(west, south, east, north), height, ground_m=ground_m)


def first_box_hit(boxes, rays, camera_height_m=2.5):
    """By slabs: the row of `boxes` that each ray meets first, or -1, and the distance to it."""
    nearest, distance = np.full(rays.shape[:-1], -1), np.full(rays.shape[:-1], np.inf)
    for row, (west, south, east, north, height) in enumerate(boxes):
        with np.errstate(divide="ignore"):
            low = np.array([west, south, -camera_height_m]) / rays
            high = np.array([east, north, height - camera_height_m]) / rays
        enter, leave = np.minimum(low, high).max(axis=-1), np.maximum(low, high).min(axis=-1)
        closer = (enter > 0) & (enter < leave) & (enter < distance)
        nearest[closer], distance[closer] = row, enter[closer]
    return nearest, distance


def camera_axes(heading_deg, pitch_deg=0, roll_deg=0):
    """Right, forward and up, as the words of `Pose` describe them."""
    heading, pitch, roll = np.radians([heading_deg, pitch_deg, roll_deg])
    forward = np.array([np.sin(heading) * np.cos(pitch), np.cos(heading) * np.cos(pitch), np.sin(pitch)])
    level_right = np.array([np.cos(heading), -np.sin(heading), 0])
    right = level_right * np.cos(roll) - np.cross(level_right, forward) * np.sin(roll)
    return right, forward, np.cross(right, forward)


def view_rays(yaw_deg, pitch_deg, size=640):
    right, forward, up = camera_axes(yaw_deg, pitch_deg)
    across = ((np.arange(size) + 0.5) / size * 2 - 1) * np.tan(np.radians(30))
    rays = forward + across[None, :, None] * right - across[:, None, None] * up
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def sphere_rays(width, heading_deg=0, pitch_deg=0, roll_deg=0):
    right, forward, up = camera_axes(heading_deg, pitch_deg, roll_deg)
    lon = ((np.arange(width) + 0.5) / width * 2 - 1)[None, :, None] * np.pi
    lat = (0.5 - (np.arange(width // 2) + 0.5) / (width // 2))[:, None, None] * np.pi
    return np.cos(lat) * (np.sin(lon) * right + np.cos(lon) * forward) + np.sin(lat) * up


def picture_of(pixels, **gpano):
    """A lossless file, with GPano tags if any are given."""
    tags = " ".join(f'GPano:{name}="{value}"' for name, value in gpano.items())
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {tags}/>'
        "</rdf:RDF></x:xmpmeta>"
    )
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", lossless=True, method=0, xmp=xmp.encode() if gpano else b"")
    return open_picture(file.getvalue(), "planted.webp")


def partial_picture_of(sphere, left, top, width, height):
    return picture_of(
        sphere[top : top + height, left : left + width],
        ProjectionType="equirectangular",
        FullPanoWidthPixels=sphere.shape[1],
        FullPanoHeightPixels=sphere.shape[0],
        CroppedAreaLeftPixels=left,
        CroppedAreaTopPixels=top,
        CroppedAreaImageWidthPixels=width,
        CroppedAreaImageHeightPixels=height,
    )
