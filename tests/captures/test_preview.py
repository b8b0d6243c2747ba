import numpy as np
from planted import HERE, box, first_box_hit, picture_of, sphere_rays

from garosu.captures.capture import Pose
from garosu.captures.preview import draw_preview

BOXES = [(-12, 9, 3, 20, 18), (-8, -22, 7, -8, 25), (9, -5, 20, 4, 14)]
BUILDINGS = [box(str(row), *extent) for row, extent in enumerate(BOXES)]
POSE = Pose(HERE, 40, pitch_deg=9, roll_deg=-14)
GREY = picture_of(np.full((64, 128), 128, np.uint8))


def tinted(image):
    return np.ptp(image, axis=2) > 30


def test_named_buildings_are_tinted_each_in_its_own_colour():
    truth, _ = first_box_hit(BOXES, sphere_rays(1024, POSE.heading_deg))
    image = draw_preview(GREY, POSE, BUILDINGS, nameless={"2"}, width=1024)
    assert image.shape == (512, 1024, 3)
    assert np.mean(tinted(image) == np.isin(truth, [0, 1])) > 0.985
    assert np.abs(np.median(image[truth == 0], axis=0) - np.median(image[truth == 1], axis=0)).max() > 30


def test_the_horizon_comes_out_level():
    sky = sphere_rays(512, POSE.heading_deg, POSE.pitch_deg, POSE.roll_deg)[..., 2] > 0
    image = draw_preview(picture_of(np.uint8(sky) * 255), POSE, [], width=512)
    assert (image[30:126] == 255).all()
    assert (image[130:] == 0).all()


def test_a_camera_inside_a_building_gets_a_message_and_no_mask():
    image = draw_preview(GREY, Pose(HERE.moved(0, 12), 0), BUILDINGS, width=512)
    assert not tinted(image).any()
    assert image[120:136].max() > 240
