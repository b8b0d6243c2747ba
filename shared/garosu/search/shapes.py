"""Where one capture saw its buildings, from its descriptors alone: so a verifier can say."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from garosu.arrays import F32, U8, U16
from garosu.features.descriptor import COVERAGE_SIDE, POINT_UNITS_PER_PX
from garosu.geo import Position
from garosu.search.outline import corners_of, homogeneous
from garosu.search.segment import Segment
from garosu.search.walls import WORLD_FROM_VIEW, find_walls

_MASK_SIDE = 128
NO_MASK = np.frombuffer(b"\xff" * (COVERAGE_SIDE**2 // 8), np.uint8).reshape(COVERAGE_SIDE, -1)
_BOX_DEVIATIONS = (-2.0, 2.0)


@dataclass(frozen=True, slots=True, eq=False)
class Shapes:
    panorama: Position | None
    """Where it was taken; None for a photo."""
    building_ids: list[str]
    """One for each polygon. Removed buildings are among them."""
    corner_counts: list[int]
    corners: F32
    """(N, 3). Of a panorama's walls: metres east, north and up of it. Of a photo's masks: x, y and 1."""


_known: WeakKeyDictionary[Segment, dict[int, Shapes]] = WeakKeyDictionary()


def shapes_of(segment: Segment, row: int) -> Shapes:
    """Worked out when a capture first matches, and kept for as long as its segment."""
    known = _known.setdefault(segment, {})
    if row not in known:
        rows, views = segment.rows_by_capture[segment.capture_ids[row]], segment.columns["views"]
        panorama = _panorama(segment, rows)
        # Each view of a photo has its own frame.
        own = [other for other in rows if panorama or views[other] == views[row]]
        polygons = list((_walls if panorama else _masks)(segment, own))
        shapes = Shapes(
            panorama,
            [building_id for building_id, _ in polygons],
            [len(corners) for _, corners in polygons],
            np.concatenate([np.empty((0, 3), np.float32), *(corners for _, corners in polygons)]),
        )
        known.update(dict.fromkeys(own, shapes))
    return known[row]


def mask_of(segment: Segment, row: int) -> U8 | None:
    """None for a photo that was given none. A panorama's view can be full too, but it has depths."""
    coverage, starts = segment.columns["coverage"][row], segment.starts["point_counts"]
    is_full = coverage.tobytes() == NO_MASK.tobytes()
    return (
        None
        if is_full and not np.count_nonzero(segment.columns["depths"][starts[row] : starts[row + 1]])
        else coverage
    )


def _panorama(segment: Segment, rows: range) -> Position | None:
    """Only a panorama has depths. An archive may hold anything, though, and the kernels check no bounds."""
    columns, starts = segment.columns, segment.starts["point_counts"]
    if not np.count_nonzero(columns["depths"][starts[rows.start] : starts[rows.stop]]):
        return None
    lat, lon = columns["positions"][rows.start].tolist()
    has_usual_views = max(columns["views"][rows.start : rows.stop].tolist()) < len(WORLD_FROM_VIEW)
    return Position(lat, lon) if has_usual_views and not math.isnan(lat) else None


def _walls(segment: Segment, rows: list[int]) -> Iterator[tuple[str, F32]]:
    by_building, columns = defaultdict(list), segment.columns
    for row in rows:
        by_building[segment.building_ids[row]].append(row)
    views, starts = columns["views"], segment.starts["point_counts"]
    for building_id, own in by_building.items():
        walls = find_walls(
            np.array(own), views, columns["coverage"], starts, columns["points"], columns["depths"]
        )
        yield from ((building_id, wall) for wall in walls)


def _masks(segment: Segment, rows: list[int]) -> Iterator[tuple[str, F32]]:
    columns, starts = segment.columns, segment.starts["point_counts"]
    for row in rows:
        coverage, size = mask_of(segment, row), columns["sizes"][row].tolist()
        if coverage is None:
            corners = _box_of_detail(columns["points"][starts[row] : starts[row + 1]], *size)
        else:
            smooth = cv2.resize(np.unpackbits(coverage, axis=1) * 255, (_MASK_SIDE, _MASK_SIDE))
            corners = homogeneous(corners_of(smooth > 127)[0] * size)
        yield segment.building_ids[row], corners


def _box_of_detail(points: U16, width: int, height: int) -> F32:
    """With no mask, the building is taken to be where the keypoints are: sky and road have few."""
    means, deviations = (np.ravel(values).tolist() for values in cv2.meanStdDev(points[:, None]))
    (left, right), (top, bottom) = (
        [min(max((mean + way * deviation) / POINT_UNITS_PER_PX, 0), side) for way in _BOX_DEVIATIONS]
        for mean, deviation, side in zip(means, deviations, (width, height), strict=False)
    )
    return np.array([[left, top, 1], [right, top, 1], [right, bottom, 1], [left, bottom, 1]], np.float32)
