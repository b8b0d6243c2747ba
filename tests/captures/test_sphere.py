import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from garosu.captures.sphere import Crop, Equirectangular, Pinhole, resample, rotate, world_from_camera

RIGHT, FORWARD, UP = np.eye(3, dtype=np.float32)
HALF_ROOT_3 = 3**0.5 / 2


def test_heading_turns_clockwise_from_north():
    assert world_from_camera(90) @ FORWARD == pytest.approx([1, 0, 0], abs=1e-6)


def test_positive_pitch_looks_up_whatever_the_heading_and_roll():
    assert world_from_camera(180, 30, 77) @ FORWARD == pytest.approx([0, -HALF_ROOT_3, 0.5], abs=1e-6)


def test_positive_roll_drops_the_right_side():
    assert world_from_camera(0, 0, 30) @ RIGHT == pytest.approx([HALF_ROOT_3, 0, -0.5], abs=1e-6)


def test_a_pinhole_spans_its_field_of_view_from_edge_to_edge():
    rays = Pinhole(640, 480, 60).rays(np.float32([-0.5, 639.5]), np.float32([239.5]))
    assert rays == pytest.approx(np.array([[-0.5, HALF_ROOT_3, 0], [0.5, HALF_ROOT_3, 0]]), abs=1e-6)


@settings(deadline=None, max_examples=30)
@given(st.floats(0, 360), st.floats(-90, 90), st.floats(-180, 180))
def test_resampling_finds_the_pixel_that_trigonometry_does(heading_deg, pitch_deg, roll_deg):
    camera, rotation = Pinhole(33, 21, 100), world_from_camera(heading_deg, pitch_deg, roll_deg)
    x, y = np.arange(33, dtype=np.float32), np.arange(21, dtype=np.float32)[:, None]
    east, north, up = np.moveaxis(camera.rays(x, y).astype(float) @ rotation.T, -1, 0)
    columns, rows = np.meshgrid(np.arange(720, dtype=np.float32), np.arange(360, dtype=np.float32))

    found_row = resample(rows, Crop(), camera, rotation)
    found_column = resample(columns, Crop(), camera, rotation, cv2.INTER_NEAREST)

    row = np.degrees(np.arctan2(np.hypot(east, north), up)) * 2 - 0.5
    column = np.degrees(np.arctan2(east, north)) * 2 + 359.5
    assert np.abs(found_row - row.clip(0, 359)).max() < 0.05
    assert np.abs((found_column - column + 360) % 720 - 360)[np.abs(up) < 0.999].max() < 0.52


def test_the_seam_leaves_no_line_and_the_poles_do_not_meet():
    sphere = np.full((32, 64), 200, np.uint8)
    sphere[16:] = 0
    assert (resample(sphere, Crop(), Pinhole(64, 64, 40), world_from_camera(180, 80)) == 200).all()


def test_a_crop_that_crosses_the_seam_lands_on_both_sides_of_it():
    crop = Crop(left=0.75, top=0.25, width=0.5, height=0.25)
    camera = Equirectangular(64, 32)
    expected = np.zeros((32, 64), bool)
    expected[8:16, 48:] = expected[8:16, :16] = True

    image = resample(np.full((80, 320), 255, np.uint8), crop, camera, world_from_camera(0))
    rays = camera.rays(np.arange(64, dtype=np.float32), np.arange(32, dtype=np.float32)[:, None])

    assert (image == 255 * expected).all()
    assert (crop.contains(rays) == expected).all()


def test_no_rays_can_be_rotated():
    assert rotate(np.empty((0, 3), np.float32), world_from_camera(10)).shape == (0, 3)
