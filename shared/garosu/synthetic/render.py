"""Pictures of faces, by any camera."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from garosu.arrays import F32, I32, U8
from garosu.captures.sphere import Camera, rotate, world_from_camera
from garosu.site.scene import label_image
from garosu.synthetic.faces import FaceCaster, Faces, Texture
from garosu.synthetic.light import Light
from garosu.synthetic.shading import SHADOW_FOCUS_M, UNTEXTURED, Atlas, Lighting, Surfaces, shade

# Finer cells break fewer thin lines into dashes, but only small pictures can afford them.
_SMALL_PICTURE_PIXELS = 2_000_000
# Working in bands keeps memory small, however large the picture.
_BAND_ROWS = 128
_FINE_PIXELS_PER_M, _COARSE_PIXELS_PER_M = 64, 24
_FEWEST_TEXTURED_PIXELS = 48
_SUN_DISTANCE_M = 300.0


@dataclass(frozen=True, slots=True)
class Shot:
    """A camera in the layout's frame, with headings clockwise from its y axis."""

    camera: Camera
    eye: tuple[float, float, float]
    heading_deg: float
    pitch_deg: float
    roll_deg: float
    light: Light
    traffic_seed: int

    @property
    def rotation(self) -> F32:
        return world_from_camera(self.heading_deg, self.pitch_deg, self.roll_deg)


def render(faces: Faces, shot: Shot) -> U8:
    """(H, W, 3) RGB."""
    camera, rotation = shot.camera, shot.rotation
    corners = faces.corners - np.array(shot.eye, np.float32)
    caster = FaceCaster(corners)
    cell = 2 if camera.width * camera.height <= _SMALL_PICTURE_PIXELS else 4
    bands = [slice(top, min(top + _BAND_ROWS, camera.height)) for top in range(0, camera.height, _BAND_ROWS)]

    def hits_in(band: slice) -> I32:
        def hit_at(x: F32, y: F32) -> I32:
            return caster.cast(rotate(camera.rays(x, y + band.start), rotation))[0]

        return label_image(hit_at, camera.width, band.stop - band.start, cell)

    hits = np.concatenate([hits_in(band) for band in bands])
    surfaces, atlas = _dress(faces, corners, hits, shot)
    lighting = _lighting(caster, shot)
    rgb = np.empty((camera.height, camera.width, 3), np.uint8)
    x, y = np.arange(camera.width, dtype=np.float32), np.arange(camera.height, dtype=np.float32)
    for band in bands:
        rays = rotate(camera.rays(x, y[band, None]), rotation).reshape(-1, 3)
        pixels = rgb[band].reshape(-1, 3)
        shade(rays, hits[band].ravel(), surfaces, atlas, lighting, 1 / camera.pixels_per_radian, pixels)
    _soften_edges(rgb, hits)
    return rgb


def _dress(faces: Faces, corners: F32, hits: I32, shot: Shot) -> tuple[Surfaces, Atlas]:
    """Paints only the textures in sight, and only as finely as they are seen."""
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    offsets_m = np.sum(normals * corners[:, 0], axis=1, keepdims=True)
    planes = np.hstack([normals * np.where(offsets_m > 0, -1, 1), np.abs(offsets_m)], dtype=np.float32)

    uv_from_point = np.zeros((len(corners), 2, 4), np.float32)
    textures = np.full(len(corners), UNTEXTURED, np.int32)
    pixel_counts = np.bincount(hits[::2, ::2].ravel() + 1, minlength=len(corners) + 1)[1:] * 4
    wanted: dict[tuple[Texture, int], int] = {}
    for face in np.flatnonzero(faces.textures.astype(bool) & (pixel_counts >= _FEWEST_TEXTURED_PIXELS)):
        texture, quad = faces.textures[face], corners[face]
        distance_m = np.linalg.norm(np.clip(0, quad.min(axis=0), quad.max(axis=0)))
        is_near = shot.camera.pixels_per_radian > 1.2 * _COARSE_PIXELS_PER_M * distance_m
        key = texture, _FINE_PIXELS_PER_M if is_near else _COARSE_PIXELS_PER_M
        textures[face] = wanted.setdefault(key, len(wanted) + 1)
        edges = quad[[1, 0]] - quad[[0, 3]]
        axes = edges / np.linalg.norm(edges, axis=1, keepdims=True) / np.array(texture.size_m)[:, None]
        uv_from_point[face] = np.column_stack([axes, -axes @ quad[3]])
    atlas = Atlas.join([_sky(shot.light), *(_painted(*key) for key in wanted)])
    return Surfaces(planes, uv_from_point, faces.colours, textures), atlas


# Enough for all that two neighbouring panoramas see: about 200 MB.
@lru_cache(maxsize=192)
def _painted(texture: Texture, pixels_per_m: int) -> Atlas:
    return Atlas.of(texture.paint(pixels_per_m))


@lru_cache(maxsize=4)
def _sky(light: Light) -> Atlas:
    return Atlas.of(light.paint_sky())


def _lighting(caster: FaceCaster, shot: Shot) -> Lighting:
    weather = shot.light.weather
    world_from_sun = world_from_camera(shot.light.sun_heading_deg, shot.light.sun_elevation_deg)
    size = int(np.clip(shot.camera.pixels_per_radian * 1.2, 256, 768)) if any(weather.sun) else 2
    warped = (np.arange(size, dtype=np.float32) + 0.5) / size * 2 - 1
    offsets_m = SHADOW_FOCUS_M * warped / (1 - np.abs(warped))
    starts = np.stack(
        np.broadcast_arrays(offsets_m, _SUN_DISTANCE_M, offsets_m[:, None]), -1, dtype=np.float32
    )
    _, distances_m = caster.cast(
        np.broadcast_to(-world_from_sun[:, 1], starts.shape), rotate(starts, world_from_sun)
    )
    shadow_map = np.nan_to_num(_SUN_DISTANCE_M - distances_m, nan=-1e6)
    sun, ambient, haze = np.array([weather.sun, weather.ambient, weather.horizon], np.float32)
    return Lighting(
        sun, ambient, haze, np.ascontiguousarray(world_from_sun.T), shadow_map, float(shot.eye[2])
    )


def _soften_edges(rgb: U8, hits: I32) -> None:
    """Textures are filtered already, but outlines have one ray a pixel."""
    on_edge = np.zeros(hits.shape, np.bool_)
    across, down = hits[:, 1:] != hits[:, :-1], hits[1:] != hits[:-1]
    on_edge[:, 1:] |= across
    on_edge[:, :-1] |= across
    on_edge[1:] |= down
    on_edge[:-1] |= down
    cv2.copyTo(cv2.GaussianBlur(rgb, (3, 3), 0.7), on_edge.view(np.uint8), rgb)
