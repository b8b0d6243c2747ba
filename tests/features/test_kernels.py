"""Each compiled kernel beside a plain statement of the same thing."""

import cv2
import numpy as np
import pytest

from garosu.features.codes import ternary_codes, word_codes
from garosu.features.keypoints import LEVEL, OCTAVE, PEAK, SIGMA, X, Y, detect_keypoints
from garosu.features.scale_space import LEVELS, UNIT, blur, build_scale_space, gaussian_taps
from garosu.features.sift import GRID, cell_weights, describe_keypoints


def texture(seed, shape=(150, 201)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 2)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def levels_of(space, octave):
    start, height, width = space.octaves[octave]
    return space.pixels[start : start + LEVELS * height * width].reshape(LEVELS, height, width).astype(float)


@pytest.mark.parametrize("sigma", [1.2, 3.1])
@pytest.mark.parametrize("shape", [(60, 83), (3, 17)])
def test_the_fixed_point_blur_is_a_gaussian_to_a_twentieth_of_a_grey_level(sigma, shape):
    image = np.random.default_rng(0).integers(0, 256, shape).astype(np.uint16) * UNIT
    taps, blurred = gaussian_taps(sigma), np.empty(shape, np.uint16)
    blur(image, taps, blurred)
    size = (2 * len(taps) - 1,) * 2
    expected = cv2.GaussianBlur(image.astype(float), size, sigma, borderType=cv2.BORDER_REPLICATE)
    assert np.abs(blurred - expected).max() < UNIT / 20


def test_white_does_not_overflow():
    space = build_scale_space(np.full((100, 100), 255, np.uint8), 1.6)
    assert np.abs(space.pixels / UNIT - 255).max() < 0.2


def test_planted_blobs_are_found_at_their_place_and_scale():
    planted = [(60.3, 70.6, 3.0, 100), (200.5, 80.2, 6.0, -100), (140.8, 190.1, 11.0, 100)]
    y, x = np.mgrid[:280, :300]
    image = 128 + sum(a * np.exp(-((x - u) ** 2 + (y - v) ** 2) / (2 * s * s)) for u, v, s, a in planted)
    found = detect_keypoints(build_scale_space(np.rint(image).astype(np.uint8), 1.6), 5, 10)
    assert len(found) == len(planted)
    for (u, v, sigma, amplitude), keypoint in zip(planted, found[np.argsort(found[:, SIGMA])], strict=True):
        assert np.hypot(keypoint[X] - u, keypoint[Y] - v) < 0.25
        # A difference of Gaussians is labelled by the finer of the two.
        assert keypoint[SIGMA] * 2 ** (1 / 6) == pytest.approx(sigma, rel=0.05)
        assert np.sign(keypoint[PEAK]) == -np.sign(amplitude)


def test_detection_finds_exactly_the_extrema_that_are_not_edges():
    space = build_scale_space(texture(1), 1.6)
    d = np.diff(levels_of(space, 0), axis=0)
    shifts = [(0, i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j] + [(1, 0, 0), (-1, 0, 0)]
    around = {shift: np.roll(d, shift, (0, 1, 2)) for shift in shifts}
    stacked = np.stack(list(around.values()))
    extreme = (d > np.maximum(stacked.max(0), UNIT)) | (d < np.minimum(stacked.min(0), -UNIT))
    dxx, dyy = around[0, 0, 1] + around[0, 0, -1] - 2 * d, around[0, 1, 0] + around[0, -1, 0] - 2 * d
    dxy = (around[0, 1, 1] + around[0, -1, -1] - around[0, 1, -1] - around[0, -1, 1]) / 4
    is_round = (dxx + dyy) ** 2 < 16 / 3 * (dxx * dyy - dxy**2)
    y, level, x = np.nonzero((extreme & is_round)[1:4, 4:-4, 4:-4].transpose(1, 0, 2))

    found = detect_keypoints(space, 1, 3)
    found = found[found[:, OCTAVE] == 0]
    assert len(found) == len(x) > 50
    assert np.array_equal(found[:, LEVEL], level + 1)
    assert np.abs(found[:, [X, Y]] - np.column_stack([x, y]) - 4).max() <= 1


def plain_sift(space, keypoint):
    image = levels_of(space, int(keypoint[OCTAVE]))[int(keypoint[LEVEL])]
    x, y, sigma = keypoint[[X, Y, SIGMA]] / 2 ** keypoint[OCTAVE]
    steps = (np.arange(GRID + 2) - (GRID + 1) / 2) * sigma * 3.5 / 4
    rows = np.array([np.interp(x + steps, np.arange(len(row)), row) for row in image])
    patch = np.array([np.interp(y + steps, np.arange(len(column)), column) for column in rows.T]).T
    gx, gy = patch[1:-1, 2:] - patch[1:-1, :-2], patch[2:, 1:-1] - patch[:-2, 1:-1]
    # By the law of sines, a vector's parts along the two directions either side of it.
    away = np.abs(np.angle((gx + 1j * gy)[..., None] * np.exp(-1j * np.pi / 4 * np.arange(8))))
    parts = np.hypot(gx, gy)[..., None] * np.sin((np.pi / 4 - away).clip(0)) * np.sqrt(2)
    sift = np.einsum("ry,cx,yxo->rco", cell_weights(), cell_weights(), parts).ravel()
    sift = np.minimum(sift, 0.2 * np.linalg.norm(sift))
    return np.sqrt(sift / sift.sum())


def test_descriptors_are_rootsift_also_at_the_border_and_in_coarse_octaves():
    space = build_scale_space(texture(2), 1.6)
    keypoints = detect_keypoints(space, 0.5, 10)
    keypoints = np.vstack([keypoints[:10], keypoints[-10:]])
    assert keypoints[:, OCTAVE].max() > 0
    expected = [plain_sift(space, keypoint) for keypoint in keypoints]
    assert np.abs(describe_keypoints(space, keypoints, 3.5) - expected).max() < 2e-3


def test_hamming_distance_between_ternary_codes_is_l1_distance_between_levels():
    values = np.random.default_rng(3).normal(size=(20, 128)).astype(np.float32)
    codes = ternary_codes(values, np.float32([[-0.4] * 128, [0.4] * 128]))
    levels = np.digitize(values, [-0.4, 0.4])
    hamming = np.bitwise_count(codes[:, :, None] ^ codes[:, None]).sum(axis=0)
    assert np.array_equal(hamming, np.abs(levels[:, None] - levels).sum(axis=2))


@pytest.mark.parametrize("words_per_feature", [1, 5])
def test_word_codes_are_the_signs_of_summed_residuals_to_the_nearest_words(words_per_feature):
    rng = np.random.default_rng(4)
    halves = rng.normal(size=(2, 128, 64)).astype(np.float32)
    # Near twins, so that some words hold several features.
    features = np.float32(rng.normal(size=(15, 128)).repeat(2, axis=0) + rng.normal(0, 0.1, (30, 128)))
    centres = np.hstack([halves[0].repeat(128, axis=0), np.tile(halves[1], (128, 1))]).astype(float)
    sums = {}
    for feature in features:
        for word in np.argsort(np.linalg.norm(centres - feature, axis=1))[:words_per_feature]:
            sums[word] = sums.get(word, 0) + feature - centres[word]

    found = word_codes(features, halves, words_per_feature)
    assert found.words.tolist() == sorted(sums)
    assert len(sums) < len(features) * words_per_feature
    signs = np.unpackbits(found.residuals.view(np.uint8), axis=1)
    assert np.array_equal(signs, [sums[word] > 0 for word in sorted(sums)])
