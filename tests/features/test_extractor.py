import cv2
import numpy as np
import pytest
from facade_photos import reference_photo

from garosu.captures.images import open_picture
from garosu.errors import InputError
from garosu.features.descriptor import POINT_UNITS_PER_PX
from garosu.features.extractor import Extractor, fingerprint
from garosu.features.local import KEYPOINTS, MASK_REACH_PX
from garosu.features.tables import Tables
from garosu.profiles import PROFILES
from garosu.search.verification import verify


@pytest.fixture(scope="module")
def extractor():
    return Extractor(PROFILES["fast"], Tables.read())


def test_each_building_gets_its_own_keypoints_from_within_reach_of_its_mask(extractor):
    gray = cv2.resize(open_picture(reference_photo(1)).gray(640), (640, 640))
    left = np.zeros(gray.shape, bool)
    left[:, :300] = True
    a, b = extractor.describe_view(0, gray, None, {"a": left, "b": ~left})
    x_a, x_b = (d.local.points[:, 0] / POINT_UNITS_PER_PX for d in (a, b))
    assert 310 < x_a.max() <= 300 + MASK_REACH_PX
    assert 300 - MASK_REACH_PX <= x_b.min() < 290
    assert len(x_a) == len(x_b) == KEYPOINTS
    assert np.array_equal(np.unpackbits(a.coverage, axis=1), np.tile(np.arange(32) < 15, (32, 1)))


@pytest.mark.parametrize("shape", [(480, 640), (1, 640), (640, 23), (640, 24), (30, 30)])
def test_blank_and_thin_images_give_no_descriptor_and_no_crash(extractor, shape):
    assert extractor.describe_view(0, np.full(shape, 90, np.uint8), None, {"a": None}) == []
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for descriptor in extractor.describe_view(0, noise, None, {"a": None}):
        descriptor.check()


@pytest.mark.parametrize(("sequence", "number"), [("graf", 3), ("wall", 3), ("leuven", 6)])
def test_inliers_on_real_pairs_agree_with_the_true_homography(extractor, real_data, sequence, number):
    folder = real_data / "pairs" / sequence
    first, second = open_picture(folder / "img1.jpg"), open_picture(folder / f"img{number}.jpg")
    (reference,) = extractor.describe_view(0, second.gray(640), None, {"a": None})
    (query,) = extractor.describe_view(0, first.gray(640), None, {"a": None})
    inliers = verify(query.local, reference.local, None, None).inliers.astype(float)
    homography = np.loadtxt(folder / f"H1to{number}p")
    expected = cv2.perspectiveTransform(inliers[None, :, :2] * max(first.size) / 640, homography)[0]
    errors = np.linalg.norm(expected * 640 / max(second.size) - inliers[:, 2:], axis=1)
    assert len(errors) > 30
    assert np.median(errors) < 3


def test_the_fingerprint_covers_the_profile_and_the_tables():
    tables = Tables.read()
    pairs = [("fast", tables), ("default", tables), ("fast", tables + b" ")]
    assert len({fingerprint(PROFILES[name], content) for name, content in pairs}) == 3


def test_tables_survive_their_file_and_another_file_is_refused(tmp_path):
    shipped = Tables.from_bytes(Tables.read())
    assert np.array_equal(Tables.from_bytes(shipped.to_bytes()).half_words, shipped.half_words)
    np.savez(tmp_path / "other.npz", sift_mean=np.zeros(3))
    (tmp_path / "text.npz").write_text("words")
    for name in ("other.npz", "text.npz"):
        with pytest.raises(InputError, match=f"{name}: is not a file of tables"):
            Tables.read(tmp_path / name)
