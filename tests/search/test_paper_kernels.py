"""The paper's matching, DISTRAT and SCFV, each beside a plain statement of it, or on planted truth."""

import numpy as np
import pytest

from garosu.features.descriptor import WordCodes
from garosu.features.paper.elements import codes_of
from garosu.search.distrat import coherent_matches, log_distances
from garosu.search.scoring import fisher_scores, word_slots
from garosu.search.two_way import QueryTables, two_way_matches


def plain_matches(query, reference):
    distances = np.abs(query[:, None].astype(int) - reference).sum(axis=2).clip(max=255)
    weights = {}
    for is_backwards, table in (True, distances.T), (False, distances):
        for own, row in enumerate(table):
            first, second = np.sort([*row, 255, 255])[:2]
            if second and 100 * first <= 81 * second:
                pair = (row.argmin(), own) if is_backwards else (own, row.argmin())
                weight = np.float32(np.cos(np.pi / 2 * np.sqrt(first / second)) / 2)
                weights[pair] = weights.get(pair, 0) + weight
    kept = {}
    for (i, j), weight in sorted(weights.items(), key=lambda item: -item[1]):
        if all(i != other_i and j != other_j for other_i, other_j in kept):
            kept[i, j] = weight
    return kept


@pytest.mark.parametrize(
    ("queries", "references", "elements"),
    [(300, 300, 40), (33, 700, 40), (64, 1, 40), (1, 20, 40), (0, 5, 40), (5, 0, 40), (650, 300, 128)],
)
def test_matches_pass_the_ratio_test_from_either_side_and_share_no_point(queries, references, elements):
    rng = np.random.default_rng(queries)
    query, reference = (rng.integers(0, 3, (count, elements), np.uint8) for count in (queries, references))
    # Copies from exact to unrecognisable, and several of one point.
    for j in rng.permutation(references)[: queries // 2]:
        is_copied = rng.random(elements) > rng.choice([0, 0.1, 0.3, 0.5])
        reference[j, is_copied] = query[rng.integers(queries), is_copied]
    pairs, weights = two_way_matches(
        QueryTables.of(codes_of(query)), codes_of(reference).ravel().view(np.uint8)
    )
    expected = plain_matches(query, reference)
    assert dict(zip(map(tuple, pairs.tolist()), weights, strict=True)) == pytest.approx(expected)
    assert expected or min(queries, references) < 2


def planted_pairs(seed, inliers, outliers):
    rng = np.random.default_rng(seed)
    pairs = rng.uniform(0, 640, (inliers + outliers, 4))
    pairs[:inliers, 2:] = 0.55 * pairs[:inliers, :2] + (200, 40) + rng.normal(0, 1, (inliers, 2))
    return pairs.astype(np.float32)


def plain_logs(pairs):
    i, j = np.tril_indices(len(pairs), -1)
    return np.log(np.linalg.norm((pairs[i] - pairs[j]).reshape(-1, 2, 2), axis=2).T) / 0.2


def plain_distrat(pairs):
    here, there = plain_logs(pairs)
    bins = np.floor(here - there + 12.5).astype(int)
    apart = (here >= 0) & (there >= 0)
    in_range = apart & (bins >= 0) & (bins < 25)
    seen = np.bincount(bins[in_range], minlength=25)
    chance = np.correlate(*(np.bincount(x[apart].astype(int), minlength=40) for x in (here, there)), "full")[
        27:52
    ]
    chance = chance / chance.sum()
    trials = 5000 * (1 - np.exp(-seen.sum() / 5000))
    if trials * ((seen / seen.sum() - chance)[chance > 0] ** 2 / chance[chance > 0]).sum() < 29.5:
        return set()
    excess = seen - chance * (seen @ chance) / (chance @ chance)
    graph = np.zeros((len(pairs),) * 2)
    graph[np.tril_indices(len(pairs), -1)] = np.where(in_range, excess[bins.clip(0, 24)], 0)
    values, vectors = np.linalg.eigh(graph + graph.T)
    return set(np.argsort(-np.abs(vectors[:, -1]))[: int(values[-1] / excess.max()) + 1])


def test_the_vectorised_logarithm_is_numpys():
    pairs = planted_pairs(0, 0, 40)
    assert log_distances(pairs) == pytest.approx(plain_logs(pairs), abs=1e-4)


@pytest.mark.parametrize(("inliers", "outliers"), [(30, 30), (100, 50), (12, 3)])
def test_distrat_finds_planted_inliers(inliers, outliers):
    pairs = planted_pairs(inliers, inliers, outliers)
    found = set(np.flatnonzero(coherent_matches(pairs)))
    assert len(found ^ set(range(inliers))) <= 0.1 * inliers
    assert found == plain_distrat(pairs)


def test_distrat_turns_away_the_random_matches_that_pearsons_test_does():
    trials = [planted_pairs(seed, 0, 30) for seed in range(200)]
    passed = [coherent_matches(pairs).any() for pairs in trials]
    assert passed == [bool(plain_distrat(pairs)) for pairs in trials]
    assert 0 < np.mean(passed) < 0.15


def test_distrat_needs_five_matches_at_distinct_points():
    assert not coherent_matches(planted_pairs(0, 4, 0)).any()
    assert not coherent_matches(np.full((9, 4), 100, np.float32)).any()


def test_scfv_sums_over_the_gaussians_that_both_keep():
    rng = np.random.default_rng(0)
    query, *stored = (
        WordCodes(
            np.sort(rng.permutation(128)[:n]).astype(np.uint16), rng.integers(0, 2**64, (n, 1), np.uint64)
        )
        for n in (105, 105, 60, 3)
    )
    gains, expected = rng.normal(size=(2, 33)), []
    for codes in stored:
        _, here, there = np.intersect1d(query.words, codes.words, return_indices=True)
        distances = np.bitwise_count((query.residuals[here] ^ codes.residuals[there]).view(np.uint32))
        expected.append(gains[[0, 1], distances].sum() / np.sqrt(32 * 105 * 32 * len(codes.words)))
    columns = np.concatenate([c.words for c in stored]), np.vstack([c.residuals for c in stored])
    starts, rows = np.array([0, 105, 165, 168]), np.array([2, 0, 1])
    found = fisher_scores(word_slots(query), query.residuals, gains, *columns, starts, rows)
    assert found == pytest.approx(np.array(expected)[rows])
