from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from planted import HERE, box, first_box_hit, partial_picture_of, picture_of, sphere_rays, view_rays

from garosu.captures.capture import Pose
from garosu.captures.images import Picture, open_picture
from garosu.captures.sphere import Pinhole
from garosu.captures.views import PlacedPanorama, ViewOptions, cut_views

BOXES = [
    (-12, 9, 3, 20, 18),
    (3, 11, 19, 22, 9),
    (-8, -22, 7, -8, 25),
    (9, -15, 20, 4, 14),
    (-6, 30, 25, 45, 60),
    (-60, -20, -45, 10, 12),
]
BUILDINGS = [box(str(row), *extent) for row, extent in enumerate(BOXES)]
LEVEL = Pose(HERE, 0)
# Its seam runs through building 0.
TILTED = Pose(HERE, 163, pitch_deg=-7, roll_deg=11)
BLANK = picture_of(np.full((64, 128), 99, np.uint8))
SMALL = ViewOptions(size=160)


def painted_sphere(pose, width):
    """Each building is one grey, 35 times its number from 1."""
    rays = sphere_rays(width, pose.heading_deg, pose.pitch_deg, pose.roll_deg)
    return ((first_box_hit(BOXES, np.float32(rays))[0] + 1) * 35).astype(np.uint8)


@pytest.fixture(scope="module")
def tilted_picture():
    return picture_of(painted_sphere(TILTED, 2000))


@pytest.fixture(scope="module")
def tilted_cut(tilted_picture):
    return cut_views(tilted_picture, TILTED, BUILDINGS, colour=True)


def test_masks_and_pixels_agree_with_an_independent_projection(tilted_cut):
    assert {0, 12, 24} <= {view.index for view in tilted_cut.views}
    for view in tilted_cut.views[::3]:
        truth, _ = first_box_hit(BOXES, view_rays(view.yaw_deg, view.pitch_deg))
        assert np.mean(np.rint(view.gray / 35) - 1 == truth) > 0.99
        for building_id, mask in view.masks.items():
            assert np.mean(mask == (truth == int(building_id))) > 0.997


def test_exactly_the_buildings_over_tau_get_masks_and_keep_their_views(tilted_cut):
    expected = {}
    for index in range(36):
        truth, _ = first_box_hit(BOXES, view_rays(index % 12 * 30, index // 12 * 20, 160))
        if ids := {str(row) for row in range(len(BOXES)) if np.mean(truth == row) > 0.25}:
            expected[index] = ids
    assert {view.index: set(view.masks) for view in tilted_cut.views} == expected
    assert len(expected) < 36
    assert tilted_cut.seen == {b.id for b in BUILDINGS}
    assert tilted_cut.note is None


def test_depth_is_the_distance_along_the_ray_and_nan_in_the_sky(tilted_cut):
    view = tilted_cut.views[1]
    xy = np.random.default_rng(0).integers(0, 640, (300, 2))
    _, expected_m = first_box_hit(BOXES, view_rays(view.yaw_deg, view.pitch_deg)[xy[:, 1], xy[:, 0]])
    assert np.isinf(expected_m).any()
    expected_m[np.isinf(expected_m)] = np.nan
    assert view.depth_m(np.float32(xy)) == pytest.approx(expected_m, abs=0.01, nan_ok=True)
    assert view.depth_m(np.empty((0, 2), np.float32)).shape == (0,)


def test_colour_is_optional_half_size_and_not_aliased():
    stripes = np.zeros((1800, 3600, 3), np.uint8)
    stripes[:, ::2, 0] = 255
    picture, options = picture_of(stripes), ViewOptions(pitches_deg=(0,), yaws_deg=(0,))
    [view] = cut_views(picture, LEVEL, BUILDINGS, options=options, colour=True).views
    [plain] = cut_views(picture, LEVEL, BUILDINGS, options=options).views
    assert (view.rgb.shape, view.gray.shape, plain.rgb) == ((320, 320, 3), (640, 640), None)
    assert view.rgb[..., 0].std() < 15 < plain.gray.std()
    assert view.rgb[..., 1:].max() == 0
    assert np.abs(view.gray.astype(int) - plain.gray).max() <= 2


def test_a_nameless_building_hides_others_but_gets_no_mask():
    def masks(buildings, nameless):
        cut = cut_views(BLANK, LEVEL, buildings, nameless, replace(SMALL, tau=0, pitches_deg=(40,)))
        return cut.views[0].masks, cut.seen

    named, _ = masks(BUILDINGS, ())
    hidden, seen = masks(BUILDINGS, {"0"})
    demolished, _ = masks(BUILDINGS[1:], ())
    assert "0" in seen and "0" not in hidden
    assert (hidden["4"] == named["4"]).all()
    assert hidden["4"].sum() < demolished["4"].sum() / 2


def test_a_partial_sphere_labels_only_where_it_has_pixels():
    picture = partial_picture_of(painted_sphere(TILTED, 1000), 400, 130, 330, 200)
    cut = cut_views(picture, TILTED, BUILDINGS, options=SMALL)
    assert "2" in cut.seen and "0" not in cut.seen
    assert 0 < len(cut.views) < 12
    for view in cut.views:
        for building_id, mask in view.masks.items():
            assert np.mean(mask == (np.rint(view.gray / 35) - 1 == int(building_id))) > 0.98


@pytest.mark.parametrize(
    ("pose", "buildings", "nameless", "note", "seen"),
    [
        (LEVEL, [], (), "no building is in sight within 200 m", set()),
        (LEVEL, BUILDINGS[5:], (), "no building fills more than 25%", {"5"}),
        (LEVEL, BUILDINGS[:1], {"0"}, "only removed buildings", {"0"}),
        (Pose(HERE.moved(0, 10), 0), BUILDINGS, (), "inside building 0", {"0"}),
        (Pose(HERE, 0, altitude_m=47), BUILDINGS[:1], (), "47 m above the site's ground", set()),
    ],
)
def test_a_panorama_that_gives_nothing_says_why_and_is_not_decoded(
    monkeypatch, pose, buildings, nameless, note, seen
):
    monkeypatch.delattr(Picture, "gray")
    monkeypatch.delattr(Picture, "rgb")
    cut = cut_views(BLANK, pose, buildings, nameless, SMALL)
    assert (cut.views, cut.seen) == ([], seen)
    assert note in cut.note


def test_views_that_look_steeply_up_are_masked_to_their_corners():
    options = ViewOptions(pitches_deg=(55,), yaws_deg=(180,), size=160)
    [view] = cut_views(BLANK, LEVEL, BUILDINGS, options=options).views
    assert np.mean(view.masks["2"] == (first_box_hit(BOXES, view_rays(180, 55, 160))[0] == 2)) > 0.99


def test_any_view_can_be_had_with_all_its_masks(tilted_picture):
    panorama, camera = PlacedPanorama(tilted_picture, TILTED, BUILDINGS, {"1"}), Pinhole(300, 300, 60)
    truth, _ = first_box_hit(BOXES, view_rays(11, 27, 300))
    masks = panorama.masks(camera, 11, 27)
    assert set(masks) == {"0", "4"}
    assert np.mean(masks["4"] == (truth == 4)) > 0.999
    assert np.mean(np.rint(panorama.rgb(camera, 11, 27)[..., 0] / 35) - 1 == truth) > 0.98


def test_threads_cut_what_one_thread_does():
    def areas(east_m):
        cut = cut_views(BLANK, Pose(HERE.moved(east_m, 0), 0), BUILDINGS, options=SMALL)
        return [(view.index, key, mask.sum()) for view in cut.views for key, mask in view.masks.items()]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(areas, range(8))) == list(map(areas, range(8)))


def lean_deg(picture, pose):
    """How far from straight up the long, nearly upright edges of the levelled views meet."""
    panorama, camera = PlacedPanorama(picture, pose, []), Pinhole(640, 640, 60)
    normals = []
    for yaw_deg in range(0, 360, 30):
        rays = view_rays(yaw_deg, 10)
        segments = cv2.createLineSegmentDetector().detect(panorama.gray(camera, yaw_deg, 10))[0]
        x0, y0, x1, y1 = np.rint(segments.reshape(-1, 4).clip(0, 639)).astype(int).T
        upright = (abs(y1 - y0) > 40) & (abs(x1 - x0) < 0.35 * abs(y1 - y0))
        normals.append(np.cross(rays[y0, x0], rays[y1, x1])[upright])
    normals = np.concatenate(normals)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    slopes = np.tan(np.radians(np.arange(-16, 16, 0.1)))
    ups = np.stack(np.broadcast_arrays(slopes, slopes[:, None], 1), axis=-1).reshape(-1, 3)
    votes = (lengths / (1 + (np.float32(normals / lengths) @ np.float32(ups.T) / 0.01) ** 2)).sum(axis=0)
    return np.degrees(np.arctan(np.hypot(*ups[votes.argmax(), :2])))


def test_the_vendors_pitch_and_roll_make_a_raw_panoramas_walls_vertical(real_data):
    picture = open_picture(real_data / "panoramas/vendor-poses/pano_0005_001111.jpg")
    assert lean_deg(picture, Pose(HERE, 274.852, -7.134, 0.346)) < 1
    assert lean_deg(picture, Pose(HERE, 274.852)) > 6
