from pathlib import Path

import numpy as np
import pytest

from garosu import Answer, Candidate, InputError
from garosu.captures.gather import Query
from garosu.evaluation.intervals import interval_of
from garosu.evaluation.scoring import StageTime, score
from garosu.evaluation.trials import Trial
from garosu.search.segment import Key


def trial(truth, named, buildings, views, **timings_ms):
    """Of the ranked `views`, only number 0 shows the truth."""
    candidates = tuple(Candidate(id_, 1, "p", 0, np.empty((0, 4))) for id_ in buildings)
    keys = tuple(Key("any", "p", view) for view in views)
    answer = Answer(named, 0.9, candidates, "geometry", None, {"total": 10} | timings_ms, keys)
    return Trial(Query(Path("photo.jpg"), truth), answer, frozenset([("p", 0)]))


def test_views_and_buildings_are_ranked_apart_and_strangers_are_counted_apart():
    scores = score(
        [
            trial("a", "a", "abc", [0, 1], verify=2),
            trial("a", "b", "bac", [1, 2, 3, 0], verify=4, learned=50),
            trial("b", None, "acdeb", [1, 2, 3, 4, 5]),
            Trial(Query(Path("torn.jpg"), "c"), InputError("torn.jpg", "is damaged")),
            trial(None, None, "a", [1]),
            trial(None, "a", "a", [1]),
            trial(None, None, "", []),
        ]
    )
    assert (scores.recall_at_1, scores.recall_at_3, scores.recall_at_5) == (0.25, 0.5, 0.75)
    assert (scores.view_recall_at_1, scores.view_recall_at_3, scores.view_recall_at_5) == (0.25, 0.25, 0.5)
    assert (scores.queries, scores.answered, scores.wrong, scores.unknown) == (4, 0.25, 0.25, 0.25)
    assert (scores.strangers, scores.strangers_answered, scores.strangers_unknown) == (3, 1, 2 / 3)
    assert scores.stages == {"verify": StageTime(2, 3, 3, 3.9), "learned": StageTime(1, 50, 50, 50)}
    assert scores.errors == ["torn.jpg: is damaged"]


def test_no_trials_give_no_shares():
    scores = score([])
    assert (scores.recall_at_1, scores.median_ms, scores.intervals) == (None, None, {})


@pytest.mark.parametrize(("right", "expected"), [(8, (0.4902, 0.9433)), (10, (0.7225, 1)), (0, (0, 0.2775))])
def test_with_one_photo_of_each_building_the_interval_is_wilsons(right, expected):
    assert interval_of([n < right for n in range(10)], list("abcdefghij")) == pytest.approx(
        expected, abs=1e-4
    )


def test_the_interval_holds_the_truth_when_photos_of_a_building_fail_together():
    rng, buildings = np.random.default_rng(0), np.repeat(np.arange(57), 11)
    # The buildings' own recalls have a mean of 0.8, and most are near 0 or 1.
    found = [interval_of(rng.random(627) < rng.beta(0.8, 0.2, 57)[buildings], buildings) for _ in range(400)]
    assert 0.92 < np.mean([low < 0.8 < high for low, high in found]) < 0.98
