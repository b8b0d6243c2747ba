"""Every building in a photo, and its camera."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
import terrace
from facade_photos import query_photo, reference_photo
from planted import HERE, camera_axes, view_rays
from terrace import EYE, HEADING_DEG, PITCH_DEG, overlap

import garosu
from garosu import Capture
from garosu.captures.images import open_picture
from garosu.search.camera import fit_camera
from garosu.search.outline import Sheet, homogeneous, photo_from_view
from garosu.search.pooling import Standing
from garosu.search.scene import read_scene
from garosu.search.segment import Key
from garosu.search.shapes import Shapes
from garosu.search.verification import Verification

PHOTO, MASKS = terrace.photo()


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """The terrace; and down the road another, whose middle house is a twin of the first's west one."""
    with garosu.create(tmp_path_factory.mktemp("terrace") / "db", "fast") as database:
        elsewhere = HERE.moved(45, 0)
        database.import_site(terrace.site(HERE))
        database.import_site(terrace.site(elsewhere, "other-"))
        twin = terrace.panorama(elsewhere, id="other", west=23, middle=terrace.SEEDS["west"], east=24)
        database.add([terrace.panorama(HERE), twin])
        yield database


def ids(answer):
    return [building.building_id for building in answer.buildings]


def error_m(camera, eye):
    return np.hypot(*np.subtract(HERE.offsets_m(camera.lat, camera.lon), eye[:2]))


@pytest.mark.parametrize("thorough", [False, True])
def test_every_house_is_outlined_the_named_one_first_and_a_twin_not_at_all(street, thorough):
    answer = street.recognize(PHOTO, thorough=thorough)
    assert "other-middle" in [candidate.building_id for candidate in answer.candidates]
    assert ids(answer) == ["middle", "west", "east"]
    for building in answer.buildings:
        mask = MASKS[building.building_id]
        assert overlap(building.outline, mask) > 0.8
        assert building.share == pytest.approx(mask.mean(), abs=0.03)
        assert building.attributes == {"name": f"The {building.building_id} house"}
    assert street.outline(PHOTO, answer.candidates[0]) is answer.buildings[0].outline


def test_the_camera_is_found_whatever_the_fix_says(street):
    cameras = [street.recognize(PHOTO, position=HERE.moved(*off)).camera for off in ((-25, 17), (-30, -9))]
    assert cameras[0] == cameras[1]
    assert error_m(cameras[0], EYE) < min(cameras[0].error_m, 0.4)
    assert (cameras[0].heading_deg, cameras[0].pitch_deg) == pytest.approx((HEADING_DEG, PITCH_DEG), abs=0.7)
    assert cameras[0].fov_deg == pytest.approx(67.3, abs=2)


def test_a_flat_wall_seen_squarely_gives_no_distance_without_the_focal_length(street):
    shot = {"eye": (0, -3, 1.6), "heading_deg": 0, "pitch_deg": 0, "focal_mm": 52}
    bare, tagged = (street.recognize(terrace.photo(**shot, tagged=tagged)[0]) for tagged in (False, True))
    assert (ids(bare), bare.camera) == (["middle"], None)
    assert bare.buildings[0].share > 0.6
    assert error_m(tagged.camera, shot["eye"]) < 0.4


def test_an_unknown_photo_has_neither_but_its_candidate_can_be_outlined(street):
    answer = street.recognize(PHOTO, min_confidence=1)
    assert (answer.building_id, answer.buildings, answer.camera) == (None, (), None)
    assert overlap(street.outline(PHOTO, answer.candidates[0]), MASKS["middle"]) > 0.8


def test_a_removed_house_is_not_listed_and_nor_is_its_twin_in_its_place(street, tmp_path):
    with garosu.open(shutil.copytree(street.info().path, tmp_path / "db")) as database:
        database.remove_building("west")
        assert ids(database.recognize(PHOTO, thorough=True)) == ["middle", "east"]


def test_the_command_prints_and_draws_both(street, cli):
    Path("a.jpg").write_bytes(PHOTO)
    printed = cli("query", "a.jpg", "--db", street.info().path, "--thorough", "--draw", "a.png").out
    answer = street.recognize(PHOTO, thorough=True)
    assert f"in the photo: middle ({answer.buildings[0].share:.0%}), west (" in printed
    assert f"taken from {answer.camera.lat:.6f}, {answer.camera.lon:.6f}" in printed
    drawn, alone = (
        cv2.imread("a.png")[..., ::-1],
        street.draw(PHOTO, replace(answer, buildings=answer.buildings[:1])),
    )
    assert (drawn != alone).any(axis=2)[:, :640].sum() > 1000


def side_by_side(left, right):
    """The right one fills the middle."""
    halves = [cv2.resize(open_picture(reference_photo(seed)).rgb(640), (400, 480)) for seed in (left, right)]
    return np.hstack([halves[0][:, 160:], halves[1]])


def encoded(pixels, suffix=".jpg"):
    return cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def test_photos_give_neighbours_but_no_twin_and_no_camera(db):
    db.add([Capture(reference_photo(seed), f"b{seed}", position=HERE) for seed in range(4)])
    db.add(Capture(reference_photo(0), "twin", id="twin"))
    answer = db.recognize(encoded(side_by_side(0, 1)))
    assert (ids(answer), answer.camera) == (["b1", "b0"], None)
    assert answer.buildings[1].outline[:, 0].max() < 0.4 < answer.buildings[0].outline[:, 0].mean()
    assert ids(db.recognize(query_photo(0), min_confidence=0)) == ["b0"]


def test_a_neighbour_in_a_masked_photo_is_listed_though_it_did_not_match(db):
    reference, labels = side_by_side(2, 3), np.full((480, 640), 8, np.uint8)
    labels[:, :240] = 7
    db.add(Capture(encoded(reference), mask=encoded(labels, ".png")))
    reference[:, :240] = 90
    answer = db.recognize(encoded(reference), min_confidence=0)
    assert ids(answer) == ["8", "7"]
    assert overlap(answer.buildings[1].outline, labels == 7) > 0.9


def planted_view(building_id, panorama_east_m, slip_m=0.0, count=40, seed=0):
    """Matches on a wall 11 m north of the street, each to a point `slip_m` east of the true one."""
    random, rays = np.random.default_rng(seed), view_rays(0, 20)
    in_view = random.integers(120, 520, (count, 2))
    directions = rays[in_view[:, 1], in_view[:, 0]]
    depths_m = 11 / directions[:, 1]
    points = directions * depths_m[:, None] + (panorama_east_m - slip_m, 0, 2.5)
    right, forward, up = np.array(camera_axes(HEADING_DEG, PITCH_DEG)) @ (points - EYE).T
    in_photo = np.column_stack([right, -up]) * 500 / forward[:, None] + (319.5, 239.5)
    in_photo += random.normal(0, 0.7, in_photo.shape)
    in_photo[::8] += 8
    shapes = Shapes(HERE.moved(panorama_east_m, 0), [], [], np.empty((0, 3), np.float32))
    inliers = np.hstack([in_photo, in_view], dtype=np.float32)
    found = Verification(count, inliers, count, shapes, depths_m.astype(np.float32))
    return Standing(Key(building_id, f"p{seed}", 12), found, 0, 0)


def test_misplaced_panoramas_are_averaged_and_a_look_alike_is_left_out():
    views = [
        planted_view("a", 0, 0.4),
        planted_view("a", 3, -0.4, seed=1),
        planted_view("twin", 20, 18, seed=2),
    ]
    fit = fit_camera(views, (640, 480), None)
    assert list(fit.eyes) == [view.verification.shapes for view in views[:2]]
    assert error_m(fit.pose, EYE) < 0.3


def test_views_that_differ_by_a_bay_of_windows_give_no_pose_unless_one_side_clearly_wins():
    right, slipped = planted_view("a", 0), planted_view("a", 3, 3, seed=1)
    assert fit_camera([right, slipped], (640, 480), None).pose is None
    outvoted = fit_camera([right, slipped, planted_view("a", -2, seed=2)], (640, 480), None)
    assert error_m(outvoted.pose, EYE) < 0.3


def test_inliers_along_one_line_give_no_sliver():
    along = np.linspace(100, 500, 12)
    in_view = np.column_stack([along, 300 + np.random.default_rng(0).normal(0, 1, 12)])
    inliers = np.hstack([np.column_stack([along / 2 + 50, np.full(12, 200)]), in_view], dtype=np.float32)
    corners = (
        homogeneous(np.array([[100, 100], [500, 100], [500, 500], [100, 500]])) @ photo_from_view(inliers).T
    )
    assert shapely.Polygon(corners[:, :2] / corners[:, 2:]).area == pytest.approx(200**2, rel=0.2)


def test_a_wall_that_passes_behind_the_camera_is_cut_at_the_photos_edge():
    # From 2 m behind to 10 m ahead, and 1 m to the right.
    wall = np.array([[1, -2, -20], [1, 10, -20], [1, 10, 20], [1, -2, 20]])
    sheet = Sheet((640, 480))
    sheet.claim_one("wall", wall @ np.array([[640, 320, 0], [0, 240, -640], [0, 1, 0.0]]).T)
    outline, share = sheet.outlines()["wall"]
    assert (*shapely.Polygon(outline).bounds, share) == pytest.approx((0.6, 0, 1, 1, 0.4), abs=0.01)


def test_a_camera_that_would_stand_behind_another_building_is_not_believed():
    view = planted_view("hall", 0)
    open_street = read_scene("hall", [view], open_picture(PHOTO), (640, 480))
    across_the_lens = np.float32([[-50, 1, -5], [50, 1, -5], [50, 1, 30], [-50, 1, 30]])
    shapes = Shapes(HERE, ["kiosk"], [4], across_the_lens)
    hidden = view._replace(verification=replace(view.verification, shapes=shapes))
    scene = read_scene("hall", [hidden], open_picture(PHOTO), (640, 480))
    assert open_street.camera and not scene.camera
    assert list(scene.outlines) == ["hall"] and scene.outlines["hall"][1] > 0.1
