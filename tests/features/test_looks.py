import cv2
import numpy as np
import pytest
from facade_photos import reference_photo, seen_from

from garosu.captures.images import open_picture
from garosu.features.looks import frontal_look, looks_at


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
