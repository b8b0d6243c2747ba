"""Perspective views of a panorama, with a mask for each building (sections II and III.1 of the paper)."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from garosu.arrays import F32, I32, U8, Bools
from garosu.captures.capture import Pose
from garosu.captures.decoded import DecodedOnce
from garosu.captures.images import Picture
from garosu.captures.sphere import (
    Camera,
    Crop,
    Equirectangular,
    Pinhole,
    resample,
    rotate,
    world_from_camera,
)
from garosu.captures.view_options import ViewOptions as ViewOptions
from garosu.site.building import RAY_REACH_M, Building
from garosu.site.scene import MISS, Scene, label_image

# Under a degree of a view: only a building narrower than that can slip between the first rays.
_CELL = 8
# Bilinear sampling skips no detail worth having until the source is this much finer than the view.
_MAX_OVERSAMPLING = 1.2
_MAX_OVERVIEW_OVERSAMPLING = 1.5
# No vehicle or mast is this far from its street, but a height in another datum is.
_PLAUSIBLE_HEIGHTS_M = (-5.0, 20.0)


@dataclass(frozen=True, slots=True, eq=False)
class View:
    index: int
    """Among all views, kept or not: pitch by pitch, and by yaw within a pitch."""
    yaw_deg: float
    pitch_deg: float
    gray: U8
    """(size, size)"""
    rgb: U8 | None
    """(size / 2, size / 2, 3), if colour was asked for."""
    masks: dict[str, Bools]
    """(size, size) for each building over tau, by id."""
    depth_m: Callable[[F32], F32] = field(repr=False)
    """From (N, 2) pixels, x then y, to the distance along their rays. NaN where there is no building."""


@dataclass(frozen=True, slots=True, eq=False)
class Cut:
    views: list[View]
    seen: frozenset[str]
    """Every building that a ray hit, nameless ones too: a change to any of them changes this cut."""
    note: str | None
    """Why no view was kept."""
    sight: str
    """See `sight_of`."""


class PlacedPanorama:
    """A panorama among buildings. It can be looked at by any camera, turned from level and north."""

    def __init__(
        self,
        picture: Picture,
        pose: Pose,
        buildings: Sequence[Building],
        nameless: Collection[str] = (),
        reach_m: float = RAY_REACH_M,
    ) -> None:
        self.scene = Scene(pose, buildings, reach_m)
        self.nameless = frozenset(nameless)
        """Ids of the buildings that hide others, but have no mask."""
        self._picture = DecodedOnce.of(picture)
        self._crop = Crop(*picture.metadata.crop or ())
        self._image_from_world = world_from_camera(pose.heading_deg, pose.pitch_deg, pose.roll_deg).T

    def gray(self, camera: Camera, yaw_deg: float, pitch_deg: float) -> U8:
        return self._look(camera, yaw_deg, pitch_deg, colour=False)

    def rgb(self, camera: Camera, yaw_deg: float, pitch_deg: float) -> U8:
        return self._look(camera, yaw_deg, pitch_deg, colour=True)

    def overview(self, camera: Equirectangular, colour: bool) -> tuple[U8, Bools]:
        """Grey, level and facing north, with where it has pixels. From the decode that views are cut from."""
        pixels = self._picture.pixels(self._side_for(ViewOptions().camera), colour)
        gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if colour else pixels
        # Halving is the quick way to shrink without aliasing.
        while (
            gray.shape[1] / self._crop.width > _MAX_OVERVIEW_OVERSAMPLING * camera.width
            and min(gray.shape) > 1
        ):
            gray = cv2.resize(gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        seen = resample(gray, self._crop, camera, self._image_from_world)
        if self._crop == Crop():
            return seen, np.ones(seen.shape, bool)
        return seen, resample(np.full_like(gray, 255), self._crop, camera, self._image_from_world) == 255

    def masks(self, camera: Camera, yaw_deg: float, pitch_deg: float) -> dict[str, Bools]:
        """One for every named building in view, however small."""
        labels = self.labels(camera, yaw_deg, pitch_deg)
        ids = {label: self.scene.buildings[label].id for label in np.unique(labels) if label != MISS}
        return {id_: labels == label for label, id_ in ids.items() if id_ not in self.nameless}

    def labels(self, camera: Camera, yaw_deg: float, pitch_deg: float) -> I32:
        """Each pixel's index in `scene.buildings`, or `MISS`."""
        rotation = world_from_camera(yaw_deg, pitch_deg)
        return label_image(
            lambda x, y: self._cast(rotate(camera.rays(x, y), rotation))[0],
            camera.width,
            camera.height,
            _CELL,
        )

    def depth_m(self, camera: Camera, yaw_deg: float, pitch_deg: float, xy: F32) -> F32:
        return self._cast(rotate(camera.rays(xy[:, 0], xy[:, 1]), world_from_camera(yaw_deg, pitch_deg)))[1]

    def _cast(self, rays: F32) -> tuple[I32, F32]:
        """As the scene does, but blind where a partial sphere has no pixels."""
        labels, distances_m = self.scene.cast(rays)
        if self._crop != Crop():
            outside = ~self._crop.contains(rotate(rays, self._image_from_world))
            labels[outside], distances_m[outside] = MISS, np.nan
        return labels, distances_m

    def _look(self, camera: Camera, yaw_deg: float, pitch_deg: float, colour: bool) -> U8:
        pixels = self._picture.pixels(self._side_for(camera), colour)
        image_from_camera = self._image_from_world @ world_from_camera(yaw_deg, pitch_deg)
        return resample(pixels, self._crop, camera, image_from_camera)

    def _side_for(self, camera: Camera) -> int:
        """The longest side to decode: a half, quarter or eighth if one suits, which JPEG gives cheaply."""
        own = Equirectangular(*self._picture.size, self._crop)
        side = max(self._picture.size)
        needed = side * camera.pixels_per_radian / own.pixels_per_radian
        while side / 2 >= needed and side > 1:
            side = -(-side // 2)
        return min(side, max(1, round(needed * _MAX_OVERSAMPLING)))


def cut_views(
    picture: Picture,
    pose: Pose,
    buildings: Sequence[Building],
    nameless: Collection[str] = (),
    options: ViewOptions = ViewOptions(),
    colour: bool = False,
    veto: str | None = None,
) -> Cut:
    """The views that some named building fills enough of. Only those are decoded and resampled.

    A `veto` is a reason to keep none. It is the note, unless the rays find a more basic fault.
    """
    panorama = PlacedPanorama(picture, pose, buildings, nameless, options.reach_m)
    if enclosing := panorama.scene.enclosing_building():
        why = f"its position is inside building {enclosing.id}; correct it with `garosu pose`"
        seen = frozenset([enclosing.id])
        return Cut([], seen, why, _digest(panorama, seen))

    camera = options.camera
    layer = _IdLayer(panorama, camera, options.pitches_deg)
    views = []
    for index, (pitch_deg, yaw_deg) in enumerate([] if veto else options.directions_deg):
        if masks := layer.masks_over(options.tau, yaw_deg, pitch_deg):
            if colour:
                gray, rgb = _gray_and_half(panorama.rgb(camera, yaw_deg, pitch_deg))
            else:
                gray, rgb = panorama.gray(camera, yaw_deg, pitch_deg), None
            depth_m = partial(panorama.depth_m, camera, yaw_deg, pitch_deg)
            views.append(View(index, yaw_deg, pitch_deg, gray, rgb, masks, depth_m))
    note = None if views else _why_nothing(panorama, layer.seen, options, veto)
    return Cut(views, layer.seen, note, _digest(panorama, layer.seen))


def sight_of(picture: Picture, pose: Pose, buildings: Sequence[Building], nameless: Collection[str]) -> str:
    """A digest of all that the masks depend on, at the cost of the rays alone."""
    return cut_views(picture, pose, buildings, nameless, veto="only its sight is wanted").sight


def view_in_colour(picture: Picture, pose: Pose, index: int) -> U8:
    options = ViewOptions()
    pitch_deg, yaw_deg = options.directions_deg[index]
    return PlacedPanorama(picture, pose, []).rgb(options.camera, yaw_deg, pitch_deg)


def _digest(panorama: PlacedPanorama, seen: frozenset[str]) -> str:
    scene = panorama.scene
    hit = sorted((b.id, b.shape_digest(), b.id in panorama.nameless) for b in scene.buildings if b.id in seen)
    return hashlib.sha256(repr((hit, round(scene.ground_m, 2) if hit else None)).encode()).hexdigest()[:16]


def _gray_and_half(rgb: U8) -> tuple[U8, U8 | None]:
    """Both from one decode, which is half the cost of a cut."""
    half = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8), np.asarray(half, np.uint8)


class _IdLayer:
    """The paper's building ID layer. Views overlap fivefold, so casting it once beats casting each."""

    def __init__(self, panorama: PlacedPanorama, camera: Pinhole, pitches_deg: Sequence[float]) -> None:
        self._camera = camera
        self._crop = _band_of(camera, pitches_deg)
        width = round(camera.pixels_per_radian * 2 * np.pi)
        sphere = Equirectangular(width, round(width / 2 * self._crop.height), self._crop)
        labels = panorama.labels(sphere, 0, 0)
        # A label that occurs starts a run somewhere, and runs are far fewer than pixels.
        present = np.unique(np.append(labels[:, 1:][labels[:, 1:] != labels[:, :-1]], labels[:, 0]))
        ids = {label: panorama.scene.buildings[label].id for label in present if label != MISS}
        self.seen = frozenset(ids.values())
        # Renumbered from 1, the buildings in sight fit 16 bits however many the scene has.
        named = [label for label, id_ in ids.items() if id_ not in panorama.nameless]
        self._ids = [ids[label] for label in named]
        numbers = np.zeros(len(panorama.scene.buildings) + 1, np.uint16)
        numbers[named] = np.arange(1, len(named) + 1)
        self._numbers = numbers[labels]

    def masks_over(self, tau: float, yaw_deg: float, pitch_deg: float) -> dict[str, Bools]:
        if not self._ids:
            return {}
        rotation = world_from_camera(yaw_deg, pitch_deg)
        numbers = resample(self._numbers, self._crop, self._camera, rotation, cv2.INTER_NEAREST)
        areas = cv2.calcHist([numbers], [0], None, [len(self._ids)], [1, len(self._ids) + 1]).ravel()
        return {self._ids[i]: numbers == int(i) + 1 for i in np.flatnonzero(areas > tau * numbers.size)}


def _band_of(camera: Pinhole, pitches_deg: Sequence[float]) -> Crop:
    """The latitudes that a square camera sees at these pitches, with a little to spare."""
    half_deg = camera.fov_deg / 2 + 0.5
    # The horizon is included, since a corner can come nearer to it than the middle of an edge does.
    top_deg = min(max(*pitches_deg, 0) + half_deg, 90)
    bottom_deg = max(min(*pitches_deg, 0) - half_deg, -90)
    return Crop(top=(90 - top_deg) / 180, height=(top_deg - bottom_deg) / 180)


def _why_nothing(
    panorama: PlacedPanorama, seen: frozenset[str], options: ViewOptions, veto: str | None
) -> str:
    height_m = panorama.scene.height_above_ground_m
    if panorama.scene.buildings and not _PLAUSIBLE_HEIGHTS_M[0] < height_m < _PLAUSIBLE_HEIGHTS_M[1]:
        side = "above" if height_m > 0 else "below"
        return f"it is {abs(height_m):.0f} m {side} the site's ground; is its altitude in another datum?"
    if not seen:
        return f"no building is in sight within {options.reach_m:.0f} m"
    if seen <= panorama.nameless:
        return "only removed buildings are in sight"
    return veto or f"no building fills more than {options.tau:.0%} of a view"
