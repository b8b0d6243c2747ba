import subprocess
import sys

import numpy as np
import pytest
from planted import HERE, partial_picture_of, picture_of

from garosu.captures.capture import Capture, Pose
from garosu.captures.images import open_picture
from garosu.captures.panorama import resolve_pose
from garosu.errors import InputError

SPHERE = np.zeros((32, 64), np.uint8)
TAGS = {"PoseHeadingDegrees": 350, "PosePitchDegrees": 3, "PoseRollDegrees": -4}


def test_metadata_fills_what_the_capture_leaves_out_and_the_offset_is_added():
    capture = Capture("a", position=HERE, heading_offset_deg=30, altitude_m=7, camera_height_m=2)
    assert resolve_pose(capture, picture_of(SPHERE, **TAGS)) == Pose(HERE, 20, 3, -4, 7, 2)


def test_a_captures_zero_beats_the_metadata():
    capture = Capture("a", position=HERE, heading_deg=0, pitch_deg=0, roll_deg=0)
    assert resolve_pose(capture, picture_of(SPHERE, **TAGS)) == Pose(HERE, 0, 0, 0)


@pytest.mark.parametrize(
    ("capture", "message"),
    [
        (Capture("a", heading_deg=0), "no position.*lat and lon"),
        (Capture("a", position=HERE), "no heading.*heading column"),
    ],
)
def test_a_missing_value_names_the_file_and_the_remedy(capture, message):
    with pytest.raises(InputError, match=f"planted.webp.*{message}"):
        resolve_pose(capture, picture_of(SPHERE))


def test_a_photo_is_told_that_it_needs_a_building_before_it_is_asked_for_a_pose():
    with pytest.raises(InputError, match=r"no panorama.*building_id.*--building"):
        resolve_pose(Capture("a"), picture_of(np.zeros((36, 64), np.uint8)))


def test_a_tagged_partial_sphere_may_have_any_shape():
    picture = partial_picture_of(SPHERE, 8, 4, 20, 20)
    assert resolve_pose(Capture("a", position=HERE, heading_deg=5), picture).heading_deg == 5


def test_importing_garosu_loads_nothing_that_a_query_can_do_without():
    check = "import sys, garosu; print({'embreex', 'shapely', 'pyproj', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_a_real_camera_gives_its_own_pose_but_a_gopro_gives_no_heading(real_data):
    cameras = real_data / "panoramas/cameras"
    pose = resolve_pose(Capture("a"), open_picture(cameras / "lyon_1_1.jpg"))
    assert pose.position.lat == pytest.approx(45.75, abs=0.1)
    with pytest.raises(InputError, match="no heading"):
        resolve_pose(Capture("a", position=HERE), open_picture(cameras / "gopro-max.jpg"))
