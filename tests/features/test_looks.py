import cv2
import numpy as np
import pytest
from facade_photos import reference_photo, seen_from

from garosu.captures.images import open_picture
from garosu.features.learned import crop_to_facade
from garosu.features.looks import Look, frontal_look, looks_at
from garosu.features.vanishing import find_facade


@pytest.mark.parametrize("seed", range(8))
def test_a_frontal_look_undoes_a_planted_camera(seed):
    rng = np.random.default_rng(seed)
    yaw_deg, pitch_deg = rng.uniform(35, 60) * rng.choice([-1, 1]), rng.uniform(12, 25)
    photo, photo_from_wall = seen_from(seed, yaw_deg, pitch_deg, rng.uniform(-4, 4))
    gray = open_picture(photo).gray(640)
    look = frontal_look(gray)
    look_from_wall = np.linalg.inv(look.photo_from_look) @ photo_from_wall
    middle, right, below = cv2.perspectiveTransform(np.float64([[[0, 0], [50, 0], [0, 50]]]), look_from_wall)[
        0
    ]
    across, down = right - middle, below - middle
    assert abs(across[1] / across[0]) < 0.05 and abs(down[0] / down[1]) < 0.05
    assert across[0] / down[1] == pytest.approx(1, abs=0.25)
    assert look.of(gray).shape == look.size[::-1]


def test_only_a_steep_photo_is_straightened_first():
    steep, square = (open_picture(p).gray(640) for p in (seen_from(1, 60, 15, 0)[0], reference_photo(1)))
    assert [look is None for look in looks_at(steep, 3)] == [False, True, False]
    assert [look is None for look in looks_at(square, 2)] == [True, False]


@pytest.mark.parametrize("shape", [(480, 640), (1, 640), (640, 9), (640, 40)])
def test_any_scribble_gives_no_look_or_one_of_a_sane_size(shape):
    assert frontal_look(np.zeros(shape, np.uint8)) is None
    rng = np.random.default_rng(0)
    for _ in range(25):
        gray = np.zeros(shape, np.uint8)
        cv2.polylines(gray, [np.int32(rng.random((rng.integers(2, 30), 2)) * shape[::-1])], False, 255, 2)
        for look in filter(None, looks_at(gray, 3)):
            assert np.isfinite(look.photo_from_look).all() and 24 <= min(look.size) <= max(look.size) <= 900


@pytest.mark.parametrize("seed", range(8))
def test_a_look_onto_a_view_is_the_part_of_it_that_the_photo_shows(seed):
    random = np.random.default_rng(seed)
    zoom, corner = random.uniform(0.4, 3), random.uniform(-100, 300, 2)
    photo_from_view = np.array([[zoom, 0, -zoom * corner[0]], [0, zoom, -zoom * corner[1]], [0, 0, 1]])
    look = Look.onto(photo_from_view, (640, 640), (640, 480))
    origin = np.linalg.solve(photo_from_view, look.photo_from_look)[:2, 2]
    shown = np.clip([corner, corner + np.divide((640, 480), zoom)], 0, 640)
    margins = np.array([shown[0] - origin, origin + look.size - shown[1]])
    assert margins.min() > -1 and margins.max() < 27
    assert look.blur_px == pytest.approx(max(0.6, 0.4 * zoom))


def test_a_view_that_the_photo_misses_or_barely_touches_gives_no_look():
    beside, sliver = (np.array([[1, 0, shift], [0, 1, 0], [0, 0, 1.0]]) for shift in (700, 630))
    assert [Look.onto(it, (640, 640), (640, 480)) for it in (beside, sliver, np.zeros((3, 3)))] == [None] * 3
    with pytest.raises(ValueError, match="cannot measure"):
        Look(np.eye(3), (100_000, 100_000))


def test_a_distant_facade_is_cropped_to_for_the_model():
    facade = cv2.resize(open_picture(reference_photo(1)).rgb(640), (260, 200), interpolation=cv2.INTER_AREA)
    photo = np.full((480, 640, 3), 180, np.uint8)
    photo[60:260, 200:460] = facade
    crop = crop_to_facade(photo, find_facade(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)))
    assert crop.size < 0.7 * photo.size
    assert np.count_nonzero(crop != 180) == np.count_nonzero(photo != 180)
