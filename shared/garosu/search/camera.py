"""Where a photo was taken from, by the panoramas that it matched. Its GPS fix plays no part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

import numpy as np

from garosu.arrays import F64
from garosu.captures.sphere import world_from_camera
from garosu.geo import Position
from garosu.search.answer import CameraPose
from garosu.search.outline import FEWEST_INLIERS
from garosu.search.pooling import Standing
from garosu.search.resection import HEADING, LOG_FOCAL, PITCH, POSITIONS, matches_in_space, resect
from garosu.search.shapes import Shapes
from garosu.search.walls import pixels_from_directions

_MOST_VIEWS = 6
_FURTHEST_M = 400.0
_FILM_DIAGONAL_MM = math.hypot(36, 24)
_USUAL_FOCAL_MM, _USUAL_SPREAD = 32.0, 0.4
_EXIF_SPREAD = 0.03
"""EXIF rounds to a millimetre. The prior has long tails, since a cropped photo keeps its tag."""

_LEAST_SUPPORT = 15.0
_LEAST_LEAD = 2.0
_ERROR_FACTOR = 2.5
"""From the fit's standard deviation to an error that is seldom exceeded. Views share keypoints and faults."""
_LEAST_ERROR_M, _LEAST_ERROR_DEG = 0.3, 0.3
_MOST_ERROR_M, _MOST_ERROR_DEG = 3.0, 5.0


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    photo_from_world: F64
    """(3, 3): from a direction to homogeneous pixels."""
    origin: Position
    """Of the panorama that matched best."""
    eyes: dict[Shapes, F64]
    """For each panorama that agrees, the best first: metres east, north and up of it to the camera."""
    pose: CameraPose | None
    """A fit that is unsure of its distance still puts the walls that matched where they are in the photo."""

    def eye_from(self, panorama: Position) -> F64:
        """As `eyes`, of any other: it is taken to be as high as the best."""
        east_m, north_m = self.origin.offsets_m(panorama.lat, panorama.lon)
        return next(iter(self.eyes.values())) - np.array([east_m, north_m, 0])


def fit_camera(views: Sequence[Standing], photo_size: tuple[int, int], focal_mm: float | None) -> Fit | None:
    """The first view is of a panorama, and the others count if they agree with it."""
    origin = _panorama_of(views[0])[1]
    used, offsets, matches = [], [], []
    degrees = [(position.lat, position.lon) for _, position in map(_panorama_of, views)]
    easts_m, norths_m = origin.offsets_m(*zip(*degrees, strict=True))
    for view, east_m, north_m in zip(views, easts_m.tolist(), norths_m.tolist(), strict=True):
        found = view.verification
        own = matches_in_space(found.inliers, found.depths_m, view.key.view, east_m, north_m, *photo_size)
        if len(own) >= FEWEST_INLIERS and math.hypot(east_m, north_m) < _FURTHEST_M:
            used.append(view)
            offsets.append((east_m, north_m, 0.0))
            matches.append(own)
        if len(used) in (0, _MOST_VIEWS):
            break
    if not used:
        return None
    focal_px = (focal_mm or _USUAL_FOCAL_MM) / _FILM_DIAGONAL_MM * math.hypot(*photo_size)
    starts = np.array([0, *accumulate(map(len, matches))])
    spread = _EXIF_SPREAD if focal_mm else _USUAL_SPREAD
    camera, variances, agrees = resect(np.concatenate(matches), starts, focal_px, spread)
    if not (agrees[0] and abs(camera[LOG_FOCAL] - math.log(focal_px)) < 3):
        return None

    positions = camera[POSITIONS:].reshape(-1, 3)
    eyes: dict[Shapes, F64] = {}
    support = dissent = 0.0
    for view, eye, does_agree in zip(used, positions - offsets, agrees, strict=True):
        if does_agree:
            eyes.setdefault(_panorama_of(view)[0], eye)
            support += view.verification.support
        elif view.key.building_id == used[0].key.building_id:
            dissent += view.verification.support
    is_supported = support >= max(_LEAST_SUPPORT, _LEAST_LEAD * dissent)
    pose = _pose(origin, camera, variances, positions[agrees, :2], photo_size[0]) if is_supported else None
    return Fit(_photo_from_world(camera, *photo_size), origin, eyes, pose)


def _panorama_of(view: Standing) -> tuple[Shapes, Position]:
    shapes = view.verification.shapes
    assert shapes and shapes.panorama
    return shapes, shapes.panorama


def _photo_from_world(camera: F64, width: int, height: int) -> F64:
    lens = pixels_from_directions(math.exp(camera[LOG_FOCAL]), width, height)
    return lens @ world_from_camera(*np.degrees(camera[:LOG_FOCAL])).T


def _pose(origin: Position, camera: F64, variances: F64, places: F64, width: int) -> CameraPose | None:
    """`places` are (V, 2): east and north, by each view that agrees."""
    easts_m, norths_m = places.T.tolist()
    middle = fmean(easts_m), fmean(norths_m)
    scatter = fmean([math.dist(place, middle) ** 2 for place in zip(easts_m, norths_m, strict=True)])
    of_heading, of_east, of_north = variances.tolist()
    error_m = math.hypot(_ERROR_FACTOR * math.sqrt(of_east + of_north + scatter), _LEAST_ERROR_M)
    error_deg = math.hypot(_ERROR_FACTOR * math.degrees(math.sqrt(of_heading)), _LEAST_ERROR_DEG)
    if not (error_m <= _MOST_ERROR_M and error_deg <= _MOST_ERROR_DEG):
        return None
    position = origin.moved(*middle)
    heading_deg, pitch_deg = math.degrees(camera[HEADING]), math.degrees(camera[PITCH])
    fov_deg = 2 * math.degrees(math.atan(width / 2 / math.exp(camera[LOG_FOCAL])))
    return CameraPose(position.lat, position.lon, heading_deg % 360, pitch_deg, fov_deg, error_m, error_deg)
