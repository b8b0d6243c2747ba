"""On a synthetic street of boxes, whose picture is drawn without the library's own geometry."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from planted import HERE, box, first_box_hit, sphere_rays

from garosu import Capture, Pose
from garosu.captures.alignment.aligner import align
from garosu.captures.alignment.evidence import BEARINGS, COLUMN_DEG, COLUMNS, LEVELS
from garosu.captures.alignment.outline import NOTHING, Outline, Sight
from garosu.captures.alignment.scores import TURNS_DEG, roof_scores, wall_scores
from garosu.captures.decoded import DecodedOnce
from garosu.captures.images import Picture, open_picture
from garosu.captures.views import cut_views
from garosu.features.extractor import Extractor
from garosu.features.tables import Tables
from garosu.profiles import PROFILES
from garosu.site.scene import Scene
from garosu.store.extraction import extract, read_source
from garosu.store.surroundings import Surroundings

BOXES = [
    (-26, 9, -9, 20, 18),
    (-9, 9, 4, 20, 12),
    (10, 9, 24, 20, 21),
    (-17, -20, -3, -8, 10),
    (-3, -20, 15, -8, 16),
]
SITE = [box(str(row), *sides) for row, sides in enumerate(BOXES)]
TRUTH = Pose(HERE, 30.0, 2.0, -1.5)


@cache
def pixels():
    rays = sphere_rays(1440, TRUTH.heading_deg, TRUTH.pitch_deg, TRUTH.roll_deg)[:400]
    rows, distances_m = first_box_hit(BOXES, rays)
    east, north, up = np.moveaxis(rays * np.where(rows < 0, 0, distances_m)[..., None], -1, 0)
    windows = (up % 3 > 1.5) & ((east + north) % 2.7 > 0.9)
    gray = np.where(rows < 0, 225, np.where(windows, 30, np.array([90, 160, 120, 170, 80])[rows]))
    return cv2.GaussianBlur(np.pad(gray, ((0, 320), (0, 0)), "edge").astype(np.uint8), (0, 0), 0.6)


def picture(gray=None):
    return open_picture(cv2.imencode(".jpg", pixels() if gray is None else gray)[1].tobytes())


def assert_is_true(pose):
    assert pose.heading_deg == pytest.approx(TRUTH.heading_deg, abs=0.5)
    assert np.hypot(*HERE.offsets_m(pose.position.lat, pose.position.lon)) < 0.3
    assert (pose.pitch_deg, pose.roll_deg) == (TRUTH.pitch_deg, TRUTH.roll_deg)


@pytest.mark.parametrize(("turn_deg", "east_m", "north_m"), [(5, 2.2, -2), (-12, -5, 0.7), (0, 0, 3)])
def test_a_disturbed_pose_comes_back(turn_deg, east_m, north_m):
    found = align(picture(), TRUTH.changed(turn_deg=turn_deg, east_m=east_m, north_m=north_m), SITE)
    assert (found.turn_deg, found.east_m, found.north_m) == pytest.approx(
        (-turn_deg, -east_m, -north_m), abs=0.5
    )
    assert_is_true(found.pose)


def test_a_good_pose_is_left_alone_even_if_the_heights_are_wrong():
    assert align(picture(), TRUTH, SITE).status == "fits"
    for heights in ([14, 9, 16, 14, 21], [21, 15, 24, 13, 19]):
        site = [box(str(row), *BOXES[row][:4], height) for row, height in enumerate(heights)]
        assert align(picture(), TRUTH, site).pose is None


def test_a_doubtful_height_is_corrected():
    assert align(picture(), replace(TRUTH, altitude_m=6.0), SITE).pose.altitude_m == pytest.approx(
        2.5, abs=0.5
    )
    lowered = align(picture(), replace(TRUTH, camera_height_m=6.0), SITE).pose
    assert lowered.camera_height_m == pytest.approx(2.5, abs=0.5)


@pytest.mark.parametrize("turn_deg", [40, 180])
def test_a_heading_far_out_is_flagged_and_kept(turn_deg):
    found = align(picture(), TRUTH.changed(turn_deg=turn_deg), SITE)
    assert (found.status, found.pose) == ("misfit", None)


def test_a_backwards_panorama_names_nothing():
    extractor = Extractor(PROFILES["fast"], Tables.read())

    def info_at(heading_deg):
        capture = Capture(picture().data, position=HERE, heading_deg=heading_deg, pitch_deg=2, roll_deg=-1.5)
        return extract(read_source(capture), 1, extractor, Surroundings(0, SITE, [])).info

    backwards = info_at(TRUTH.heading_deg + 180)
    assert backwards.descriptor_count == 0 < info_at(TRUTH.heading_deg).descriptor_count
    assert backwards.record.alignment.is_backwards and "faces backwards" in backwards.note
    assert backwards.views_dropped == 36
    assert backwards.sight == cut_views(picture(), backwards.record.pose, SITE).sight


def test_nothing_is_concluded_from_too_little():
    for site in ([], [box("far", 0, 150, 10, 160, 20)], [box("under the camera", 3, 3, 9, 9, 1)]):
        assert align(picture(), TRUTH, site).status == "unsure"
    assert align(picture(), replace(TRUTH, altitude_m=-1e38), SITE).status == "unsure"
    for blank in (np.full((720, 1440), 128, np.uint8), np.zeros((1, 2), np.uint8)):
        assert align(picture(blank), TRUTH, SITE).pose is None


def test_a_partial_sphere_is_judged_by_what_it_shows():
    part = DecodedOnce.of(picture(pixels()[60:500, 144:1152]))
    vars(part)["metadata"] = replace(part.metadata, crop=(0.1, 60 / 720, 0.7, 440 / 720))
    assert_is_true(align(part, TRUTH.changed(turn_deg=5, east_m=2), SITE).pose)


def test_aligning_and_cutting_share_one_decode(monkeypatch):
    decodes, gray = [], Picture.gray
    monkeypatch.setattr(Picture, "gray", lambda self, side: decodes.append(side) or gray(self, side))
    shared = DecodedOnce.of(picture())
    assert align(shared, TRUTH, SITE).status == "fits"
    assert cut_views(shared, TRUTH, SITE[:1] + SITE[3:4]).views
    assert len(decodes) == 1


def test_the_outline_is_what_rays_find():
    eye = np.array([[1.5, -2.0]], np.float32)
    sight = Outline.of(Scene(TRUTH, SITE).triangles, eye).seen_from(eye)
    boxes = np.array(BOXES) - [*eye[0], *eye[0], 0]
    azimuths = np.radians((np.arange(COLUMNS) + 0.5) * COLUMN_DEG - 180)

    def hits(slopes):
        return first_box_hit(boxes, np.stack([np.sin(azimuths), np.cos(azimuths), slopes], axis=1))

    has_roof = sight.roof_out_m[0] > 0
    slopes = sight.roof_up_m[0] / np.where(has_roof, sight.roof_out_m[0], 1)
    assert (hits(slopes * 0.999)[0] >= 0).tolist() == has_roof.tolist()
    assert (hits(slopes * 1.001)[0] < 0).all()
    # Due north, the wall runs square to the ray; to the north-west, the ray meets it at 135 degrees.
    assert sight.wall_bearings[0, [COLUMNS // 2, COLUMNS * 3 // 8]] == pytest.approx([90, 135], abs=1)
    corners_m = sight.corner_out_m[0][sight.corner_out_m[0] > 0]
    assert np.isclose(corners_m, np.hypot(4 - 1.5, 9 + 2), atol=0.01).any()
    assert not np.isclose(corners_m, np.hypot(-9 - 1.5, 20 + 2), atol=0.01).any()


def test_scores_are_sums_along_the_turned_outline():
    random = np.random.default_rng(0)
    up_m, out_m = random.integers(0, 20, (2, 1, COLUMNS)).astype(np.float32)
    up_m += np.float32(0.37)
    bearings = random.integers(NOTHING, BEARINGS, (1, COLUMNS), np.int32)
    roofs, walls = (random.random((rows, COLUMNS), np.float32) for rows in (LEVELS, BEARINGS))
    sight, lift_m = Sight(up_m, out_m, up_m, out_m, bearings), 2

    def sums(table, rows, counted):
        shifts = np.rint(TURNS_DEG / COLUMN_DEG).astype(int)
        columns = (np.flatnonzero(counted) - shifts[:, None]) % COLUMNS
        return table[rows[counted], columns].sum(axis=1) * COLUMN_DEG

    levels = ((up_m[0] - lift_m) / (up_m[0] - lift_m + out_m[0]) * LEVELS).astype(int)
    expected = sums(roofs, levels, (out_m[0] > 0) & (up_m[0] > lift_m))
    assert roof_scores(roofs, sight, np.float32([lift_m]))[0, 0] == pytest.approx(expected, rel=1e-4)
    assert wall_scores(walls, sight)[0] == pytest.approx(sums(walls, bearings[0], bearings[0] >= 0), rel=1e-4)
