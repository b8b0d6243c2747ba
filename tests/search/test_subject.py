"""Planted overlaps of a photo and a view, both 600 px wide and 400 high."""

import numpy as np
import pytest

from garosu.search.shapes import NO_MASK
from garosu.search.subject import breadth, common_subject, share_of_middle


def overlap(zoom, photo_middle_in_view):
    plane = np.array([[zoom, 0, photo_middle_in_view - 300 * zoom], [0, zoom, 200 - 200 * zoom], [0, 0, 1.0]])
    points = np.random.default_rng(0).uniform([0, 150], [600, 250], (40, 2))
    return np.hstack([points, points * zoom + plane[:2, 2]]).astype(np.float32), plane


@pytest.mark.parametrize(
    ("zoom", "photo_middle_in_view", "expected"),
    [
        pytest.param(1, 300, 1, id="the same framing"),
        pytest.param(1, 590, 0, id="only the edges overlap"),
        pytest.param(1, 510, 0.5, id="half way between"),
        pytest.param(3, 700, 1, id="the view is a detail near the photo's middle"),
        pytest.param(0.3, 440, 1, id="the photo is a detail near the view's middle"),
    ],
)
def test_two_photos_share_a_subject_if_either_holds_the_middle_of_the_other(
    zoom, photo_middle_in_view, expected
):
    assert common_subject(*overlap(zoom, photo_middle_in_view), 600, 600) == pytest.approx(expected)


def test_the_middle_columns_are_counted_where_they_fall_on_the_mask():
    left_half = np.packbits(np.tile(np.arange(32) < 16, (32, 1)), axis=1)
    shares = [share_of_middle(*overlap(1, x), 600, left_half, 600, 400) for x in (150, 310, 450)]
    assert shares == [1, 3 / 7, 0]
    assert share_of_middle(*overlap(1, 750), 600, NO_MASK, 600, 400) == 0


def test_a_match_is_narrow_only_if_it_is_a_small_patch_of_both_images():
    wide = np.random.default_rng(0).uniform(0, 300, (200, 2)).astype(np.float32)
    both, one, neither = (
        breadth(np.hstack([wide / a, wide / b]), 640 * 480, 640 * 480) for a, b in ((1, 1), (1, 8), (8, 8))
    )
    assert both == one == pytest.approx(neither * 8**0.25)
