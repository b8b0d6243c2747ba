from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image

from garosu.captures.masks import read_mask
from garosu.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

SHAPE = (60, 80)
LEFT, RIGHT = np.zeros((2, *SHAPE), bool)
LEFT[10:50, 6:34] = RIGHT[20:46, 42:70] = True
WHITE = LEFT.astype(np.uint8) * 255


def encode(pixels, kind="PNG", palette=None, **options):
    image, file = Image.fromarray(pixels), BytesIO()
    if palette:
        image.putpalette(palette)
    image.save(file, kind, **options)
    return file.getvalue()


def ids(left, right, dtype=np.uint8):
    return (LEFT * left + RIGHT * right).astype(dtype)


def same(found, expected):
    return found.keys() == expected.keys() and all(np.array_equal(found[key], expected[key]) for key in found)


PHOTO = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
MARKINGS = {
    "one bit": encode(LEFT),
    "white": encode(WHITE),
    "ones": encode(LEFT.astype(np.uint8)),
    "16-bit white": encode(ids(65535, 0, np.uint16)),
    "red": encode(np.dstack([WHITE, WHITE * 0, WHITE * 0])),
    "opaque alpha": encode(np.dstack([WHITE, WHITE, WHITE, WHITE | 255])),
    "palette, white first": encode(np.uint8(~LEFT), palette=[255, 255, 255, 0, 0, 0]),
    "palette, no black": encode(np.uint8(LEFT), palette=[68, 1, 84, 253, 231, 37]),
    "jpeg": encode(WHITE, "JPEG", quality=50),
    "webp": encode(WHITE, "WEBP"),
    "cut-out": encode(np.dstack([PHOTO, WHITE])),
    "gray cut-out": encode(np.dstack([PHOTO[..., 0], WHITE])),
    "black on clear": encode(np.dstack([WHITE * 0, WHITE])),
    "twice the size": encode(WHITE.repeat(2, 0).repeat(2, 1)),
    "half the size": encode(WHITE[::2, ::2]),
}


@pytest.mark.parametrize("marking", MARKINGS)
@pytest.mark.parametrize("building_id", ["w12", "17"])
def test_any_way_of_marking_a_building_gives_its_pixels(marking, building_id):
    assert same(read_mask(MARKINGS[marking], building_id, SHAPE), {building_id: LEFT})


def test_the_grays_of_a_soft_edge_are_not_ids():
    soft = cv2.GaussianBlur(WHITE, (0, 0), 1.5)
    building_id = str(soft[30, 5])
    assert (read_mask(encode(soft), building_id, SHAPE)[building_id] ^ LEFT).sum() < 20
    with pytest.raises(InputError, match="black and white"):
        read_mask(encode(soft), None, SHAPE)


@pytest.mark.parametrize(
    ("mask", "left", "right"),
    [
        (encode(ids(1, 2)), "1", "2"),
        (encode(ids(7, 255)), "7", "255"),
        (encode(ids(300, 40_000, np.uint16)), "300", "40000"),
        (encode(ids(70_000, 5, np.int32), "TIFF"), "70000", "5"),
        (encode(ids(1, 2), palette=[0, 0, 0, 200, 0, 0, 0, 200, 0]), "1", "2"),
        (encode(ids(3, 4), "WEBP", lossless=True), "3", "4"),
    ],
    ids=["gray", "with white", "16-bit", "32-bit", "palette", "lossless webp"],
)
def test_an_id_mask_gives_all_its_buildings_or_the_one_asked_for(mask, left, right):
    assert same(read_mask(mask, None, SHAPE), {left: LEFT, right: RIGHT})
    assert same(read_mask(mask, right, SHAPE), {right: RIGHT})
    assert same(read_mask(mask, "town hall", SHAPE), {"town hall": LEFT | RIGHT})


def test_a_mask_is_turned_upright_like_its_photo():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert same(read_mask(encode(np.rot90(WHITE), exif=exif), "a", SHAPE), {"a": LEFT})


@pytest.mark.parametrize(
    ("pixels", "building_id", "cause"),
    [
        (WHITE, None, "black and white.*give a building_id"),
        (np.uint8(LEFT), None, "black and white"),
        (WHITE * 0, "a", "marks no pixels"),
        (WHITE.T, "a", "aspect ratio is 0.75"),
        (ids(3, 4), "5", "holds building ids, but not 5"),
        (ids(3, 4), "0", "holds building ids, but not 0"),
        (np.arange(4800, dtype=np.uint16).reshape(SHAPE), None, "4,799 building ids; the limit is 255"),
    ],
)
def test_a_mask_that_cannot_be_meant_is_named_with_its_cause(tmp_path, pixels, building_id, cause):
    (tmp_path / "m.png").write_bytes(encode(pixels))
    with pytest.raises(InputError, match=rf"m\.png: .*{cause}"):
        read_mask(tmp_path / "m.png", building_id, SHAPE)


@pytest.mark.parametrize(
    "folder", ["buildings/distractors/building-pixels", "training/facades-building-pixels"]
)
def test_real_masks_are_read_as_they_are(real_data, folder):
    for path in sorted((real_data / folder).iterdir())[:5]:
        with Image.open(path) as image:
            expected = np.asarray(image)
        assert same(read_mask(path, "1", expected.shape), {"1": expected})
