import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from garosu.synthetic.facades import Facade, draw_facade


def features(rgb):
    return cv2.SIFT.create(600).detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)


def inliers(query, reference):
    pairs = cv2.BFMatcher().knnMatch(query[1], reference[1], k=2)
    matches = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(matches) < 4:
        return 0
    here = np.float32([query[0][match.queryIdx].pt for match in matches])
    there = np.float32([reference[0][match.trainIdx].pt for match in matches])
    return cv2.estimateAffine2D(here, there)[1].sum()


def test_a_seed_always_gives_the_same_facade():
    assert (draw_facade(3) == draw_facade(3)).all()


def test_sift_tells_facades_apart_under_a_change_of_viewpoint():
    facades = [draw_facade(seed, pixels_per_m=32) for seed in range(8)]
    references = [features(facade) for facade in facades]
    for seed, facade in enumerate(facades):
        query = features(cv2.warpAffine(facade, np.array([[0.72, 0.04, 9], [0.1, 0.9, 0]]), (320, 480)))
        scores = [inliers(query, reference) for reference in references]
        assert scores.pop(seed) > 2 * max(scores)


def test_twins_are_more_alike_than_strangers_but_not_the_same():
    first, twin, stranger = (Facade(*seeds, (12, 15)).paint(24).rgb for seeds in [(1, 1), (1, 2), (2, 2)])
    assert 0.02 < np.mean(cv2.absdiff(first, twin) > 30) < np.mean(cv2.absdiff(first, stranger) > 30) * 0.7


def test_the_design_does_not_depend_on_the_resolution():
    fine, coarse = (cv2.resize(draw_facade(5, pixels_per_m=n), (48, 60), interpolation=3) for n in (60, 24))
    assert cv2.absdiff(fine, coarse).mean() < 8


@settings(deadline=None, max_examples=25)
@given(st.integers(0, 2**32), st.floats(5, 30), st.floats(5, 30))
def test_any_size_can_be_drawn(seed, width_m, height_m):
    assert draw_facade(seed, width_m, height_m, 8).shape == (round(height_m * 8), round(width_m * 8), 3)


def test_a_facade_too_small_for_a_shop_is_refused():
    with pytest.raises(ValueError, match="5 m each way"):
        draw_facade(0, height_m=3)
