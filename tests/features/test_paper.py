"""The paper's features. Run as a script, this records the golden ones."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from garosu.captures.images import open_picture
from garosu.features.descriptor import POINT_UNITS_PER_PX
from garosu.features.extractor import descriptor_of
from garosu.features.keypoints import PEAK, SIGMA, X, Y
from garosu.features.paper import elements
from garosu.features.paper.blobs import LogBlobs, rank_keypoints
from garosu.features.paper.coder import PaperCoder
from garosu.features.paper.compact import CompactDescriptor
from garosu.features.paper.fisher import fisher_codes
from garosu.features.paper.tables import PaperTables
from garosu.profiles import PaperOptions

GOLDEN = Path(__file__).with_name("paper_features.npz")
TABLES = PaperTables.from_bytes(PaperTables.read())
CODER = PaperCoder(PaperOptions(), TABLES)


def golden_features():
    features = CODER.query(open_picture(GOLDEN.with_name("facade.png")).gray(640))
    local, words = features.local, features.words
    return {"points": local.points, "codes": local.codes, "gaussians": words.words, "signs": words.residuals}


@pytest.fixture(scope="module")
def gray():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(480, 640)), (0, 0), 2.5)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def test_the_extractor_gives_the_codes_that_its_version_stands_for():
    """If this fails, raise EXTRACTOR_VERSION, unless only the tables changed, and record again."""
    old, new = np.load(GOLDEN), golden_features()
    distances = np.bitwise_count(old["codes"][:, :, None] ^ new["codes"][:, None]).sum(axis=0)
    in_place = (old["points"][:, None] == new["points"]).all(axis=2)
    # Only rounding may differ.
    assert new["codes"].shape == old["codes"].shape == (2, 300)
    assert (in_place & (distances <= 1)).any(axis=1).mean() > 0.97
    _, here, there = np.intersect1d(old["gaussians"], new["gaussians"], return_indices=True)
    assert len(here) > 100
    assert np.bitwise_count(old["signs"][here] ^ new["signs"][there]).mean() < 2


def test_planted_blobs_are_found_with_the_laplacians_scale_and_peak():
    planted = [(60.3, 70.6, 3.0, 100), (200.5, 80.2, 6.0, -100), (140.8, 190.1, 11.0, 60)]
    y, x = np.mgrid[:280, :300]
    image = 128 + sum(a * np.exp(-((x - u) ** 2 + (y - v) ** 2) / (2 * s * s)) for u, v, s, a in planted)
    found = LogBlobs(np.rint(image).astype(np.uint8)).keypoints
    for (u, v, sigma, amplitude), keypoint in zip(planted, found[np.argsort(found[:, SIGMA])], strict=True):
        assert np.hypot(keypoint[X] - u, keypoint[Y] - v) < 0.25
        assert keypoint[[SIGMA, PEAK]] == pytest.approx([sigma, -amplitude / 2], rel=0.06)


def test_relevance_is_the_product_of_the_nearest_steps_and_the_peak_breaks_ties():
    keypoints = np.zeros((4, 6), np.float32)
    keypoints[:, PEAK], keypoints[:, SIGMA] = [-29, 12, 14, 31], [8.5, 4, 4, 2.9]
    by_peak, by_scale = np.array([[10, 30], [0.2, 0.5]]), np.array([[2, 4, 9], [0.3, 0.6, 0.1]])
    assert rank_keypoints(keypoints, by_peak, by_scale).tolist() == [3, 2, 1, 0]


def test_the_first_forty_elements_are_the_published_differences():
    sift = np.random.default_rng(0).random((1, 128), np.float32)
    h = (sift**2 / np.linalg.norm(sift**2)).reshape(16, 8).T
    set_a = [h[2] - h[6], h[3] - h[7], h[0] + h[4] - h[2] - h[6], h[0] - h[1]]
    set_b = [h[0] - h[4], h[1] - h[5], h[1] + h[5] - h[3] - h[7], h[7] - h[0]]
    each = np.where(np.indices((4, 4)).sum(axis=0).ravel() % 2, set_b, set_a)
    expected = np.concatenate([each[:2].ravel(), each[2:, [5, 6, 9, 10]].ravel()])
    assert elements.transform(sift)[0, :40] == pytest.approx(expected, abs=1e-6)


def test_the_fisher_code_is_the_signs_of_the_textbook_gradients(gray):
    sift, t = LogBlobs(gray).root_sift(np.arange(300)), TABLES
    offsets = (((sift - t.sift_mean) @ t.sift_axes)[:, None].astype(float) - t.means) / t.deviations
    densities = t.priors * np.exp(-(offsets**2).sum(axis=2) / 2) / t.deviations.astype(float).prod(axis=1)
    shares = (densities / densities.sum(axis=1, keepdims=True) / np.sqrt(t.priors))[..., None]
    gradients = np.hstack([(shares * offsets).sum(axis=0), (shares * (offsets**2 - 1)).sum(axis=0)])
    found = fisher_codes(sift, t)
    assert found.words.tolist() == sorted(np.argsort(-gradients[:, :32].std(axis=1))[:105])
    assert (
        np.mean(np.unpackbits(found.residuals.view(np.uint8), axis=1) == (gradients[found.words] > 0)) > 0.999
    )


@pytest.mark.parametrize("reach_px", [1, 30])
def test_the_mask_admits_keypoints_within_its_reach(gray, reach_px):
    mask = np.broadcast_to(np.arange(640) < 300, gray.shape).copy()
    x = PaperCoder(PaperOptions(mask_reach_px=reach_px), TABLES).view(gray)(mask).local.points[:, 0]
    assert len(x) == 300
    assert abs(x.max() / POINT_UNITS_PER_PX - 300 - reach_px) < 5


def test_the_compact_form_loses_nothing_and_spends_one_bit_on_the_middle_level(gray):
    full = descriptor_of("a", 3, CODER.query(gray), None)
    compact = CompactDescriptor.of(full)
    again = compact.expanded()
    for part, name in ("local", "points"), ("local", "codes"), ("words", "words"), ("words", "residuals"):
        assert np.array_equal(getattr(getattr(again, part), name), getattr(getattr(full, part), name))
    levels = np.tile(np.uint8([0, 1, 1, 2]), (8, 10))
    assert len(elements.compress(elements.codes_of(levels))) == 8 * 10 * 6 / 8
    for damaged in compact.elements[:-1], compact.elements + b"\0", b"":
        with pytest.raises(ValueError, match="not as many"):
            replace(compact, elements=damaged).expanded()


if __name__ == "__main__":
    np.savez_compressed(GOLDEN, **golden_features())
