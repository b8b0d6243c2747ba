"""Each compiled kernel beside a plain statement of the same thing, or on planted truth."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from garosu.features.descriptor import (
    LEARNED_SHAPE,
    PATCHES_SHAPE,
    POINT_UNITS_PER_PX,
    VLAD_CENTRES,
    WordCodes,
)
from garosu.search.asmk import FEWEST_WORDS, SAMPLING, WHOLLY_SCORED, word_scores
from garosu.search.geometry import find_plane, tabulate
from garosu.search.matching import distinctness, mutual_matches
from garosu.search.scoring import (
    CLASS_WEIGHT,
    learned_scores,
    patch_scores,
    word_slots,
)


def bits(rng, *shape):
    return rng.integers(0, 2**64, shape, np.uint64)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 999), st.integers(0, 70), st.integers(0, 70), st.integers(100, 130))
def test_matches_are_the_mutual_nearest_neighbours_within_the_limit(seed, queries, references, limit):
    rng = np.random.default_rng(seed)
    query, reference = bits(rng, 4, queries), bits(rng, 4, references)
    d = np.bitwise_count(query[:, :, None] ^ reference[:, None]).sum(axis=0)
    expected = [
        [i, j, d[i, j]]
        for i in range(queries if references else 0)
        if d[:, j := d[i].argmin()].argmin() == i and d[i, j] <= limit
    ]
    assert mutual_matches(query, reference, limit).tolist() == expected


def random_words(rng, count):
    return WordCodes(np.sort(rng.choice(900, count, replace=False)).astype(np.uint16), bits(rng, count, 2))


def plain_word_score(query, view, sampling=1):
    _, here, there = np.intersect1d(
        query.words, view.words[: len(view.words) // sampling], return_indices=True
    )
    cosine = 1 - np.bitwise_count(query.residuals[here] ^ view.residuals[there]).sum(axis=1) / 64
    return (
        sampling
        * (cosine.clip(0) ** 2.5).sum()
        / np.sqrt(len(query.words) * max(len(view.words), FEWEST_WORDS))
    )


def scan(query, views, rows, captures):
    words, residuals = np.concatenate([v.words for v in views]), np.vstack([v.residuals for v in views])
    starts = np.cumsum([0, *(len(view.words) for view in views)])
    return word_scores(word_slots(query), query.residuals, words, residuals, starts, rows, captures)


def test_word_scores_are_the_selective_kernel_over_shared_words():
    rng, rows = np.random.default_rng(1), np.array([2, 0, 1])
    query, *views = (random_words(rng, count) for count in (400, 300, 20, 500))
    expected = [plain_word_score(query, views[row]) for row in rows]
    assert scan(query, views, rows, np.array([0, 0, 1])) == pytest.approx(expected)


def test_only_the_most_promising_views_of_a_panorama_are_scored_on_all_their_words():
    rng, captures = np.random.default_rng(2), np.repeat([0, 1, 2], [20, 12, 20])
    query, views = random_words(rng, 400), [random_words(rng, rng.integers(100, 500)) for _ in captures]
    whole, expected = (np.array([plain_word_score(query, v, step) for v in views]) for step in (1, SAMPLING))
    expected[20:32] = whole[20:32]  # too few to be worth sampling
    for capture in (0, 2):
        best = sorted(np.flatnonzero(captures == capture), key=lambda row: -expected[row])[:WHOLLY_SCORED]
        expected[best] = whole[best]
    assert scan(query, views, np.arange(52), captures) == pytest.approx(expected)
    # As in a shard that has no other capture.
    assert scan(query, views, np.arange(32, 52), captures) == pytest.approx(expected[32:])


def test_learned_scores_are_cosines_in_which_an_unused_centre_is_zero():
    rng = np.random.default_rng(2)
    codes = bits(rng, 5, *LEARNED_SHAPE)
    codes[:, :VLAD_CENTRES] *= rng.random((5, VLAD_CENTRES, 1)) < 0.6
    signs = (np.unpackbits(codes.view(np.uint8), axis=2) * 2.0 - 1) * codes.any(axis=2, keepdims=True)
    vlad, whole = (part.reshape(5, -1) for part in np.split(signs, [VLAD_CENTRES], axis=1))
    vlad, whole = (part / np.linalg.norm(part, axis=1, keepdims=True) for part in (vlad, whole))
    expected = vlad @ vlad[0] + CLASS_WEIGHT * whole @ whole[0]
    assert learned_scores(codes[0], codes, np.arange(5)) == pytest.approx(expected)


def test_patch_scores_are_the_weighted_best_cosines():
    rng = np.random.default_rng(3)
    query, codes, rows = bits(rng, 70, 6), bits(rng, 3, *PATCHES_SHAPE), np.array([2, 0])
    weights = np.float32(rng.dirichlet(np.ones(70)))
    cosines = 1 - np.bitwise_count(query[:, None] ^ codes[rows, None]).sum(axis=3) / 192
    assert patch_scores(query, weights, codes, rows) == pytest.approx(cosines.max(axis=2) @ weights)


def test_a_code_that_a_view_has_sixteen_of_is_an_eighth_as_distinct():
    codes = bits(np.random.default_rng(4), 4, 100)
    codes[:, 1:16] = codes[:, :1]
    repeated, single = (distinctness(codes, np.int32([n]), np.float32([1])) for n in (0, 50))
    assert repeated == pytest.approx(single / 8)
    assert distinctness(codes, np.int32([0, 50]), np.float32([3, 1])) == pytest.approx(
        (3 * repeated + single) / 4
    )


def planted(rng, homography, inliers, outliers, spread=(20, 620)):
    """A table of matches, the inliers first."""
    count = inliers + outliers
    query = np.column_stack([rng.uniform(*spread, (count, 2)), rng.uniform(2, 6, count)])
    x, y, depth = homography @ np.vstack([query[:, :2].T, np.ones(count)])
    scale = np.sqrt(np.abs(np.linalg.det(homography)) / depth**3)
    reference = np.column_stack([x / depth, y / depth, query[:, 2] * scale * rng.uniform(0.9, 1.1, count)])
    reference[:, :2] += rng.normal(0, 1, (count, 2))
    angle, miss_px = rng.uniform(0, 2 * np.pi, outliers), rng.uniform(60, 300, (outliers, 1))
    reference[inliers:, :2] += miss_px * np.column_stack([np.cos(angle), np.sin(angle)])
    reference[:, :2] += 400
    matches = np.column_stack([np.arange(count), np.arange(count), np.full(count, 60)]).astype(np.int32)
    return tabulate(*(np.uint16(points * POINT_UNITS_PER_PX) for points in (query, reference)), matches)


@pytest.mark.parametrize("seed", range(12))
def test_sixty_planted_inliers_among_twice_as_many_outliers_are_found_exactly(seed):
    rng = np.random.default_rng(seed)
    square = np.float32([[0, 0], [640, 0], [640, 640], [0, 640]])
    seen = (square + rng.uniform(-70, 70, (4, 2)) + 70) * rng.uniform(0.6, 1.4)
    homography = cv2.getPerspectiveTransform(square, np.float32(seen))
    score, inliers, plane = find_plane(planted(rng, homography, 60, 120))
    assert inliers.tolist() == [True] * 60 + [False] * 120
    assert 45 < score <= 60
    middle = np.array([[[320.0, 320.0]]])
    expected = cv2.perspectiveTransform(middle, homography) + 400
    assert cv2.perspectiveTransform(middle, plane) == pytest.approx(expected, abs=2)


def test_outliers_alone_and_a_mirror_image_score_like_chance():
    rng = np.random.default_rng(0)
    assert find_plane(planted(rng, np.eye(3), 0, 120))[0] < 7
    assert find_plane(planted(rng, np.array([[-1.0, 0, 640], [0, 1, 0], [0, 0, 1]]), 100, 0))[0] < 9
    assert find_plane(planted(rng, np.eye(3), 0, 0))[0] == 0


def test_inliers_crowded_into_one_cell_count_as_the_harmonic_series():
    score, inliers, _ = find_plane(planted(np.random.default_rng(0), np.eye(3), 20, 0, spread=(100, 120)))
    assert inliers.all()
    assert score == pytest.approx(sum(1 / n for n in range(1, 21)))
